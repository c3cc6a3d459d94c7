import { expect } from "vitest";
import { openAcceptQueue } from "../../../src/arrival/accepts/queue.ts";
import { lockWaiters, whileLocked } from "../../support/helpers.ts";

const queueOf = async (app) => openAcceptQueue({ redis: app.redis, prefix: await app.prefix() });

/** Nothing is decided while `work` runs. */
export async function whilePaused(app, work) {
  const queue = await queueOf(app);
  await queue.pause();
  try {
    return await work(queue);
  } finally {
    await queue.resume();
  }
}

/**
 * Makes a race certain. The counterparty's row is locked while `send` starts, and jobs that name `quotes` are delivered
 * again, as a queue may do, until two workers are each inside a transaction. Then both are let go.
 */
export async function onBothWorkers(app, owner, quotes, send) {
  const queue = await queueOf(app);
  const accepts = quotes.map(({ id }) => ({ quoteId: id }));
  const { answers } = await whileLocked(
    app,
    "select from counterparties where id = $1 for update",
    [owner.id],
    async () => {
      const answers = send();
      await expect.poll(() => lockWaiters(app)).toBeGreaterThan(0);
      await expect.poll(() => queue.add("again", { accepts }).then(() => lockWaiters(app))).toBeGreaterThan(1);
      return { answers };
    },
  );
  const answered = await answers;
  // The loser of the race has had its turn too.
  await expect.poll(() => queue.getJobCountByTypes("waiting", "active")).toBe(0);
  expect(await queue.getFailedCount()).toBe(0);
  return answered;
}
