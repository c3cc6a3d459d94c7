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
