import { EventEmitter } from "node:events";
import { workAccepts } from "../workers/accepts.ts";
import { workEvents } from "../workers/events.ts";
import { workExpiry } from "../workers/expiry.ts";
import { workLocks } from "../workers/locks.ts";
import { workOps } from "../workers/ops.ts";
import { workSweep } from "../workers/sweep.ts";
import { workWebhooks } from "../workers/webhooks.ts";
import { Pending } from "./accepts/pending.ts";
import { Processor } from "./accepts/processor.ts";
import { openAcceptQueue } from "./accepts/queue.ts";
import type { WorkerSettings } from "./config.ts";
import { closeAll, type Running } from "./lib/every.ts";
import type { Log } from "./lib/log.ts";
import { openStores } from "./stores.ts";
import type { Work } from "./worker-parts.ts";

export async function startWorker(settings: WorkerSettings, log: Log): Promise<Running> {
  const stores = await openStores(settings, log);
  const pending = new Pending(stores.redis, stores.prefix, log);
  const acceptQueue = openAcceptQueue(stores);
  const signals: Work["signals"] = new EventEmitter();
  const processor = new Processor({
    postgres: stores.postgres,
    pending,
    queue: acceptQueue,
    log,
    onApplied: (applied) => signals.emit("applied", applied),
  });
  const work: Work = { settings, stores, log, processor, pending, acceptQueue, signals };

  // First, since it is the one that can fail: its port may be taken.
  const ops = await workOps(work).catch(async (error) => {
    await stores.close();
    throw error;
  });
  const loops = [workAccepts, workSweep, workExpiry, workLocks, workEvents, workWebhooks].map((start) => start(work));
  log.info("worker is running");

  return {
    async close() {
      await closeAll(loops);
      await closeAll([processor, ops]);
      await stores.close();
    },
  };
}
