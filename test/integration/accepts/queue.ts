import { openAcceptQueue } from "../../../src/arrival/accepts/queue.ts";

/** Nothing is decided while `work` runs. */
export async function whilePaused(app, work) {
  const queue = openAcceptQueue({ redis: app.redis, prefix: await app.prefix() });
  await queue.pause();
  try {
    return await work(queue);
  } finally {
    await queue.resume();
  }
}

/** A job is sent a moment after its accepts, so the queue may also hold one of an earlier test. */
export const jobsNaming = ({ id }, jobs) =>
  jobs.filter((job) => job?.data.accepts?.some(({ quoteId }) => quoteId === id));
