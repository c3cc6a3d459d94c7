import { array, indexed, insert, type Sql, sql, where } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import { allRows, firstRow } from "../../platform/postgres/statement.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import type { Terms } from "../../platform/schema/shapes.ts";
import type { Quote } from "./quote.ts";

/** `closing` is not stored: it is what an open quote is past its expiry. */
const COLUMNS = sql`
  id, case when status = 'open' and expires_at <= clock_timestamp() then 'closing' else status::text end as status,
  counterparty_id as "counterpartyId", instrument, side, quantity, price, currency,
  trim_scale(abs(price) * quantity) as notional, unit, reference, description,
  extract(epoch from final_at - expires_at)::int as "graceSeconds", created_at as "createdAt",
  expires_at as "expiresAt", final_at as "finalAt", trade_id as "tradeId", replaced_by as "replacedBy"`;

export const insertQuotes = insert<Quote>("quotes", ["created_at"], {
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

export const lockQuote = (id: string) =>
  firstRow<Quote>(sql`select ${COLUMNS} from quotes where id = ${id} for no key update`);

/** What deciding an accept needs of a quote. Its times are milliseconds since the epoch. */
export interface QuoteToDecide extends Terms, Pick<Quote, "id" | "reference"> {
  status: Exclude<Quote["status"], "closing">;
  expiresAt: number;
  finalAt: number;
}

export const lockQuotesToDecide = (ids: string[]) =>
  allRows<QuoteToDecide>(sql`
    select id, status, counterparty_id as "counterpartyId", instrument, side, quantity, price, currency, reference,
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
    // Most quotes end as accepted, and those are left out of the index.
    "quotes.status": stored === "accepted" ? null : stored,
    counterparty_id: counterpartyId,
    instrument,
  });
  const conditions = where(
    ...matches,
    stored === "accepted" && sql`status = 'accepted'`,
    after && sql`id > ${after}`,
    ...more,
  );
  return sql`select ${COLUMNS} from quotes ${conditions} order by ${lead} id`;
}

export function listQuotes(db: Queryable, filter: QuoteFilter): Promise<Quote[]> {
  const { status, limit } = filter;
  const byExpiry = status === "open" ? sql`expires_at > now()` : status === "closing" && sql`expires_at <= now()`;
  return db.query(sql`${matching(status === "closing" ? "open" : status, filter, byExpiry)} limit ${limit + 1}`);
}

export const lockLiveQuotes = (filter: QuoteFilter) =>
  allRows<Quote>(sql`${matching("open", filter)} limit ${filter.limit} for no key update`);

/** It skips quotes that others have locked, so it waits for nothing and needs no place in the lock order. */
export const lockLapsedQuotes = (limit: number) =>
  allRows<Quote>(sql`
    select ${COLUMNS} from quotes where status = 'open' and final_at <= now()
    order by final_at limit ${limit} for no key update skip locked`);
