import { byId } from "../../platform/collections.ts";
import { type Lockable, lockRows } from "../../platform/postgres/lock.ts";
import { array, columnsFor, equals, jsonOrNull, type Sql, sql, table, where } from "../../platform/postgres/sql.ts";
import { type Queryable, reading } from "../../platform/postgres/statement.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import type { Instant } from "../../platform/time.ts";
import type { Quote } from "../quotes/quote.ts";
import { type Deal, inAnyScope } from "../quotes/scope.ts";
import { findQuotes, IS_CLOSING, lockQuotes } from "../quotes/store.ts";
import { nameOfPrice, type Price, priceNamed, type TickError } from "./price.ts";

/** A price's row: its latest tick, and what became of that tick. */
export interface StoredPrice {
  name: string;
  /** Null until a tick has counted. */
  asOf: Instant | null;
  /** Of the tick's terms. Null if the tick was carried out late, and so only pulled. */
  fingerprint: string | null;
  bidId: string | null;
  offerId: string | null;
  acceptedFirst: boolean;
  error: TickError | null;
  /** Quotes of earlier ticks that were still live, because an accept had reached them first. */
  closingIds: string[];
}

const PRICES: Lockable = { name: "prices", key: "name", keyType: "text", noun: "price" };

const COLUMNS = columnsFor<StoredPrice>({
  name: "name",
  asOf: "as_of",
  fingerprint: "fingerprint",
  bidId: "bid_id",
  offerId: "offer_id",
  acceptedFirst: "accepted_first",
  error: "error",
  closingIds: "closing_ids::text[]",
});

const newTable = table<Deal>("new", {
  name: ["text", nameOfPrice],
  counterparty_id: ["text", ({ counterpartyId }) => counterpartyId],
  instrument: ["text", ({ instrument }) => instrument],
});

/** Gives each price a row to lock, unless its counterparty is unknown. */
export const registerPrices = (deals: Deal[]): Sql => sql`
  insert into prices (name, instrument) select name, instrument from ${newTable(deals)}
  where not coalesce((select true from prices where name = new.name), false)
    and (select true from counterparties where id = new.counterparty_id)
  order by name collate "C" on conflict do nothing`;

export const lockPrices = (names: string[]) => lockRows<StoredPrice>(PRICES, names, COLUMNS);

/** The quotes of their latest ticks, and any earlier ones that may be live. Lock the prices first. */
export const lockQuotesOfPrices = (names: string[]) =>
  lockQuotes(
    sql`array(select unnest(closing_ids || bid_id || offer_id) from prices where name = any(${array("text", names)}))`,
  );

const tickedTable = table<StoredPrice>("ticked", {
  name: ["text", ({ name }) => name],
  as_of: ["timestamptz", ({ asOf }) => asOf],
  fingerprint: ["text", ({ fingerprint }) => fingerprint],
  bid_id: ["uuid", ({ bidId }) => bidId],
  offer_id: ["uuid", ({ offerId }) => offerId],
  accepted_first: ["boolean", ({ acceptedFirst }) => String(acceptedFirst)],
  error: ["json", ({ error }) => jsonOrNull(error)],
  closing_ids: ["text", ({ closingIds }) => `{${closingIds}}`],
});

export const updatePrices = (prices: StoredPrice[]): Sql => sql`
  update prices set as_of = ticked.as_of, fingerprint = ticked.fingerprint, bid_id = ticked.bid_id,
    offer_id = ticked.offer_id, accepted_first = ticked.accepted_first, error = ticked.error,
    closing_ids = ticked.closing_ids::uuid[]
  from ${tickedTable(prices)} where prices.name = ticked.name`;

/** Gives a test of whether a mass cancel, a halt or a `restored` that covers a price has arrived after this time. */
export const findCancelledSince = (time: Instant) =>
  reading(
    sql`select counterparty_id as "counterpartyId", instrument from mass_cancels where received_at > ${time}
      union select null, null from restores where restored_at > ${time}`,
    inAnyScope,
  );

/** A price with those of its sides that are open. */
export function standing({ name, asOf, bidId, offerId }: StoredPrice, quotes: Map<string | null, Quote>): Price {
  const ifOpen = (quote: Quote | undefined) => (quote?.status === "open" ? quote : null);
  return { ...priceNamed(name), asOf, bid: ifOpen(quotes.get(bidId)), offer: ifOpen(quotes.get(offerId)) };
}

export interface PriceFilter extends PageQuery {
  counterpartyId?: string | undefined;
  instrument?: string | undefined;
}

/** Those that have an open side, by counterparty and then instrument. Read them in one snapshot. */
export async function listPrices(db: Queryable, filter: PriceFilter): Promise<Price[]> {
  const { counterpartyId, instrument, after, limit } = filter;
  const prices = await db.query<StoredPrice>(sql`
    select ${COLUMNS} from prices ${where(
      // `!` is the character after the space.
      counterpartyId !== undefined && sql`name > ${`${counterpartyId} `} and name < ${`${counterpartyId}!`}`,
      equals("instrument", instrument),
      after && sql`name > ${after}`,
      sql`(select bool_or(ended_at is null and not ${IS_CLOSING}) from quotes where id = any(array[bid_id, offer_id]))`,
    )} order by name limit ${limit + 1}`);
  const ids = prices.flatMap(({ bidId, offerId }) => [bidId ?? [], offerId ?? []].flat());
  const quotes = byId(await db.run(findQuotes(ids)));
  return prices.map((price) => standing(price, quotes));
}
