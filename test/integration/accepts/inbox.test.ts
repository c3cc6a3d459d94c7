import { randomUUID } from "node:crypto";
import { Redis } from "ioredis";
import { afterAll, expect, inject, test } from "vitest";
import { Inbox } from "../../../src/arrival/inbox/inbox.ts";

const redis = new Redis(inject("shared").redisUrl);
const prefix = `{${randomUUID()}}`;
const inbox = new Inbox({ redis, prefix });
const clock = { args: [0, 0] };
afterAll(() => redis.disconnect());

const incoming = (quoteId, counterpartyId, credentialId) => ({
  quoteId,
  sender: { counterpartyId, credentialId, via: "api" },
  details: {},
  arrivedAt: performance.now(),
});
const admit = (quoteId, credentialId) => inbox.admit([incoming(quoteId, "acme", credentialId)], 10, clock);
const credentials = async (quoteId) =>
  (await inbox.read([quoteId]))[0]?.attempts.map(({ credentialId }) => credentialId);

test("a drop spares a record that has gained an attempt since it was read", async () => {
  const quoteId = randomUUID();
  expect(await admit(quoteId, "revoked")).toEqual(["new"]);
  const read = await inbox.read([quoteId]);
  expect(await admit(quoteId, "good")).toEqual(["attempt_added"]);
  await inbox.publishAndClear([], read);
  expect(await credentials(quoteId)).toEqual(["revoked", "good"]);
});

test("a late copy of a drop spares the record of a later accept", async () => {
  const quoteId = randomUUID();
  await admit(quoteId, "revoked");
  const read = await inbox.read([quoteId]);
  await inbox.publishAndClear([], read);
  expect(await credentials(quoteId)).toBeUndefined();

  await expect.poll(() => Date.now()).toBeGreaterThan(read[0].attempts[0].receivedAt);
  await admit(quoteId, "good");
  await inbox.publishAndClear([], read);
  expect(await credentials(quoteId)).toEqual(["good"]);
});

test("a batch that is cleared leaves nothing, also of an accept that was put off", async () => {
  const counterpartyId = "birch";
  const results = Array.from({ length: 3 }, (_, n) => ({ quoteId: randomUUID(), counterpartyId, body: `{"n":${n}}` }));
  await inbox.admit(
    results.map(({ quoteId }) => incoming(quoteId, counterpartyId, "key")),
    100,
    clock,
  );
  await inbox.postpone([{ ...results[1], delayMs: 1000, reason: "a lock" }]);
  const backlog = async () => (await inbox.backlog()).find((row) => row.counterpartyId === counterpartyId);
  expect(await backlog()).toMatchObject({ count: 3, postponed: 1, oldestPostponed: { reason: "a lock" } });

  await inbox.publishAndClear(results, []);
  const statuses = await inbox.peek(results.map(({ quoteId }) => ({ quoteId, owner: null })));
  expect(statuses).toEqual(results.map(() => "absent"));
  expect([await backlog(), await inbox.whyPostponed(results[1].quoteId)]).toEqual([undefined, null]);
  expect(await redis.keys(`${prefix}:*${counterpartyId}`)).toEqual([]);
  expect(await redis.smembers(`${prefix}:waiting`)).not.toContain(counterpartyId);
});
