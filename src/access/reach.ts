import { array, type Sql, sql, table } from "../platform/postgres/sql.ts";
import { type Queryable, reading } from "../platform/postgres/statement.ts";
import type { Caller, QuoteLinkHolder } from "./caller.ts";
import { isLegacy } from "./link-secret.ts";

// A link to a quote reaches that quote, its successors, and its counterparty's other quotes in their groups. Those
// groups are stored as the quote is replaced, so no check walks a chain of replacements, and no prune can break one.

/** A link's use of a quote. Whether that quote is its counterparty's is for the caller to check. */
export interface LinkUse {
  linkId: string;
  quoteId: string;
}

const useTable = table<LinkUse>("used", {
  link_id: ["uuid", ({ linkId }) => linkId],
  quote_id: ["uuid", ({ quoteId }) => quoteId],
});

/** A condition on a row of `quotes`. */
export const isInReachOf = (linkId: string | Sql) =>
  sql`(select true from link_reach where group_id = coalesce(quotes.group_id, quotes.id) and link_id = ${linkId})`;

/** Gives a test of whether one of these uses is outside its link's reach. None of a standing link is. */
export const findOutOfReach = (uses: LinkUse[]) =>
  reading(
    sql`select link_id as "linkId", quote_id as "quoteId" from ${useTable(uses)}
      where (select quote_id is not null from links where id = used.link_id)
        and (select ${isInReachOf(sql`used.link_id`)} from quotes where id = used.quote_id) is not true`,
    (rows: LinkUse[]) => {
      const nameOf = ({ linkId, quoteId }: LinkUse) => `${linkId} ${quoteId}`;
      const outside = new Set(rows.map(nameOf));
      return (use: LinkUse) => outside.has(nameOf(use));
    },
  );

/** Whether a caller reaches a quote of its counterparty's, or else the use that only Postgres can judge. */
export function reachOf(caller: Caller, quoteId: string | null): boolean | LinkUse {
  if (caller.role !== "link" || caller.quoteId === quoteId) return true;
  return quoteId !== null && !isLegacy(caller) && { linkId: caller.credentialId, quoteId };
}

export async function reaches(db: Queryable, caller: Caller, quoteId: string | null): Promise<boolean> {
  const use = reachOf(caller, quoteId);
  return typeof use === "boolean" ? use : !(await db.run(findOutOfReach([use])))(use);
}

/** SQL for the ids of the quotes in the groups that a link reaches, whoever's they are. */
export const quotesInReachOf = (link: QuoteLinkHolder): Sql =>
  isLegacy(link)
    ? array("uuid", [link.quoteId])
    : sql`array(select quote_id from link_reach where link_id = ${link.credentialId}
        union select id from link_reach join quotes using (group_id) where link_id = ${link.credentialId})`;

export interface Succession {
  id: string;
  successor: { id: string; groupId: string | null };
}

const successionTable = table<Succession>("succession", {
  id: ["uuid", ({ id }) => id],
  successor_id: ["uuid", ({ successor }) => successor.id],
  group_id: ["uuid", ({ successor }) => successor.groupId ?? successor.id],
});

/** The write that takes links on from locked quotes to their successors. */
export const followReplacements = (successions: Succession[]): Sql => sql`
  insert into link_reach (group_id, link_id, quote_id, step)
  select succession.group_id, link_id, successor_id, step + 1 from ${successionTable(successions)},
    lateral (select link_id, step from link_reach where quote_id = succession.id offset 0) reached
  where (select true from revocations where credential_id = link_id::text) is null
  on conflict (group_id, link_id) do update set quote_id = excluded.quote_id`;

/** The write that gives a new link its quote and the successors that it has had. It gives the last of those. */
export const startReach = (linkId: string, quoteId: string) =>
  reading(
    sql`with recursive line as (
        select id, coalesce(group_id, id) as group_id, replaced_by, 0 as step from quotes where id = ${quoteId}
        union all select next.id, coalesce(next.group_id, next.id), next.replaced_by, step + 1
        from line join quotes next on next.id = line.replaced_by
      ), reached as (
        insert into link_reach (group_id, link_id, quote_id, step)
        select distinct on (group_id) group_id, ${linkId}::uuid, id, step from line order by group_id, step desc
        on conflict (group_id, link_id) do update set quote_id = excluded.quote_id, step = excluded.step
      )
      select id, replaced_by as "replacedBy" from line order by step desc limit 1`,
    ([last]: { id: string; replacedBy: string | null }[]) => last,
  );

/** The write that forgets those of these groups, or quotes with no group, of which a prune has left nothing. */
export const forgetPruned = (groupIds: string[]): Sql => sql`
  delete from link_reach where group_id = any(${array("uuid", groupIds)})
    and (select true from quotes where id = link_reach.group_id) is null
    and (select true from quotes where group_id = link_reach.group_id limit 1) is null`;
