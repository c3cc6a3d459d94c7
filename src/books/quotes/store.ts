import { array, indexed, insert, type Sql, sql, where } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import { allRows } from "../../platform/postgres/statement.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import type { Terms } from "../../platform/schema/shapes.ts";
import type { Closable } from "./gate.ts";
import type { Quote } from "./quote.ts";

/** `closing` is not stored: it is what an open quote is once it is past its expiry, or has been withdrawn too late. */
const IS_CLOSING = sql`(expires_at <= clock_timestamp() or closed_stamp is not null)`;

const CLOSABLE = sql`generation, closed_stamp::float8 as "closedStamp", closed_by as "closedBy"`;

const COLUMNS = sql`
  id, case when status = 'open' and ${IS_CLOSING} then 'closing' else status::text end as status,
  counterparty_id as "counterpartyId", instrument, side, quantity, price, currency,
  trim_scale(abs(price) * quantity) as notional, unit, reference, description,
  extract(epoch from final_at - expires_at)::int as "graceSeconds", created_at as "createdAt",
  expires_at as "expiresAt", final_at as "finalAt", trade_id as "tradeId", replaced_by as "replacedBy"`;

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
});

/** In the order of their ids, which is the order in which they were issued. */
export const findQuotes = (ids: string[]) =>
  allRows<Quote>(sql`select ${COLUMNS} from quotes where id = any(${array("uuid", ids)}) order by id`);

export type LockedQuote = Quote & Closable;

export const lockQuotes = (ids: string[]) =>
  allRows<LockedQuote>(sql`
    select ${COLUMNS}, ${CLOSABLE} from quotes where id = any(${array("uuid", ids)}) order by id for no key update`);

/** What deciding an accept needs of a quote. Its times are milliseconds since the epoch. */
export interface QuoteToDecide extends Terms, Closable, Pick<Quote, "id" | "reference"> {
  status: Exclude<Quote["status"], "closing">;
  expiresAt: number;
  finalAt: number;
}

export const lockQuotesToDecide = (ids: string[]) =>
  allRows<QuoteToDecide>(sql`
    select id, status, counterparty_id as "counterpartyId", instrument, side, quantity, price, currency, reference,
      ${CLOSABLE},
      round(date_part('epoch', expires_at) * 1000) as "expiresAt", round(date_part('epoch', final_at) * 1000) as "finalAt"
    from quotes where id = any(${array("uuid", ids)}) order by id for no key update`);

/** SQL for the symbols of these quotes, so that they can be locked without waiting to read the quotes. */
export const instrumentsOf = (ids: string[]) =>
  sql`array(select instrument from quotes where id = any(${array("uuid", ids)}))`;

export interface QuoteFilter extends PageQuery {
  status?: Quote["status"];
  counterpartyId?: string | null;
  instrument?: string | null;
  reference?: string;
}

/** In the order of their ids. `stored` is the status in the table, where `closing` is `open`. */
function matching(
  stored: QuoteToDecide["status"] | undefined,
  { counterpartyId, instrument, reference, after }: QuoteFilter,
  ...more: (Sql | false)[]
) {
  const { matches, lead } = indexed({
    reference,
    "quotes.status": stored,
    counterparty_id: counterpartyId,
    instrument,
  });
  return sql`from quotes ${where(...matches, after && sql`id > ${after}`, ...more)} order by ${lead} id`;
}

export function listQuotes(db: Queryable, filter: QuoteFilter): Promise<Quote[]> {
  const { status, limit } = filter;
  const closing = status === "open" ? sql`not ${IS_CLOSING}` : status === "closing" && IS_CLOSING;
  return db.query(
    sql`select ${COLUMNS} ${matching(status === "closing" ? "open" : status, filter, closing)} limit ${limit + 1}`,
  );
}

/** Some of the live quotes that match, and that were issued before the mass cancel with this serial. */
export const lockLiveQuotes = (filter: QuoteFilter, serial: number) =>
  allRows<LockedQuote>(sql`
    select ${COLUMNS}, ${CLOSABLE} ${matching("open", filter, sql`generation < ${serial}`)}
    limit ${filter.limit} for no key update`);

/** It skips quotes that others have locked, so it waits for nothing and needs no place in the lock order. */
export const lockLapsedQuotes = (limit: number) =>
  allRows<Quote>(sql`
    select ${COLUMNS} from quotes where status = 'open' and final_at <= now()
    order by final_at limit ${limit} for no key update skip locked`);
