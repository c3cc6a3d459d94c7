import { randomUUID } from "node:crypto";
import { Redis } from "ioredis";
import { afterAll, expect, inject, test } from "vitest";
import { Pending } from "../../../src/accepts/pending.ts";

const redis = new Redis(inject("shared").redisUrl);
const prefix = `{${randomUUID()}}`;
const pending = new Pending({ redis, prefix });
const clock = { args: [0, 0] };
afterAll(() => redis.disconnect());

const admit = (quoteId, credentialId) =>
  pending.admit([{ quoteId, sender: { counterpartyId: "acme", credentialId, via: "api" }, details: {} }], 10, clock);
const credentials = async (quoteId) =>
  (await pending.read([quoteId]))[0]?.attempts.map(({ credentialId }) => credentialId);

test("a drop spares a record that has gained an attempt since it was read", async () => {
  const quoteId = randomUUID();
  expect(await admit(quoteId, "revoked")).toEqual(["new"]);
  const read = await pending.read([quoteId]);
  expect(await admit(quoteId, "good")).toEqual(["attempt_added"]);
  await pending.publishAndClear([], read);
  expect(await credentials(quoteId)).toEqual(["revoked", "good"]);
});

test("a late copy of a drop spares the record of a later accept", async () => {
  const quoteId = randomUUID();
  await admit(quoteId, "revoked");
  const read = await pending.read([quoteId]);
  await pending.publishAndClear([], read);
  expect(await credentials(quoteId)).toBeUndefined();

  await expect.poll(() => Date.now()).toBeGreaterThan(read[0].attempts[0].receivedAt);
  await admit(quoteId, "good");
  await pending.publishAndClear([], read);
  expect(await credentials(quoteId)).toEqual(["good"]);
});

test.each([
  [32, "and leaves copies of its outcomes", true],
  [33, "and leaves nothing", false],
])("a batch of %i has its records cleared, %s", async (length, _, copied) => {
  const counterpartyId = `partner-${length}`;
  const sender = { counterpartyId, credentialId: "key", via: "api" };
  const results = Array.from({ length }, (_, n) => ({ quoteId: randomUUID(), counterpartyId, body: `{"n":${n}}` }));
  await pending.admit(
    results.map(({ quoteId }) => ({ quoteId, sender, details: {} })),
    100,
    clock,
  );
  const backlog = async () => (await pending.backlog()).find((row) => row.counterpartyId === counterpartyId)?.count;
  expect(await backlog()).toBe(length);

  await pending.publishAndClear(results, []);
  const statuses = await pending.peek(results.map(({ quoteId }) => ({ quoteId, owner: null })));
  expect(statuses).toEqual(copied ? results : results.map(() => "absent"));
  expect(await backlog()).toBeUndefined();
  await pending.overdue(60_000);
  expect(await redis.smembers(`${prefix}:waiting`)).not.toContain(counterpartyId);
});
