import { lockFreeQuotes } from "../../books/quotes/store.ts";
import { withdrawLocked } from "../../books/quotes/withdraw.ts";
import { BOUNDS } from "../../platform/bounds.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { array, sql, where } from "../../platform/postgres/sql.ts";
import { firstAcceptsIn } from "../inbox/first-accepts.ts";
import type { Inbox } from "../inbox/inbox.ts";

/**
 * A quote stays `closing` until the accept that came first is decided. This cancels some of those whose accept was
 * dropped or lost instead. It gives the id to go on after, unless it has come to the end.
 */
export async function cancelClosingWithoutAccept(postgres: Postgres, inbox: Inbox, after: string | undefined) {
  const closed = await postgres.query<{ id: string }>(
    sql`select id from quotes
      ${where(sql`ended_at is null and closed_stamp is not null`, after && sql`id > ${after}`)}
        and not exists (select from pending_accepts where quote_id = id)
      order by id limit ${BOUNDS.batch}`,
    "prepared",
  );
  const ids = new Set(closed.map(({ id }) => id));
  for (const { quoteId } of await inbox.read([...ids], (id) => ids.delete(id))) ids.delete(quoteId);
  if (ids.size > 0) {
    await postgres.transaction((tx) =>
      withdrawLocked(
        tx,
        lockFreeQuotes(sql`id = any(${array("uuid", [...ids])})`, ids.size),
        null,
        firstAcceptsIn(inbox),
      ),
    );
  }
  return closed[BOUNDS.batch - 1]?.id;
}
