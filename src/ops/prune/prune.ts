import { setTimeout as sleep } from "node:timers/promises";
import { COMMAND_LINE } from "../../access/caller.ts";
import { appendEvents } from "../../books/events/append.ts";
import type { FirstAccepts } from "../../books/quotes/withdraw.ts";
import { assertDefined, SetupError } from "../../platform/errors.ts";
import { idAt } from "../../platform/ids.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { sql } from "../../platform/postgres/sql.ts";
import { firstRow, NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import type { Instant } from "../../platform/time.ts";
import { type DeleteResult, deleteQuotes } from "./delete.ts";
import { Walk } from "./walk.ts";

/** Rest this many times as long as the last step took, so that pruning backs off when Postgres is busy. */
const REST = 1;

export type Tally = Record<keyof DeleteResult, number>;

/** Deletes the quotes that ended before this time with no accept. It gives the tally so far after each transaction. */
export async function* prune(postgres: Postgres, firstAccepts: FirstAccepts, before: Instant): AsyncGenerator<Tally> {
  const { id, start, last } = await postgres.transaction((tx) => begin(tx, before));
  const walk = new Walk(postgres, before, start, last);
  const tally: Tally = { deleted: 0, undelivered: 0, busy: 0 };
  while (!walk.done) {
    const began = performance.now();
    const candidates = await walk.next();
    const { deleted, undelivered, busy } = await postgres.transaction(async (tx) => {
      const result = await deleteQuotes(tx, candidates, firstAccepts);
      for (const { issue } of [...result.undelivered, ...result.busy]) walk.leave(issue.position);
      tx.write(
        sql`update prunes set quotes = quotes + ${result.deleted.length}, clear_to = ${walk.clearTo} where id = ${id}`,
      );
      return result;
    }, "prepared");
    tally.deleted += deleted.length;
    tally.undelivered += undelivered.length;
    tally.busy += busy.length;
    yield tally;
    if (!walk.done) await sleep(REST * (performance.now() - began));
  }
}

/** Records the run, and gives the stretch of the feed that it is to walk. */
async function begin(tx: Transaction, before: Instant) {
  const now = await tx.run(NOW);
  if (before > now) throw new SetupError(`--before is in the future: by the database's clock it is now ${now}.`);
  const id = idAt(now);
  const [run, feed] = await tx.pipeline(
    firstRow<{ start: number }>(sql`
      insert into prunes (id, ended_before, clear_to) select ${id}, ${before}, coalesce(max(clear_to), 0) from prunes
      returning clear_to::float8 as start`),
    // The newest places may go too, and their numbers must never be handed out again.
    firstRow<{ last: number }>(sql`
      update deployment set feed_floor = greatest(feed_floor, (select max(position) from feed))
      returning feed_floor::float8 as last`),
  );
  const data = JSON.stringify({ id, before });
  tx.write(
    ...appendEvents(now, [{ type: "books.pruned", subjectId: id, counterpartyId: null, actor: COMMAND_LINE, data }]),
  );
  return { id, ...assertDefined(run), ...assertDefined(feed) };
}
