import { MAX_PACK } from "../src/accepts/pending.ts";
import { every, type Running } from "../src/lib/every.ts";
import { redisOutage } from "../src/lib/redis.ts";
import type { Work } from "../src/worker-parts.ts";

const OVERDUE_MS = 5000;
const REST_MS = 1000;

/** Takes up accepts that have waited too long, whatever became of their jobs. */
export function workSweep({ pending, processor, acceptQueue, log }: Work): Running {
  return every(REST_MS, "sweeping up accepts", log, async () => {
    const quoteIds = await pending.overdue(OVERDUE_MS);
    if (quoteIds.length === 0 || (await acceptQueue.isPaused().catch(redisOutage))) return false;
    await processor.process(quoteIds);
    return quoteIds.length > MAX_PACK / 2;
  });
}
