import type { LinkHolder, QuoteLinkHolder } from "../../access/caller.ts";
import { isLegacy } from "../../access/link-secret.ts";
import { isInReachOf } from "../../access/reach.ts";
import type { Reason } from "../../arrival/accepts/outcome.ts";
import { liveQuotesIn } from "../../books/quotes/groups.ts";
import type { Quote } from "../../books/quotes/quote.ts";
import { liveIn, QUOTE_COLUMNS } from "../../books/quotes/store.ts";
import { balancesWhere } from "../../books/settlements/balances.ts";
import { firstIdAt } from "../../platform/ids.ts";
import { array, empty, indexed, type Sql, sql } from "../../platform/postgres/sql.ts";
import { allRows, reading } from "../../platform/postgres/statement.ts";
import { type Instant, instant } from "../../platform/time.ts";
import type { PageTrade } from "./schema.ts";

// Every open page runs these all day, so each is written to have one plan, whatever the size of the books.

/** The most live quotes that a standing link's page shows. */
export const MAX_OFFERS = 200;
/** Of all trades, and again of the unconfirmed and of the disputed. */
export const LATEST_TRADES = 20;
const LATEST_REASONS = 5;
/** The page asks before a second trade within this time, so it is given more of those. */
const RECENT = { ms: 600_000, trades: 100 };
const LATEST_OUTCOMES = 20;

/** A condition on a row of `quotes`, which no index can serve. A legacy link's page has its group, as `siblings` does. */
function isShownTo(link: LinkHolder): Sql {
  const isOwn = sql`quotes.counterparty_id = ${link.counterpartyId}`;
  if (link.role === "standing_link") return sql`(${isOwn}) is true`;
  const inGroup = sql`coalesce(group_id, id) = (select coalesce(group_id, id) from quotes where id = ${link.quoteId})`;
  return sql`(${isOwn} and ${isLegacy(link) ? inGroup : isInReachOf(link.credentialId)}) is true`;
}

export const findNamed = (link: LinkHolder, ids: string[]) =>
  allRows<Quote>(sql`select ${QUOTE_COLUMNS} from quotes where id = any(${array("uuid", ids)}) and ${isShownTo(link)}`);

/** By instrument, and one more than a page shows. */
export const findLive = ({ counterpartyId }: LinkHolder) =>
  allRows<Quote>(sql`
    select ${QUOTE_COLUMNS} from (select * from quotes where ${liveIn({ counterpartyId, instrument: null })} offset 0) quotes
    order by instrument, id limit ${MAX_OFFERS + 1}`);

/** The quote that a link has followed to comes first, and then the live and traded quotes of its group, as of one moment. */
export function findFollowed(link: QuoteLinkHolder) {
  const followed = isLegacy(link)
    ? sql`select id as quote_id, coalesce(group_id, id) as group_id from quotes where id = ${link.quoteId}`
    : sql`select quote_id, group_id from link_reach where link_id = ${link.credentialId} order by step desc limit 1`;
  return allRows<Quote>(sql`
    with followed as (${followed})
    select ${QUOTE_COLUMNS} from quotes
    where id = any(array(select quote_id from followed) || ${liveQuotesIn(sql`array(select group_id from followed)`)}
        || array(select id from quotes where group_id = (select group_id from followed) and status = 'accepted'))
      and (counterparty_id = ${link.counterpartyId}) is true
    order by id <> (select quote_id from followed), id`);
}

export const findAccount = ({ counterpartyId }: LinkHolder) =>
  reading(
    sql`select name from counterparties where id = ${counterpartyId}`,
    ([row]: { name: string }[]) => row?.name ?? counterpartyId,
  );

export function findRejections(link: LinkHolder, quoteIds: string[]) {
  const { matches, lead } = indexed({ counterparty_id: link.counterpartyId }, "desc");
  const outcomes = sql`select quote_id, reason, decided_at from outcomes`;
  return allRows<Quote & { reason: Reason; decidedAt: Instant }>(sql`
    select ${QUOTE_COLUMNS}, reason, decided_at as "decidedAt" from (
      (${outcomes} where ${matches[0]} and decided_at > now() - interval '1 day'
        order by ${lead} decided_at desc, quote_id desc limit ${LATEST_OUTCOMES})
      union ${outcomes} where quote_id = any(${array("uuid", quoteIds)})
    ) outcome, lateral (select * from quotes where id = quote_id and reason is not null offset 0) quotes
    where ${isShownTo(link)} order by decided_at desc, id desc`);
}

/** For a trade `t` that is not agreed. Its own reason will not do: settling or allocating it replaces that. */
const CHANGE = sql`
  with versions as (
    select version, trade ->> 'quantity' as quantity, trade ->> 'price' as price, trade ->> 'changeReason' as reason,
      coalesce(trade ->> 'agreement', 'agreed') = 'agreed' as is_agreed, false as is_cancel
    from trade_versions where trade_id = t.id
    union all select t.version, t.quantity::text, t.price::text, t.change_reason, false, t.status = 'cancelled'
  ), steps as (
    select version, reason, max(version) filter (where is_agreed) over () as agreed,
      is_cancel or (quantity, price) is distinct from (lag(quantity) over in_order, lag(price) over in_order) as is_change
    from versions window in_order as (order by version)
  )
  select json_build_object(
    'agreed', (select json_build_object('version', version, 'quantity', quantity, 'price', price)
      from versions where is_agreed order by version desc limit 1),
    'reasons', array(select reason from steps where is_change and reason <> '' and version > coalesce(agreed, 0)
      order by version desc limit ${LATEST_REASONS}),
    'corrects', t.corrects, 'objection', t.agreement_reason)`;

export function findTrades(link: LinkHolder, quoteIds: string[], named: string | null) {
  const { matches, lead } = indexed({ counterparty_id: link.counterpartyId }, "desc");
  const latest = (only: Sql, limit = LATEST_TRADES) =>
    sql`|| array(select id from trades where ${matches[0]} ${only} order by ${lead} id desc limit ${limit})`;
  // The cast keeps the plan off the index by agreement, which has everyone's.
  const withAgreement = (word: string) => latest(sql`and agreement <> 'agreed' and agreement::text = ${word}`);
  const more = sql`${latest(empty)} ${latest(sql`and id >= ${firstIdAt(instant(Date.now() - RECENT.ms))}`, RECENT.trades)}
    ${withAgreement("unconfirmed")} ${withAgreement("disputed")}
    || array(select id from trades where id = ${named} and (counterparty_id = ${link.counterpartyId}) is true)`;
  return reading(
    sql`select t.id, t.version, t.status, agreement, quote_id as "quoteId", group_id as "groupId", t.instrument, t.side,
        t.quantity, t.price, t.currency, unit, coalesce(reference, desk_reference) as reference,
        booked_at as "bookedAt", updated_at as "updatedAt", q.quantity as offered,
        json_build_object('quantity', coalesce(first ->> 'quantity', t.quantity::text),
          'price', coalesce(first ->> 'price', t.price::text)) as booked,
        case when agreement <> 'agreed' then (${CHANGE}) end as change
      from trades t left join lateral (select * from quotes where id = t.quote_id offset 0) q on true,
        lateral (select (select trade from trade_versions where trade_id = t.id and version = 1 and t.version > 1)) v (first)
      where t.id = any(array(select id from trades where quote_id = any(${array("uuid", quoteIds)}))
        ${link.role === "standing_link" ? more : empty})
      order by t.id desc`,
    (trades: PageTrade[]) => trades.map((trade) => ({ ...trade, change: changeShownTo(link, trade) })),
  );
}

/** A link from an earlier release was handed out when no link could read why a trade had changed. */
function changeShownTo(link: LinkHolder, { change }: PageTrade) {
  if (!change) return undefined;
  return link.role === "link" && isLegacy(link) ? { ...change, reasons: [] } : change;
}

/** The cast keeps the plan off the index by status, which has everyone's booked trades. */
export const findBalances = ({ counterpartyId }: LinkHolder) =>
  balancesWhere(sql`status::text = 'booked'`, sql`counterparty_id = ${counterpartyId}`);
