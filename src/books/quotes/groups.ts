import type { Lockable, Rows } from "../../platform/postgres/lock.ts";
import { lockRows } from "../../platform/postgres/lock.ts";
import { array, type Sql, sql } from "../../platform/postgres/sql.ts";

// Of the quotes of a group, at most one trades: the sides of a two-way price, a ladder of sizes, one lot offered to
// several buyers, or the answers to a request. Whatever adds a quote to a group, or trades one, locks the group and then
// its live quotes. A withdrawal that only ends a quote needs neither.

/** The most live quotes that a group may have. */
export const MAX_GROUP = 100;

export const insertGroup = (id: string) => sql`insert into quote_groups (id) values (${id})`;

export const GROUPS: Lockable = { name: "quote_groups", key: "id", keyType: "uuid", noun: "group" };

export const lockGroups = (ids: Rows["keys"]) => lockRows(GROUPS, ids);

/** SQL for the groups of these quotes, with a null for each that has none. A desk that makes no groups reads no quote. */
export const groupsOf = (quoteIds: string[]) =>
  sql`array(select group_id from quotes where id = any(${array("uuid", quoteIds)})
    and (exists (select from quote_groups) or exists (select from prices)))`;

/**
 * SQL for a live quote's group, and otherwise null, just as its index has it. Given a plainer condition, a plan that was
 * made on small books could go on reading every open quote, or a group's whole history.
 */
export const GROUP_WHILE_LIVE = sql`case when ended_at is null then group_id end`;

/** SQL for the ids of the live quotes of these groups. */
export const liveQuotesIn = (groupIds: Sql) =>
  sql`array(select id from quotes where ${GROUP_WHILE_LIVE} = any(${groupIds}))`;

/** SQL for these ids, and those of the live quotes of their groups. */
export const withSiblings = (quoteIds: string[]) =>
  sql`${array("uuid", quoteIds)} || ${liveQuotesIn(groupsOf(quoteIds))}`;
