import { randomUUID } from "node:crypto";
import { Redis } from "ioredis";
import { afterAll, expect, inject, onTestFinished, test, vi } from "vitest";
import { Pending } from "../../src/accepts/pending.ts";
import { Processor } from "../../src/accepts/processor.ts";
import { openAcceptQueue } from "../../src/accepts/queue.ts";
import { createLog } from "../../src/lib/log.ts";
import { Postgres } from "../../src/lib/postgres.ts";
import { workAccepts } from "../../workers/accepts.ts";
import { newDatabase } from "../support/shared.ts";

const { redisUrl } = inject("shared");
const redis = new Redis(redisUrl);
const postgres = new Postgres(await newDatabase());
const log = createLog("silent");
afterAll(() => Promise.all([redis.quit(), postgres.close()]));

/** Its accepts are for quotes that do not exist, which take the same trips as any other. */
function parts() {
  const stores = { redis, prefix: `{${randomUUID()}}` };
  const [pending, queue] = [new Pending(redis, stores.prefix), openAcceptQueue(stores)];
  const applied = [];
  const onApplied = ({ unknown }) => applied.push(...unknown.map(({ quoteId }) => quoteId));
  async function admit(quoteId = randomUUID()) {
    const sender = { counterpartyId: "acme", credentialId: randomUUID(), via: "api" };
    await pending.admit([{ quoteId, sender, reference: null, metadata: null }], 10);
    return quoteId;
  }
  const processor = new Processor({ postgres, pending, queue, log, onApplied });
  onTestFinished(() => vi.restoreAllMocks());
  return { stores, pending, queue, processor, admit, applied };
}

test.each([
  [1, 2],
  [2, 1],
])("after a pack of %i, %i transactions have been opened", async (size, opened) => {
  const { processor, admit } = parts();
  const transaction = vi.spyOn(postgres, "transaction");
  await processor.process(await Promise.all(Array.from({ length: size }, () => admit())));
  await processor.close();
  expect(transaction).toHaveBeenCalledTimes(opened);
});

test("a worker that keeps up gets each lone accept's record with its job", async () => {
  // With the clock stopped no job waits long, so the tenth makes the worker calm.
  vi.setSystemTime(Date.now());
  onTestFinished(() => vi.useRealTimers());
  const { stores, pending, queue, processor, admit, applied } = parts();
  const quoteIds = Array.from({ length: 30 }, () => randomUUID());
  const unsent = [...quoteIds];
  const sendNext = async () => queue.add("job", { accepts: [{ quoteId: await admit(unsent.shift()) }] });
  // Each is sent before the job of the last one ends, so the test does not race the linger.
  async function process(ids) {
    const causes = await processor.process(ids);
    await processor.close();
    if (unsent.length > 0) await sendNext();
    return causes;
  }
  const reads = vi.spyOn(redis, "hmget");
  const worker = workAccepts({ settings: { REDIS_URL: redisUrl }, stores, processor: { process }, pending, log });
  onTestFinished(() => worker.close());

  await sendNext();
  await expect.poll(() => applied).toEqual(quoteIds);
  const read = reads.mock.calls.flat(2);
  expect(read).toContain(quoteIds[0]);
  expect(read).not.toContain(quoteIds.at(-1));
});
