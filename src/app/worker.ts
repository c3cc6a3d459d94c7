import { workAccepts } from "../../workers/accepts.ts";
import { workEvents } from "../../workers/events.ts";
import { workExpiry } from "../../workers/expiry.ts";
import { workLocks } from "../../workers/locks.ts";
import { workOps } from "../../workers/ops.ts";
import { workSweep } from "../../workers/sweep.ts";
import { workWebhooks } from "../../workers/webhooks.ts";
import { Pending } from "../accepts/pending.ts";
import { Processor } from "../accepts/processor.ts";
import { openAcceptQueue } from "../accepts/queue.ts";
import { DecisionMetrics } from "../ops/metrics/decisions.ts";
import type { Running } from "../platform/every.ts";
import { closeAll } from "../platform/every.ts";
import type { Log } from "../platform/log.ts";
import type { WorkerSettings } from "./settings.ts";
import { openStores } from "./stores.ts";

/** Starts a worker: the process that decides accepts, and runs every loop in workers/. */
export async function startWorker(settings: WorkerSettings, log: Log): Promise<Running> {
  const stores = await openStores(settings, log);
  const { postgres, keyspace, signer } = stores;
  const { DATABASE_URL: databaseUrl, REDIS_URL: redisUrl, HOST: host, WORKER_PORT: port } = settings;
  const metrics = new DecisionMetrics();

  // First, since it is the one that can fail: its port may be taken.
  const ops = await workOps({ postgres, keyspace, metrics, host, port, log }).catch(async (error) => {
    await stores.close();
    throw error;
  });
  const webhooks = workWebhooks({ databaseUrl, redisUrl, keyspace, signer, log });
  const pending = new Pending(keyspace, log);
  const queue = openAcceptQueue(keyspace);
  const processor = new Processor({
    postgres,
    pending,
    queue,
    log,
    onApplied(applied) {
      metrics.record(applied);
      webhooks.giveWayTo(applied.decided.length);
    },
  });
  const loops = [
    workAccepts({ redisUrl, prefix: keyspace.prefix, processor, log }),
    workSweep({ pending, processor, queue, log }),
    workExpiry({ postgres, log }),
    workLocks({ postgres, log }),
    workEvents({ postgres, log }),
    webhooks,
  ];
  log.info("worker is running");

  return {
    async close() {
      await closeAll(loops);
      await ops.close();
      await stores.close();
    },
  };
}
