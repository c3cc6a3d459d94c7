import { firstIdAt } from "../../platform/ids.ts";
import { array, empty, indexed, insert, type Sql, sql, where } from "../../platform/postgres/sql.ts";
import { allRows, type Queryable } from "../../platform/postgres/statement.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import type { Terms } from "../../platform/schema/shapes.ts";
import type { Instant } from "../../platform/time.ts";
import type { Closable } from "./gate.ts";
import { liveQuotesIn, withSiblings } from "./groups.ts";
import type { Quote } from "./quote.ts";

/** `closing` is not stored: it is what an open quote is once it is past its expiry, or has been withdrawn too late. */
const IS_CLOSING = sql`(expires_at <= clock_timestamp() or closed_stamp is not null)`;

const CLOSABLE = sql`generation, closed_stamp::float8 as "closedStamp", closed_by as "closedBy"`;

const COLUMNS = sql`
  id, case when status = 'open' and ${IS_CLOSING} then 'closing' else status::text end as status,
  counterparty_id as "counterpartyId", instrument, side, quantity, price, currency,
  trim_scale(abs(price) * quantity) as notional, unit, reference, description,
  extract(epoch from final_at - expires_at)::int as "graceSeconds", created_at as "createdAt",
  expires_at as "expiresAt", final_at as "finalAt", trade_id as "tradeId", replaced_by as "replacedBy",
  group_id as "groupId", request_id as "requestId", min_quantity as "minQuantity", reserve,
  decline_reason as "declineReason"`;

export const insertQuotes = insert<Quote & Pick<Closable, "generation">>("quotes", ["created_at"], {
  generation: ["int", (quote) => String(quote.generation)],
  id: ["uuid", (quote) => quote.id],
  counterparty_id: ["text", (quote) => quote.counterpartyId],
  instrument: ["text", (quote) => quote.instrument],
  side: ["side", (quote) => quote.side],
  quantity: ["numeric", (quote) => quote.quantity],
  price: ["numeric", (quote) => quote.price],
  currency: ["text", (quote) => quote.currency],
  unit: ["text", (quote) => quote.unit],
  reference: ["text", (quote) => quote.reference],
  description: ["text", (quote) => quote.description],
  expires_at: ["timestamptz", (quote) => quote.expiresAt],
  final_at: ["timestamptz", (quote) => quote.finalAt],
  group_id: ["uuid", (quote) => quote.groupId],
  request_id: ["uuid", (quote) => quote.requestId],
  min_quantity: ["numeric", (quote) => quote.minQuantity],
  reserve: ["boolean", (quote) => String(quote.reserve)],
});

/** In the order of their ids, which is the order in which they were issued. */
export const findQuotes = (ids: string[]) =>
  allRows<Quote>(sql`select ${COLUMNS} from quotes where id = any(${array("uuid", ids)}) order by id`);

export type LockedQuote = Quote & Closable;

const lockWhere = (condition: Sql) =>
  allRows<LockedQuote>(
    sql`select ${COLUMNS}, ${CLOSABLE} from quotes where ${condition} order by id for no key update`,
  );

/** With an owner, only those that are its own: it must not be able to hold up another's. */
export const lockQuotes = (ids: string[], owner: string | null = null) =>
  lockWhere(sql`id = any(${array("uuid", ids)}) and counterparty_id = coalesce(${owner}, counterparty_id)`);

/** These quotes, and the live quotes of their groups. Lock the groups first. */
export const lockWithSiblings = (ids: string[]) => lockWhere(sql`id = any(${withSiblings(ids)})`);

/** Lock the groups first. One may have ended while we waited for it. */
export const lockLiveQuotesOf = (groupIds: string[]) =>
  lockWhere(sql`id = any(${liveQuotesIn(array("uuid", groupIds))})`);

export const findLiveQuotesOf = (groupIds: string[]) =>
  allRows<Quote>(
    sql`select ${COLUMNS} from quotes where id = any(${liveQuotesIn(array("uuid", groupIds))}) order by id`,
  );

/** Its counterparty's other quotes of its group that are live or have traded. */
export const findOwnSiblings = ({ id, groupId, counterpartyId }: Quote) =>
  allRows<Quote>(sql`
    select ${COLUMNS} from quotes
    where id = any(${liveQuotesIn(array("uuid", [groupId]))}
        || array(select id from quotes where group_id = ${groupId} and status = 'accepted'))
      and counterparty_id = ${counterpartyId} and id <> ${id}
    order by id`);

/** What deciding an accept needs of a quote. Its times are milliseconds since the epoch. */
export interface QuoteToDecide
  extends Terms,
    Closable,
    Pick<Quote, "id" | "reference" | "groupId" | "requestId" | "minQuantity" | "reserve"> {
  status: Exclude<Quote["status"], "closing">;
  groupTaken: boolean;
  expiresAt: number;
  finalAt: number;
}

/** These quotes, and the live quotes of their groups. Lock the groups first. */
export const lockQuotesToDecide = (ids: string[]) =>
  allRows<QuoteToDecide>(sql`
    select id, status, counterparty_id as "counterpartyId", instrument, side, quantity, price, currency, reference,
      group_id as "groupId", request_id as "requestId", min_quantity as "minQuantity", reserve,
      group_taken as "groupTaken", ${CLOSABLE},
      round(date_part('epoch', expires_at) * 1000) as "expiresAt", round(date_part('epoch', final_at) * 1000) as "finalAt"
    from quotes where id = any(${withSiblings(ids)}) order by id for no key update`);

// SQL for what these quotes name, so that it can be locked or read without waiting to read the quotes.

export const instrumentsOf = (ids: string[]) =>
  sql`array(select instrument from quotes where id = any(${array("uuid", ids)}))`;

export const unreservedDealsOf = (ids: string[]) =>
  sql`select counterparty_id, instrument from quotes where id = any(${array("uuid", ids)}) and not reserve`;

export interface QuoteFilter extends PageQuery {
  status?: Quote["status"];
  counterpartyId?: string | null;
  instrument?: string | null;
  reference?: string;
  groupId?: string;
  from?: Instant;
  to?: Instant;
}

/** In the order of their ids. `stored` is the status in the table, where `closing` is `open`. */
function matching(
  stored: QuoteToDecide["status"] | undefined,
  { counterpartyId, instrument, reference, groupId, from, to, after, order }: QuoteFilter,
  ...more: (Sql | false)[]
) {
  const { matches, lead, direction, beyond } = indexed(
    {
      reference,
      group_id: groupId,
      "quotes.status": stored,
      counterparty_id: counterpartyId,
      instrument,
    },
    order,
  );
  // The filters' indexes go on with the millisecond of the id, so the order and each bound must name that too.
  const filtered = matches.length > 0;
  const bound = (operator: Sql, id: string | undefined) =>
    id
      ? [sql`id ${operator} ${id}`, filtered && sql`millisecond_of(id) ${inclusive(operator)} millisecond_of(${id})`]
      : [];
  const range = [
    ...bound(beyond, after),
    ...bound(sql`>=`, from && firstIdAt(from)),
    ...bound(sql`<`, to && firstIdAt(to)),
  ];
  // As the index of groups has it, since a streamed price leaves its group a long history.
  const live = groupId !== undefined && stored === "open" && sql`ended_at is null`;
  const byTime = filtered ? sql`${lead} millisecond_of(id) ${direction},` : empty;
  return sql`from quotes ${where(...matches, live, ...range, ...more)} order by ${byTime} id ${direction}`;
}

const inclusive = (operator: Sql) => (operator.sql.startsWith(">") ? sql`>=` : sql`<=`);

export function listQuotes(db: Queryable, filter: QuoteFilter): Promise<Quote[]> {
  const { status, limit } = filter;
  const closing = status === "open" ? sql`not ${IS_CLOSING}` : status === "closing" && IS_CLOSING;
  return db.query(
    sql`select ${COLUMNS} ${matching(status === "closing" ? "open" : status, filter, closing)} limit ${limit + 1}`,
  );
}

/** Some of the live quotes that match, and that were issued before the mass cancel with this serial. */
export function lockLiveQuotes(filter: QuoteFilter, serial: number, { skipLocked, openAt }: Reach = {}) {
  const unreached = openAt !== undefined && sql`coalesce(closed_stamp > ${openAt}, true)`;
  return allRows<LockedQuote>(sql`
    select ${COLUMNS}, ${CLOSABLE} ${matching("open", filter, sql`generation < ${serial}`, unreached)}
    limit ${filter.limit} for no key update ${skipLocked ? sql`skip locked` : empty}`);
}

export interface Reach {
  skipLocked?: boolean;
  /** Leaves out those that were closed by this stamp. */
  openAt?: number;
}

/** It skips quotes that others have locked, so it waits for nothing and needs no place in the lock order. */
export const lockLapsedQuotes = (limit: number) =>
  allRows<Quote>(sql`
    select ${COLUMNS} from quotes where status = 'open' and final_at <= now()
    order by final_at limit ${limit} for no key update skip locked`);
