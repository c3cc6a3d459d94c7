import { array, type Sql, sql } from "../../platform/postgres/sql.ts";

// Of the quotes of a group, at most one trades: the sides of a two-way price, a ladder of sizes, one lot offered to
// several buyers, or the answers to a request. Whatever adds a quote to a group, or trades one, locks the group and then
// its live quotes. A withdrawal that only ends a quote needs neither.

/** The most live quotes that a group may have. */
export const MAX_GROUP = 100;

export const insertGroup = (id: string) => sql`insert into quote_groups (id) values (${id})`;

/** `ids` is SQL for an array. */
export const lockGroups = (ids: Sql) =>
  sql`select from quote_groups where id = any(${ids}) order by id for no key update`;

/** SQL for the groups of these quotes, with a null for each that has none. */
export const groupsOf = (quoteIds: string[]) =>
  sql`array(select group_id from quotes where id = any(${array("uuid", quoteIds)}) and exists (select from quote_groups))`;

/**
 * SQL for the ids of the live quotes of these groups. A quote is live exactly while it has no `ended_at`. Given
 * `status = 'open'`, a plan that was made while few quotes were open would go on reading all of them once there are many.
 */
export const liveQuotesIn = (groupIds: Sql) =>
  sql`array(select id from quotes where group_id = any(${groupIds}) and ended_at is null)`;

/** SQL for these ids, and those of the live quotes of their groups. */
export const withSiblings = (quoteIds: string[]) =>
  sql`${array("uuid", quoteIds)} || ${liveQuotesIn(groupsOf(quoteIds))}`;
