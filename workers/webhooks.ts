import { type Job, UnrecoverableError, Worker } from "bullmq";
import { z } from "zod";
import { Dispatcher } from "../src/delivery/webhooks/dispatcher.ts";
import { pruneDeliveries } from "../src/delivery/webhooks/prune.ts";
import { openWebhookQueue, WEBHOOK_QUEUE, WebhookJob } from "../src/delivery/webhooks/queue.ts";
import { DeliveryRunner } from "../src/delivery/webhooks/runner.ts";
import { WebhookSender } from "../src/delivery/webhooks/send.ts";
import type { Cipher } from "../src/platform/cipher.ts";
import { Outage } from "../src/platform/errors.ts";
import { closeAll, every, type Running } from "../src/platform/every.ts";
import { noteUnlessOutage } from "../src/platform/internal-errors.ts";
import type { Log } from "../src/platform/log.ts";
import type { Postgres } from "../src/platform/postgres/pool.ts";
import { type Keyspace, workerOptions } from "../src/platform/redis.ts";
import type { Signer } from "../src/platform/signer.ts";
import { within } from "../src/platform/time.ts";

/** Each webhook has its own bound. The total is high, so that hanging receivers cannot take every slot. */
const CONCURRENCY = 10_000;
/** One connection each to dispatch, take and record, in a separate pool so that no other loop waits for webhooks. */
const CONNECTIONS = 3;
const PRUNE_REST_MS = 60_000;
/** How long attempts that are under way get to finish when the worker stops. */
const CLOSE_MS = 3000;

interface Needs {
  postgres: Postgres;
  redisUrl: string;
  keyspace: Keyspace;
  signer: Signer;
  cipher: Cipher;
  timeoutMs: number;
  /** Between two looks for deliveries, when nothing wakes the dispatcher. */
  restMs: number;
  log: Log;
}

/** Turns events into webhook jobs, and runs those. */
export function workWebhooks({
  postgres: shared,
  redisUrl,
  keyspace,
  signer,
  cipher,
  timeoutMs,
  restMs,
  log,
}: Needs): Running & Pick<Dispatcher, "giveWayTo" | "hear"> {
  const postgres = shared.separatePool({ connections: CONNECTIONS });
  const queue = openWebhookQueue(keyspace);
  const sender = new WebhookSender(timeoutMs);
  const runner = new DeliveryRunner({
    postgres,
    sender,
    log,
    signer,
    cipher,
    onRecorded: (id) => dispatcher.hasRoom(id),
  });
  const dispatcher = new Dispatcher(postgres, queue, log, restMs);

  async function run(job: Job) {
    // Anyone with an ops key can add or edit a job.
    const parsed = WebhookJob.safeParse(job.data);
    if (!parsed.success) throw new UnrecoverableError(`This job is malformed. ${z.prettifyError(parsed.error)}`);
    const report = await runner.run(parsed.data).catch((error) => {
      if (error instanceof Outage) return null;
      noteUnlessOutage("a webhook job failed", error);
      throw error;
    });
    // A failed attempt does not fail the job, since Postgres schedules the retry. Only giving up needs a person.
    if (!report?.givenUp) return report ?? "Postgres was unavailable. Another job will take these deliveries up.";
    throw new UnrecoverableError(
      `Gave up ${report.givenUp} after three days (${report.errors.join("; ")}). ` +
        `POST /v1/webhooks/${parsed.data.webhookId}/retry sends them again.`,
    );
  }

  const worker = new Worker(WEBHOOK_QUEUE, run, {
    ...workerOptions(redisUrl, keyspace.prefix),
    concurrency: CONCURRENCY,
  });
  worker.on("error", (err) => log.debug({ err }, "the webhook queue is unavailable"));
  worker.on("failed", (job, err) => log.error({ jobId: job?.id, cause: err.message }, "a webhook job failed"));
  const pruning = every(PRUNE_REST_MS, "pruning webhook deliveries", log, () => pruneDeliveries(postgres));

  return {
    giveWayTo: (accepts) => dispatcher.giveWayTo(accepts),
    hear: (advances) => dispatcher.hear(advances),
    async close() {
      const closed = closeAll([dispatcher, pruning, worker]);
      await within(CLOSE_MS, closed);
      await sender.close();
      await closed;
      await closeAll([queue, postgres]);
    },
  };
}
