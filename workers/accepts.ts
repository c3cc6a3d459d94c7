import { type Job, UnrecoverableError, Worker } from "bullmq";
import { z } from "zod";
import type { Processor } from "../src/arrival/accepts/processor.ts";
import { ACCEPT_QUEUE, AcceptJob, STUCK } from "../src/arrival/accepts/queue.ts";
import type { Running } from "../src/platform/every.ts";
import type { Log } from "../src/platform/log.ts";
import { workerOptions } from "../src/platform/redis.ts";

interface Needs {
  redisUrl: string;
  prefix: string;
  processor: Processor;
  log: Log;
}

/** Takes accept jobs from the queue, one at a time. */
export function workAccepts({ redisUrl, prefix, processor, log }: Needs): Running {
  async function run(job: Job) {
    // Anyone with an ops key can add or edit a job.
    const parsed = AcceptJob.safeParse(job.data);
    if (!parsed.success) throw new UnrecoverableError(`This job is malformed. ${z.prettifyError(parsed.error)}`);
    const [cause] = await processor.process(parsed.data.accepts.map(({ quoteId }) => ({ quoteId })));
    // In any other job, an accept that cannot be applied is not the job's failure: it gets one of these.
    if (job.name === STUCK && cause) throw new UnrecoverableError(cause);
  }

  const worker = new Worker(ACCEPT_QUEUE, run, workerOptions(redisUrl, prefix));
  worker.on("error", (err) => log.debug({ err }, "the accept queue is unavailable"));
  worker.on("failed", (job, err) => log.error({ jobId: job?.id, cause: err.message }, "an accept job failed"));
  return { close: () => worker.close() };
}
