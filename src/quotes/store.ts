import type { PageQuery } from "../http/paging.ts";
import type { Terms } from "../http/shapes.ts";
import type { Queryable, Transaction } from "../lib/postgres.ts";
import { array, indexed, insert, type Sql, sql, table, where } from "../lib/sql.ts";
import type { Instant } from "../lib/time.ts";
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

export type Ending = Pick<Quote, "id" | "status" | "tradeId" | "replacedBy">;

const endingTable = table<Ending>("ending", {
  id: ["uuid", (ending) => ending.id],
  status: ["quote_status", (ending) => ending.status],
  trade_id: ["uuid", (ending) => ending.tradeId],
  replaced_by: ["uuid", (ending) => ending.replacedBy],
});

/** The write that gives locked quotes their final status. */
export function endQuotes(endings: Ending[], now: Instant): Sql[] {
  if (endings.length === 0) return [];
  return [
    sql`update quotes
      set ended_at = ${now}, status = ending.status, trade_id = ending.trade_id, replaced_by = ending.replaced_by
      from ${endingTable(endings)} where quotes.id = ending.id`,
  ];
}

/** In the order of their ids, which is the order in which they were issued. */
export function findQuotes(db: Queryable, ids: string[]): Promise<Quote[]> {
  return db.query(sql`select ${COLUMNS} from quotes where id = any(${array("uuid", ids)}) order by id`);
}

export async function lockQuote(tx: Transaction, id: string): Promise<Quote | undefined> {
  return (await tx.query<Quote>(sql`select ${COLUMNS} from quotes where id = ${id} for no key update`))[0];
}

/** What deciding an accept needs of a quote. Its times are milliseconds since the epoch. */
export interface Offer extends Terms, Pick<Quote, "id" | "reference"> {
  status: Exclude<Quote["status"], "closing">;
  expiresAt: number;
  finalAt: number;
}

export function lockOffers(tx: Transaction, ids: string[]): Promise<Offer[]> {
  return tx.query(sql`
    select id, status, counterparty_id as "counterpartyId", instrument, side, quantity, price, currency, reference,
      round(date_part('epoch', expires_at) * 1000) as "expiresAt", round(date_part('epoch', final_at) * 1000) as "finalAt"
    from quotes where id = any(${array("uuid", ids)}) order by id for no key update`);
}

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
  stored: Offer["status"] | undefined,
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

export function lockLiveQuotes(tx: Transaction, filter: QuoteFilter): Promise<Quote[]> {
  return tx.query(sql`${matching("open", filter)} limit ${filter.limit} for no key update`);
}

/** It skips quotes that others have locked, so it waits for nothing and needs no place in the lock order. */
export function lockLapsedQuotes(tx: Transaction, limit: number): Promise<Quote[]> {
  return tx.query(sql`
    select ${COLUMNS} from quotes where status = 'open' and final_at <= now()
    order by final_at limit ${limit} for no key update skip locked`);
}
