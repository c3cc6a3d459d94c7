import { workAccepts } from "../../workers/accepts.ts";
import { workEvents } from "../../workers/events.ts";
import { workExpiry } from "../../workers/expiry.ts";
import { workLocks } from "../../workers/locks.ts";
import { workOps } from "../../workers/ops.ts";
import { workRecovery } from "../../workers/recovery.ts";
import { workWebhooks } from "../../workers/webhooks.ts";
import { workWithdrawals } from "../../workers/withdrawals.ts";
import { serveWorker } from "../api/worker.ts";
import { openAcceptQueue } from "../arrival/accepts/queue.ts";
import { Inbox } from "../arrival/inbox/inbox.ts";
import { WithdrawalRecords } from "../arrival/withdrawals/records.ts";
import { Withdrawals } from "../commands/withdrawals/withdrawals.ts";
import { ActivityRecorder } from "../ops/counterparties/recorder.ts";
import { DecisionMetrics } from "../ops/metrics/decisions.ts";
import { TIMINGS } from "../platform/bounds.ts";
import { closeAll, type Running } from "../platform/every.ts";
import type { Log } from "../platform/log.ts";
import { LockedRows } from "../platform/postgres/locked-rows.ts";
import type { WorkerSettings } from "./settings.ts";
import { openStores } from "./stores.ts";
import { keepUpgradingWithdrawals } from "./upgrade-redis.ts";

/** Starts a worker: the process that decides accepts, and runs every loop in workers/. */
export async function startWorker(settings: WorkerSettings, log: Log, timings = TIMINGS): Promise<Running> {
  const stores = await openStores("worker", settings, log, timings);
  const { postgres, keyspace, signer, cipher } = stores;
  const { REDIS_URL: redisUrl, HOST: host, WORKER_PORT: port } = settings;
  const metrics = new DecisionMetrics();

  // The probe server starts first, since only it can fail: its port may be taken.
  const probes =
    port === undefined
      ? []
      : [
          await serveWorker({ postgres, keyspace, metrics, host, port, log }).catch(async (error) => {
            await stores.close();
            throw error;
          }),
        ];
  const ops = workOps({ postgres, keyspace, metrics, log });
  const { webhookTimeoutMs: timeoutMs, feedRestMs: restMs } = timings;
  const webhooks = workWebhooks({ postgres, redisUrl, keyspace, signer, cipher, timeoutMs, restMs, log });
  const activity = new ActivityRecorder(postgres, log);
  const inbox = new Inbox(keyspace);
  // Accepts have connections of their own: one decides them, and one watches the rows that are locked.
  const acceptPool = postgres.separatePool({ connections: 2 });
  const lockedRows = new LockedRows(acceptPool);
  const records = new WithdrawalRecords(keyspace);
  const withdrawals = new Withdrawals({ postgres, lockedRows, records, inbox, signer, log });
  const loops = [
    workAccepts({
      redisUrl,
      prefix: keyspace.prefix,
      postgres: acceptPool,
      lockedRows,
      inbox,
      withdrawals: records,
      queue: openAcceptQueue(keyspace),
      log,
      onApplied(applied) {
        metrics.record(applied);
        activity.noteOutcomes(applied);
        webhooks.giveWayTo(applied.decided.length);
      },
    }),
    workRecovery({ postgres, inbox, restMs: timings.recoveryRestMs, log }),
    workWithdrawals({ postgres, inbox, records, withdrawals, log }),
    keepUpgradingWithdrawals(keyspace, log),
    workExpiry({ postgres, log }),
    workLocks({ postgres, timings, log }),
    workEvents({ postgres, redisUrl, keyspace, restMs, log, onAdvances: webhooks.hear }),
    webhooks,
  ];
  log.info("worker is running");

  return {
    async close() {
      await closeAll(loops);
      await closeAll([...probes, ops, activity]);
      await closeAll([acceptPool, stores]);
    },
  };
}
