import { firstIdAt } from "../../platform/ids.ts";
import type { Lockable, Rows } from "../../platform/postgres/lock.ts";
import { lockRows } from "../../platform/postgres/lock.ts";
import { array, columnsFor, empty, indexed, insert, join, type Sql, sql, where } from "../../platform/postgres/sql.ts";
import { allRows, type Queryable } from "../../platform/postgres/statement.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import type { Terms } from "../../platform/schema/shapes.ts";
import type { Instant } from "../../platform/time.ts";
import { GROUP_WHILE_LIVE, liveQuotesIn, withSiblings } from "./groups.ts";
import type { Quote } from "./quote.ts";
import type { Scope } from "./scope.ts";
import type { Closable } from "./withdrawn.ts";

/** `closing` is not stored: it is what an open quote is once it is past its expiry, or has been withdrawn too late. */
export const IS_CLOSING = sql`(expires_at <= clock_timestamp() or closed_stamp is not null)`;

const CLOSABLE = { generation: "generation", closedStamp: "closed_stamp::float8", closedBy: "closed_by" };

const FIELDS: Record<keyof Quote, string> = {
  id: "id",
  status: `case when status = 'open' and ${IS_CLOSING.sql} then 'closing' else status::text end`,
  counterpartyId: "counterparty_id",
  instrument: "instrument",
  side: "side",
  quantity: "quantity",
  price: "price",
  currency: "currency",
  notional: "trim_scale(abs(price) * quantity)",
  unit: "unit",
  reference: "reference",
  description: "description",
  graceSeconds: "extract(epoch from final_at - expires_at)::int",
  createdAt: "created_at",
  expiresAt: "expires_at",
  finalAt: "final_at",
  tradeId: "trade_id",
  replacedBy: "replaced_by",
  groupId: "group_id",
  requestId: "request_id",
  minQuantity: "min_quantity",
  reserve: "reserve",
  declineReason: "decline_reason",
  quantityStep: "quantity_step",
  asOf: "as_of",
};

export const QUOTE_COLUMNS = columnsFor<Quote>(FIELDS);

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
  quantity_step: ["numeric", (quote) => quote.quantityStep],
  as_of: ["timestamptz", (quote) => quote.asOf],
});

/** In the order of their ids, which is the order in which they were issued. */
export const findQuotes = (ids: string[]) =>
  allRows<Quote>(sql`select ${QUOTE_COLUMNS} from quotes where id = any(${array("uuid", ids)}) order by id`);

export type LockedQuote = Quote & Closable;

export const QUOTES: Lockable = { name: "quotes", key: "id", keyType: "uuid", noun: "quote" };

const LOCKED = columnsFor<LockedQuote>({ ...FIELDS, ...CLOSABLE });

/** With an owner, only those that are its own: it must not be able to hold up another's. */
export const lockQuotes = (ids: Rows["keys"], owner: string | null = null) =>
  lockRows<LockedQuote>(QUOTES, ids, LOCKED, sql`counterparty_id = coalesce(${owner}, counterparty_id)`);

/** These quotes, and the live quotes of their groups. Lock the groups first. */
export const lockWithSiblings = (ids: string[]) => lockRows<LockedQuote>(QUOTES, withSiblings(ids), LOCKED);

/** Lock the groups first. One may have ended while we waited for it. */
export const lockLiveQuotesOf = (groupIds: string[]) =>
  lockRows<LockedQuote>(QUOTES, liveQuotesIn(array("uuid", groupIds)), LOCKED);

export const findLiveQuotesOf = (groupIds: string[]) =>
  allRows<Quote>(
    sql`select ${QUOTE_COLUMNS} from quotes where id = any(${liveQuotesIn(array("uuid", groupIds))}) order by id`,
  );

/** Its counterparty's other quotes of its group that are live or have traded. */
export const findOwnSiblings = ({ id, groupId, counterpartyId }: Quote) =>
  allRows<Quote>(sql`
    select ${QUOTE_COLUMNS} from quotes
    where id = any(${liveQuotesIn(array("uuid", [groupId]))}
        || array(select id from quotes where group_id = ${groupId} and status = 'accepted'))
      and counterparty_id = ${counterpartyId} and id <> ${id}
    order by id`);

/** What deciding an accept needs of a quote. Its times are milliseconds since the epoch. */
export interface QuoteToDecide
  extends Terms,
    Closable,
    Pick<Quote, "id" | "reference" | "groupId" | "requestId" | "minQuantity" | "quantityStep" | "reserve"> {
  status: Exclude<Quote["status"], "closing">;
  groupTaken: boolean;
  expiresAt: number;
  finalAt: number;
  asOf: number | null;
}

const millisecondsOf = (column: string) => `round(date_part('epoch', ${column}) * 1000)`;

const TO_DECIDE = columnsFor<QuoteToDecide>({
  id: "id",
  status: "status",
  counterpartyId: "counterparty_id",
  instrument: "instrument",
  side: "side",
  quantity: "quantity",
  price: "price",
  currency: "currency",
  reference: "reference",
  groupId: "group_id",
  requestId: "request_id",
  minQuantity: "min_quantity",
  quantityStep: "quantity_step",
  reserve: "reserve",
  groupTaken: "group_taken",
  ...CLOSABLE,
  expiresAt: millisecondsOf("expires_at"),
  finalAt: millisecondsOf("final_at"),
  asOf: millisecondsOf("as_of"),
});

/** These quotes, and the live quotes of their groups. Lock the groups first. */
export const lockQuotesToDecide = (ids: string[]) => lockRows<QuoteToDecide>(QUOTES, withSiblings(ids), TO_DECIDE);

/** SQL for these quotes' instruments, so that they can be locked without waiting to read the quotes. */
export const instrumentsOf = (ids: string[]) =>
  sql`array(select instrument from quotes where id = any(${array("uuid", ids)}))`;

export interface QuoteFilter extends PageQuery {
  origin?: "issue" | "tick" | undefined;
  status?: Quote["status"];
  counterpartyId?: string | null;
  instrument?: string | null;
  reference?: string;
  groupId?: string;
  /** SQL for the only ids that may be listed. */
  among?: Sql;
  from?: Instant;
  to?: Instant;
}

/** In the order of their ids. `stored` is the status in the table, where `closing` is `open`. */
function matching(
  stored: QuoteToDecide["status"] | undefined,
  { counterpartyId, instrument, reference, groupId, origin, among, from, to, after, order }: QuoteFilter,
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
  // A streamed price leaves its group a long history.
  const live = groupId !== undefined && stored === "open" && sql`${GROUP_WHILE_LIVE} = ${groupId}`;
  const ticked = origin && (origin === "tick" ? sql`as_of is not null` : sql`as_of is null`);
  const byTime = filtered ? sql`${lead} millisecond_of(id) ${direction},` : empty;
  return sql`from quotes ${where(...matches, live, ticked, among && sql`id = any(${among})`, ...range, ...more)} order by ${byTime} id ${direction}`;
}

const inclusive = (operator: Sql) => (operator.sql.startsWith(">") ? sql`>=` : sql`<=`);

export function listQuotes(db: Queryable, filter: QuoteFilter): Promise<Quote[]> {
  const { status, limit } = filter;
  const closing = status === "open" ? sql`not ${IS_CLOSING}` : status === "closing" && IS_CLOSING;
  return db.query(
    sql`select ${QUOTE_COLUMNS} ${matching(status === "closing" ? "open" : status, filter, closing)} limit ${limit + 1}`,
  );
}

/** A condition for the live quotes of a scope. Each expression is just as its index has it. */
export const liveIn = ({ counterpartyId, instrument }: Scope) =>
  join(
    [
      counterpartyId && sql`case when ended_at is null then counterparty_id end = ${counterpartyId}`,
      instrument && sql`case when ended_at is null then instrument end = ${instrument}`,
      !counterpartyId && !instrument && sql`status = 'open'`,
    ].filter((condition): condition is Sql => Boolean(condition)),
    " and ",
  );

/** Some of the quotes that meet a condition. It skips those that others have locked, and so waits for nothing. */
export const lockFreeQuotes = (condition: Sql, limit: number) =>
  allRows<LockedQuote>(
    sql`select ${LOCKED} from quotes where ${condition} limit ${limit} for no key update skip locked`,
  );

/** It skips quotes that others have locked, so it waits for nothing and needs no place in the lock order. */
export const lockLapsedQuotes = (limit: number) =>
  allRows<Quote>(sql`
    select ${QUOTE_COLUMNS} from quotes where status = 'open' and final_at <= now()
    order by final_at limit ${limit} for no key update skip locked`);
