import { COUNTERPARTIES, INSTRUMENTS } from "../../books/limits/ledger.ts";
import { GROUP_WHILE_LIVE, GROUPS } from "../../books/quotes/groups.ts";
import { QUOTES } from "../../books/quotes/store.ts";
import type { Lockable } from "../../platform/postgres/lock.ts";
import { keysOf } from "../../platform/postgres/lock.ts";
import type { LockedRows } from "../../platform/postgres/locked-rows.ts";
import type { Sql } from "../../platform/postgres/sql.ts";
import { array, sql } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";

/**
 * Of these quotes, those whose accept needs a row that is known to be locked, each with that row in words. An accept
 * needs its counterparty, its instrument, its quote, and its group with that group's live quotes.
 */
export async function findLockedOut(
  db: Queryable,
  quoteIds: string[],
  locked: LockedRows,
): Promise<Map<string, string>> {
  if (locked.isEmpty || quoteIds.length === 0) return new Map();
  const isLocked = (table: Lockable, key: Sql) => sql`${key} = any(${keysOf({ table, keys: locked.keysIn(table) })})`;
  const named = (table: Lockable, key: Sql) =>
    sql`case when ${isLocked(table, key)} then ${`${table.noun} `} || ${key} end`;
  const rows = await db.query<{ id: string; row: string | null }>(sql`
    select id, coalesce(
      ${named(COUNTERPARTIES, sql`counterparty_id`)}, ${named(INSTRUMENTS, sql`instrument`)},
      ${named(QUOTES, sql`id`)}, ${named(GROUPS, sql`group_id`)},
      (select 'quote ' || id from quotes where ${GROUP_WHILE_LIVE} = accepted.group_id and ${isLocked(QUOTES, sql`id`)} limit 1)
    ) as row
    from quotes accepted where id = any(${array("uuid", quoteIds)})`);
  return new Map(rows.flatMap(({ id, row }) => (row ? [[id, row]] : [])));
}
