import { findByRequestId } from "../../arrival/accepts/request-ids.ts";
import { UUID } from "../../platform/ids.ts";
import { array, sql } from "../../platform/postgres/sql.ts";
import { isSaneRequestId } from "../../platform/request-id.ts";
import { uuid } from "../../platform/schema/fields.ts";
import { type Sources, unlessFailing } from "./sources.ts";

import { type Match, readStories, type Story } from "./story.ts";
import { findRepeated, findWaiting } from "./waiting-search.ts";

/** References need not be unique. */
export const MAX_STORIES = 10;

export interface Found {
  stories: Story[];
  /** There are more matches than stories. */
  more: boolean;
  /** Whether all undecided accepts were searched. */
  complete: boolean;
}

/**
 * The newest deals with this id or reference, or whose accept or trade has it, or whose accept came in the
 * request with this id. Undefined if Postgres fails.
 */
export async function search(sources: Sources, text: string): Promise<Found | undefined> {
  // A reference is stored as it came, and one that is pasted often brings white space along.
  const references = [...new Set([text, text.trim()])];
  const requestId = isSaneRequestId(text.trim()) ? text.trim() : undefined;
  // Redis first: an accept whose record is gone by then has its outcome stored, or its repeat counted, already.
  const waiting = await unlessFailing(sources, findWaiting(sources, references));
  const repeated = waiting && requestId ? await unlessFailing(sources, findRepeated(sources, requestId)) : [];

  async function read() {
    const stored = requestId ? await sources.postgres.run(findByRequestId(requestId, MAX_STORIES + 1)) : [];
    const quoteIds = [...(waiting?.quoteIds ?? []), ...(repeated ?? []), ...stored.map(({ quoteId }) => quoteId)];
    const statement = matching(
      uuid.safeParse(text).data ?? null,
      references,
      quoteIds.filter((id) => UUID.test(id)),
    );
    const matches = await sources.postgres.query<Match>(statement, "prepared");
    const stories = await readStories(sources, matches.slice(0, MAX_STORIES));
    return { stories, more: matches.length > MAX_STORIES, complete: waiting?.complete ?? false };
  }
  return unlessFailing(sources, read());
}

/** Every row is reached by an index. */
function matching(id: string | null, texts: string[], quoteIds: string[]) {
  const references = array("text", texts);
  const most = MAX_STORIES + 1;
  const rejectedReference = sql`(body::json ->> 'reference') collate "C"`;
  const ofTrade = sql`quote_id, order_id, case when via = 'desk' then id end, counterparty_id from trades`;
  return sql`
    with found as (
      select id as quote_id, null::uuid as order_id, null::uuid as trade_id, counterparty_id from quotes
      where id = any(${array("uuid", id ? [id, ...quoteIds] : quoteIds)})
      union select null, id, null, counterparty_id from orders where id = ${id}
      union select ${ofTrade} where id = ${id}
      union (
        select id, null, null, counterparty_id from quotes
        where reference = any(${references}) order by reference desc, millisecond_of(id) desc, id desc limit ${most}
      ) union (
        select null, id, null, counterparty_id from orders
        where reference = any(${references}) order by reference desc, id desc limit ${most}
      ) union (
        select ${ofTrade}
        where counterparty_reference = any(${references}) order by counterparty_reference desc, id desc limit ${most}
      ) union (
        select ${ofTrade} where quote_id is null and desk_reference = any(${references}) order by id desc limit ${most}
      ) union (
        select quote_id, null, null, counterparty_id from outcomes
        where reason is not null and ${rejectedReference} = any(${references})
        order by ${rejectedReference} desc, quote_id desc limit ${most}
      )
    )
    select quote_id as "quoteId", order_id as "orderId", trade_id as "tradeId",
      (select name from counterparties where id = counterparty_id) as "counterpartyName"
    from found order by coalesce(quote_id, order_id, trade_id) desc limit ${most}`;
}
