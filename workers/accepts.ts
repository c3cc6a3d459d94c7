import { z } from "@hono/zod-openapi";
import { type Job, UnrecoverableError, Worker } from "bullmq";
import type { DeciderParts } from "../src/arrival/accepts/decider.ts";
import { Decider } from "../src/arrival/accepts/decider.ts";
import { ACCEPT_QUEUE, AcceptJob, STUCK } from "../src/arrival/accepts/queue.ts";
import type { Running } from "../src/platform/every.ts";
import { workerOptions } from "../src/platform/redis.ts";
import { Subscription } from "../src/platform/subscription.ts";

/** Decides accepts. Redis's notice of each arrival wakes the loop, and so does each job. */
export function workAccepts({
  redisUrl,
  prefix,
  ...parts
}: DeciderParts & { redisUrl: string; prefix: string }): Running {
  const { inbox, log } = parts;
  const decider = new Decider(parts);
  const notices = new Subscription(redisUrl, `${prefix}:arrivals`, () => decider.wake());
  // The subscription logs a failure itself, and retries.
  const subscribed = notices.start("arrivals", log).catch(() => {});

  async function run(job: Job) {
    // Anyone with an ops key can add or edit a job.
    const parsed = AcceptJob.safeParse(job.data);
    if (!parsed.success) throw new UnrecoverableError(`This job is malformed. ${z.prettifyError(parsed.error)}`);
    const [{ quoteId = "", counterpartyId = "" } = {}] = parsed.data.accepts;
    // Running a stuck accept's job retries that accept at once. The job fails while the accept stays undecided.
    if (job.name === STUCK) await inbox.postpone([{ quoteId, counterpartyId, delayMs: 0, reason: "" }]);
    await decider.nextPass();
    const reason = job.name === STUCK && (await inbox.whyPostponed(quoteId));
    if (reason) throw new UnrecoverableError(reason);
  }

  const worker = new Worker(ACCEPT_QUEUE, run, workerOptions(redisUrl, prefix));
  worker.on("error", (err) => log.debug({ err }, "the accept queue is unavailable"));
  worker.on("failed", (job, err) => log.error({ jobId: job?.id, cause: err.message }, "an accept job failed"));
  return {
    async close() {
      await Promise.all([worker.close(), subscribed.then(() => notices.close())]);
      await decider.close();
    },
  };
}
