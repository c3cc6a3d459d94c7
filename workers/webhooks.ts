import { type Job, UnrecoverableError, Worker } from "bullmq";
import { z } from "zod";
import { Outage } from "../src/lib/errors.ts";
import { closeAll, every, type Running } from "../src/lib/every.ts";
import { noteUnlessOutage } from "../src/lib/internal-errors.ts";
import { Postgres } from "../src/lib/postgres.ts";
import { workerOptions } from "../src/lib/redis.ts";
import { within } from "../src/lib/time.ts";
import { tokenOf } from "../src/quotes/token.ts";
import { Courier } from "../src/webhooks/courier.ts";
import { Dispatcher } from "../src/webhooks/dispatcher.ts";
import { pruneDeliveries } from "../src/webhooks/prune.ts";
import { openWebhookQueue, WEBHOOK_QUEUE, WebhookJob } from "../src/webhooks/queue.ts";
import { Sender } from "../src/webhooks/send.ts";
import type { Work } from "../src/worker-parts.ts";

/** The bound that matters is each webhook's. This one is high so that hanging receivers cannot take every place. */
const CONCURRENCY = 10_000;
/** One each to dispatch, to take and to record. They are its own, so that accepts never wait for one. */
const CONNECTIONS = 3;
const PRUNE_REST_MS = 60_000;
/** How long attempts that are under way get to finish when the worker stops. */
const CLOSE_MS = 3000;

/** Turns events into webhook jobs, and runs those. */
export function workWebhooks({ settings, stores, signals, log }: Work): Running {
  const postgres = new Postgres(settings.DATABASE_URL, { connections: CONNECTIONS });
  const queue = openWebhookQueue(stores);
  const sender = new Sender();
  const courier = new Courier({ postgres, sender, log, tokenOf: (quote) => tokenOf(stores.signer, quote) });
  const dispatcher = new Dispatcher(postgres, queue, log);
  signals.on("applied", ({ decided }) => dispatcher.giveWayTo(decided.length));

  async function run(job: Job) {
    // Anyone with an ops key can add or edit a job.
    const parsed = WebhookJob.safeParse(job.data);
    if (!parsed.success) throw new UnrecoverableError(`This job is malformed. ${z.prettifyError(parsed.error)}`);
    const report = await courier.run(parsed.data).catch((error) => {
      if (error instanceof Outage) return null;
      noteUnlessOutage("a webhook job failed", error);
      throw error;
    });
    // A failed attempt is no failed job: Postgres has its next one. Only giving up calls for a person.
    if (!report?.givenUp) return report ?? "Postgres was unavailable. Another job will take these deliveries up.";
    throw new UnrecoverableError(
      `Gave up ${report.givenUp} after three days (${report.errors.join("; ")}). ` +
        `POST /v1/webhooks/${parsed.data.webhookId}/retry sends them again.`,
    );
  }

  const worker = new Worker(WEBHOOK_QUEUE, run, {
    ...workerOptions(settings.REDIS_URL, stores.prefix),
    concurrency: CONCURRENCY,
  });
  worker.on("error", (err) => log.debug({ err }, "the webhook queue is unavailable"));
  worker.on("failed", (job, err) => log.error({ jobId: job?.id, cause: err.message }, "a webhook job failed"));
  const pruning = every(PRUNE_REST_MS, "pruning webhook deliveries", log, () => pruneDeliveries(postgres));

  return {
    async close() {
      const closed = closeAll([dispatcher, pruning, worker]);
      await within(CLOSE_MS, closed);
      await sender.close();
      await closed;
      await closeAll([queue, postgres]);
    },
  };
}
