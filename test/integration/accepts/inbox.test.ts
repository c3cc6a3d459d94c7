import { randomUUID } from "node:crypto";
import { Redis } from "ioredis";
import { afterAll, expect, inject, test } from "vitest";
import { Inbox } from "../../../src/arrival/inbox/inbox.ts";

const redis = new Redis(inject("shared").redisUrl);
const prefix = `{${randomUUID()}}`;
const inbox = new Inbox({ redis, prefix });
const clock = { args: [0, 0] };
afterAll(() => redis.disconnect());

const admit = (quoteId, credentialId) =>
  inbox.admit([{ quoteId, sender: { counterpartyId: "acme", credentialId, via: "api" }, details: {} }], 10, clock);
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

test.each([
  [32, "and leaves copies of its outcomes", true],
  [33, "and leaves nothing", false],
])("a batch of %i has its records cleared, %s", async (length, _, copied) => {
  const counterpartyId = `partner-${length}`;
  const sender = { counterpartyId, credentialId: "key", via: "api" };
  const results = Array.from({ length }, (_, n) => ({ quoteId: randomUUID(), counterpartyId, body: `{"n":${n}}` }));
  await inbox.admit(
    results.map(({ quoteId }) => ({ quoteId, sender, details: {} })),
    100,
    clock,
  );
  const backlog = async () => (await inbox.backlog()).find((row) => row.counterpartyId === counterpartyId)?.count;
  expect(await backlog()).toBe(length);

  await inbox.publishAndClear(results, []);
  const statuses = await inbox.peek(results.map(({ quoteId }) => ({ quoteId, owner: null })));
  expect(statuses).toEqual(copied ? results : results.map(() => "absent"));
  expect(await backlog()).toBeUndefined();
  await inbox.overdue(60_000);
  expect(await redis.smembers(`${prefix}:waiting`)).not.toContain(counterpartyId);
});
