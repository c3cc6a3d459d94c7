import { randomUUID } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Redis } from "ioredis";
import { afterAll, expect, inject, test, vi } from "vitest";
import { Pending } from "../../src/accepts/pending.ts";
import { Outage } from "../../src/lib/errors.ts";

const redis = new Redis(inject("shared").redisUrl);
const prefix = `{${randomUUID()}}`;
const pending = new Pending(redis, prefix);
afterAll(() => redis.disconnect());

const admit = (quoteId, credentialId, into = pending) =>
  into.admit(
    [{ quoteId, sender: { counterpartyId: "acme", credentialId, via: "api" }, reference: null, metadata: null }],
    10,
  );
const credentials = async (quoteId) =>
  (await pending.read([quoteId]))[0]?.attempts.map(({ credentialId }) => credentialId);

test("a drop spares a record that has gained an attempt since it was read", async () => {
  const quoteId = randomUUID();
  expect(await admit(quoteId, "revoked")).toEqual(["new"]);
  const read = await pending.read([quoteId]);
  expect(await admit(quoteId, "good")).toEqual(["seconded"]);
  await pending.settle([], read);
  expect(await credentials(quoteId)).toEqual(["revoked", "good"]);
});

test("a late copy of a drop spares the record of a later accept", async () => {
  const quoteId = randomUUID();
  await admit(quoteId, "revoked");
  const read = await pending.read([quoteId]);
  await pending.settle([], read);
  expect(await credentials(quoteId)).toBeUndefined();

  await expect.poll(() => Date.now()).toBeGreaterThan(read[0].attempts[0].receivedAt);
  await admit(quoteId, "good");
  await pending.settle([], read);
  expect(await credentials(quoteId)).toEqual(["good"]);
});

test.each([
  [32, "and leaves copies of its outcomes", true],
  [33, "and leaves nothing", false],
])("settling a pack of %i clears its records, %s", async (length, _, copied) => {
  const counterpartyId = `partner-${length}`;
  const sender = { counterpartyId, credentialId: "key", via: "api" };
  const results = Array.from({ length }, (_, n) => ({ quoteId: randomUUID(), counterpartyId, body: `{"n":${n}}` }));
  await pending.admit(
    results.map(({ quoteId }) => ({ quoteId, sender })),
    100,
  );
  const backlog = async () => (await pending.backlog()).find((row) => row.counterpartyId === counterpartyId)?.count;
  expect(await backlog()).toBe(length);

  await pending.settle(results, []);
  const standings = await pending.peek(results.map(({ quoteId }) => ({ quoteId, owner: null })));
  expect(standings).toEqual(copied ? results : results.map(() => "absent"));
  expect(await backlog()).toBeUndefined();
  await pending.overdue(60_000);
  expect(await redis.smembers(`${prefix}:waiting`)).not.toContain(counterpartyId);
});

test("a record that was read ahead serves its own quote alone, and only in the turn in which it arrived", async () => {
  const own = new Redis(inject("shared").redisUrl);
  const prefix = `{${randomUUID()}}`;
  const [writer, reader] = [new Pending(redis, prefix), new Pending(own, prefix)];
  const [quoteId, other] = [randomUUID(), randomUUID()];
  await admit(quoteId, "key", writer);
  const intents = await writer.read([quoteId]);
  // With its own connection gone, whatever the reader gives was read ahead.
  await own.quit();

  const reading = vi.spyOn(redis, "hrandfield");
  reader.readAhead(redis);
  await reading.mock.results[0].value;
  const reads = await Promise.allSettled([[quoteId], [other], [quoteId, other]].map((ids) => reader.read(ids)));
  expect(reads).toMatchObject([{ value: intents }, { status: "rejected" }, { status: "rejected" }]);
  await nextTurn();
  await expect(reader.read([quoteId])).rejects.toBeInstanceOf(Outage);
});
