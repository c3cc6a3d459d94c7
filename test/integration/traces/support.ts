import { expect } from "vitest";
import { ok } from "../../support/caller.ts";
import { whileLocked } from "../../support/helpers.ts";
import { asOps } from "../ops/support.ts";

/** The options of a call that has these headers, and waits this long for its outcome. */
export const sending = (headers, wait = 30) => ({ headers: { prefer: `wait=${wait}`, ...headers } });

export async function whilePaused(app, work) {
  const board = (action) => ok(asOps(app, "PUT", `/ops/queues/api/queues/accepts/${action}`));
  await board("pause");
  return work().finally(() => board("resume"));
}

/** Sends an accept, and keeps its counterparty's row locked for `ms` after a worker has put it off for that. */
export async function acceptBehindLock(app, owner, quote, headers, ms) {
  const reasons = `${await app.prefix()}:reasons`;
  await whileLocked(app, "select from counterparties where id = $1 for update", [owner.id], async () => {
    expect((await owner.accept(quote, sending(headers, 0))).status).toBe(202);
    await expect.poll(() => app.redis.hget(reasons, quote.id)).toBe(`the counterparty ${owner.id} is locked`);
    await app.sql("select pg_sleep($1)", ms / 1000);
  });
  const outcome = await ok(owner.poll(quote, { wait: 30 }));
  await app.settled();
  return outcome;
}
