import { byId } from "../../platform/collections.ts";
import { sql, where } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import { findQuotes } from "../quotes/store.ts";
import { type Price, priceNamed, type TickError } from "./price.ts";
import type { StoredPrice } from "./store.ts";

/** A price that is not on offer as the desk last meant it to be. */
export type StoppedPrice = Price & ({ status: "used_up" } | ({ status: "error" } & TickError));

type Row = Pick<StoredPrice, "name" | "asOf" | "error"> & { sideIds: string[] | null };

/**
 * Those whose latest tick was refused, or had a side taken by an accept and has life left. A later mass cancel, halt or
 * `restored` would have ended the price anyway, and so takes it off the list. Read them in one snapshot.
 */
export async function listStoppedPrices(db: Queryable, { after, limit }: PageQuery): Promise<StoppedPrice[]> {
  const rows = await db.query<Row>(sql`
    select name, as_of as "asOf", error, sides.ids as "sideIds" from prices, lateral (
      select array_agg(id::text) filter (where status <> 'cancelled' or group_taken) as ids,
        bool_or(status in ('accepted', 'rejected') and expires_at > now()) as used_up
      from quotes where id = any(array[bid_id, offer_id])
    ) as sides ${where(
      after && sql`name > ${after}`,
      sql`(error is not null or sides.used_up)`,
      sql`not exists (select from restores where restored_at > prices.as_of)`,
      sql`not exists (select from mass_cancels where received_at > prices.as_of
        and coalesce(counterparty_id = split_part(prices.name, ' ', 1), true)
        and coalesce(mass_cancels.instrument = prices.instrument, true))`,
    )} order by name limit ${limit + 1}`);
  const quotes = byId(await db.run(findQuotes(rows.flatMap(({ sideIds }) => sideIds ?? []))));
  return rows.map(({ name, asOf, error, sideIds }) => {
    const sides = (sideIds ?? []).flatMap((id) => quotes.get(id) ?? []);
    const [bid = null, offer = null] = ["sell", "buy"].map((side) => sides.find((quote) => quote.side === side));
    const price = { ...priceNamed(name), asOf, bid, offer };
    return error ? { status: "error", ...error, ...price } : { status: "used_up", ...price };
  });
}
