import { MAX_BATCH, type Pending } from "../src/accepts/pending.ts";
import type { Processor } from "../src/accepts/processor.ts";
import type { AcceptQueue } from "../src/accepts/queue.ts";
import { every, type Running } from "../src/platform/every.ts";
import type { Log } from "../src/platform/log.ts";
import { redisOutage } from "../src/platform/redis.ts";

/** An accept that has waited this long has probably lost its job. */
const OVERDUE_MS = 5000;
const REST_MS = 1000;

interface Needs {
  pending: Pending;
  processor: Processor;
  queue: AcceptQueue;
  log: Log;
}

/** Takes up accepts that have waited too long, whatever became of their jobs. */
export function workSweep({ pending, processor, queue, log }: Needs): Running {
  return every(REST_MS, "sweeping up accepts", log, async () => {
    const quoteIds = await pending.overdue(OVERDUE_MS);
    if (quoteIds.length === 0 || (await queue.isPaused().catch(redisOutage))) return false;
    await processor.process(quoteIds);
    return quoteIds.length > MAX_BATCH / 2;
  });
}
