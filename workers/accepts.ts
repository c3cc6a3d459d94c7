import { type Job, UnrecoverableError, Worker } from "bullmq";
import { z } from "zod";
import { linger } from "../src/accepts/linger.ts";
import { ACCEPT_QUEUE, AcceptJob, STUCK } from "../src/accepts/queue.ts";
import type { Running } from "../src/lib/every.ts";
import { workerOptions } from "../src/lib/redis.ts";
import type { Work } from "../src/worker-parts.ts";

/** Jobs that are held at once, when the queue backs up. All that are held share the next transaction. */
const CONCURRENCY = 32;
/**
 * With room for more, BullMQ polls Redis three times while a job runs, which is a fifth of what a job costs. So after
 * this many jobs of which none waited long, a worker takes one at a time. A wrong clock costs only speed.
 */
const CALM_JOBS = 10;
const LONG_WAIT_MS = 25;
/** How long a calm worker's finished job waits for the next. Redis may add 100 ms. Its lock has over a second left. */
const LINGER_MS = 50;

/** Takes accept jobs from the queue. */
export function workAccepts({ settings, stores, processor, pending, log }: Work): Running {
  let calm = 0;
  let held = 0;

  async function take(job: Job) {
    calm = Math.abs(Date.now() - job.timestamp) < LONG_WAIT_MS ? calm + 1 : 0;
    worker.concurrency = calm >= CALM_JOBS ? 1 : CONCURRENCY;
    held++;
    try {
      await run(job);
    } finally {
      held--;
    }
    if (calm >= CALM_JOBS && held === 0) pending.readAhead(await linger(worker, LINGER_MS));
  }

  async function run(job: Job) {
    // Anyone with an ops key can add or edit a job.
    const parsed = AcceptJob.safeParse(job.data);
    if (!parsed.success) throw new UnrecoverableError(`This job is malformed. ${z.prettifyError(parsed.error)}`);
    const [cause] = await processor.process(parsed.data.accepts.map(({ quoteId }) => quoteId));
    // In any other job, an accept that cannot be applied is not the job's failure: it gets one of these.
    if (job.name === STUCK && cause) throw new UnrecoverableError(cause);
  }

  const worker: Worker = new Worker(ACCEPT_QUEUE, take, {
    ...workerOptions(settings.REDIS_URL, stores.prefix),
    concurrency: CONCURRENCY,
  });
  worker.on("error", (err) => log.debug({ err }, "the accept queue is unavailable"));
  worker.on("failed", (job, err) => log.error({ jobId: job?.id, cause: err.message }, "an accept job failed"));
  return { close: () => worker.close() };
}
