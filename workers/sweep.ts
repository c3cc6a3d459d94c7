import type { Processor } from "../src/arrival/accepts/processor.ts";
import type { AcceptQueue } from "../src/arrival/accepts/queue.ts";
import type { AcceptRef } from "../src/arrival/accepts/set-aside.ts";
import { type Inbox, MAX_BATCH } from "../src/arrival/inbox/inbox.ts";
import { listSaved, type Place } from "../src/arrival/inbox/saved.ts";
import { every, type Running } from "../src/platform/every.ts";
import type { Log } from "../src/platform/log.ts";
import type { Postgres } from "../src/platform/postgres/pool.ts";
import { redisOutage } from "../src/platform/redis.ts";
import { instant } from "../src/platform/time.ts";

const REST_MS = 1000;

interface Needs {
  postgres: Postgres;
  inbox: Inbox;
  processor: Processor;
  queue: AcceptQueue;
  overdueMs: number;
  log: Log;
}

/** Takes up accepts that have waited too long, whatever became of their jobs or of Redis's data. */
export function workSweep({ postgres, inbox, processor, queue, overdueMs, log }: Needs): Running {
  let after: Place | undefined;
  let taken = new Set<string>();

  /** It goes round all of them, so that some that stay undecided hide no others. */
  async function nextSaved(): Promise<AcceptRef[]> {
    const saved = await postgres.run(listSaved({ after, ageMs: overdueMs, limit: MAX_BATCH }));
    const last = saved[MAX_BATCH - 1];
    after = last && [instant(last.attempt.receivedAt), last.quoteId];
    return saved.map(({ quoteId, attempt }) => ({ quoteId, counterpartyId: attempt.counterpartyId }));
  }

  return every(REST_MS, "sweeping up accepts", log, async () => {
    if (await queue.isPaused().catch(redisOutage)) return false;
    const quoteIds = await inbox.overdue(overdueMs, MAX_BATCH, processor.blocked);
    await processor.process(quoteIds.map((quoteId) => ({ quoteId })));
    await processor.process(await nextSaved());
    // Those that it took last time too are waiting for something else, and are no reason to hurry.
    const fresh = quoteIds.filter((quoteId) => !taken.has(quoteId));
    taken = new Set(quoteIds);
    return fresh.length > MAX_BATCH / 2 || after !== undefined;
  });
}
