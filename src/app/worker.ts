import { workAccepts } from "../../workers/accepts.ts";
import { workEvents } from "../../workers/events.ts";
import { workExpiry } from "../../workers/expiry.ts";
import { workLocks } from "../../workers/locks.ts";
import { workOps } from "../../workers/ops.ts";
import { workSweep } from "../../workers/sweep.ts";
import { workWebhooks } from "../../workers/webhooks.ts";
import { workWithdrawals } from "../../workers/withdrawals.ts";
import { LOCK_WAIT_MS, Processor, RETRY_LOCK_WAIT_MS } from "../arrival/accepts/processor.ts";
import { openAcceptQueue } from "../arrival/accepts/queue.ts";
import { TRIED_AT_ONCE } from "../arrival/accepts/set-aside.ts";
import { Inbox } from "../arrival/inbox/inbox.ts";
import { WithdrawalRecords } from "../arrival/withdrawals/records.ts";
import { Withdrawals } from "../commands/withdrawals/withdrawals.ts";
import { DecisionMetrics } from "../ops/metrics/decisions.ts";
import { TIMINGS } from "../platform/bounds.ts";
import { closeAll, type Running } from "../platform/every.ts";
import type { Log } from "../platform/log.ts";
import type { WorkerSettings } from "./settings.ts";
import { openStores } from "./stores.ts";

/** Starts a worker: the process that decides accepts, and runs every loop in workers/. */
export async function startWorker(settings: WorkerSettings, log: Log, timings = TIMINGS): Promise<Running> {
  const stores = await openStores(settings, log, timings);
  const { postgres, keyspace, signer, cipher } = stores;
  const { REDIS_URL: redisUrl, HOST: host, WORKER_PORT: port } = settings;
  const metrics = new DecisionMetrics();

  // First, since it is the one that can fail: its port may be taken.
  const ops = await workOps({ postgres, keyspace, metrics, host, port, log }).catch(async (error) => {
    await stores.close();
    throw error;
  });
  const { webhookTimeoutMs: timeoutMs, feedRestMs: restMs } = timings;
  const webhooks = workWebhooks({ postgres, redisUrl, keyspace, signer, cipher, timeoutMs, restMs, log });
  const inbox = new Inbox(keyspace, log, stores.memory);
  const queue = openAcceptQueue(keyspace);
  const pools = {
    accepts: postgres.separatePool({ connections: 1, lockWaitMs: LOCK_WAIT_MS }),
    retries: postgres.separatePool({ connections: TRIED_AT_ONCE, lockWaitMs: RETRY_LOCK_WAIT_MS }),
    withdrawals: postgres.separatePool({ connections: 3, lockWaitMs: LOCK_WAIT_MS }),
  };
  const records = new WithdrawalRecords(keyspace);
  const withdrawals = new Withdrawals({ postgres: pools.withdrawals, records, inbox, signer, log });
  const processor = new Processor({
    postgres: pools.accepts,
    retries: pools.retries,
    inbox,
    withdrawals: records,
    queue,
    log,
    onApplied(applied) {
      metrics.record(applied);
      webhooks.giveWayTo(applied.decided.length);
    },
  });
  const loops = [
    workAccepts({ redisUrl, prefix: keyspace.prefix, processor, log }),
    workSweep({ postgres, inbox, processor, queue, overdueMs: timings.overdueMs, log }),
    workWithdrawals({ postgres, records, withdrawals, log }),
    workExpiry({ postgres, log }),
    workLocks({ postgres, timings, log }),
    workEvents({ postgres, redisUrl, keyspace, restMs, log, onNews: webhooks.wake }),
    webhooks,
  ];
  log.info("worker is running");

  return {
    async close() {
      await closeAll(loops);
      await processor.close();
      await ops.close();
      await closeAll([...Object.values(pools), stores]);
    },
  };
}
