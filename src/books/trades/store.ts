import { firstIdAt } from "../../platform/ids.ts";
import { array, equals, indexed, insert, jsonOrNull, type Sql, sql, where } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import type { Instant } from "../../platform/time.ts";
import type { Trade } from "./trade.ts";

const COLUMNS = sql`
  id, version, status, quote_id as "quoteId", order_id as "orderId", counterparty_id as "counterpartyId", instrument,
  side, quantity, price, currency, notional, allocations, via, desk_reference as "deskReference",
  counterparty_reference as "counterpartyReference", metadata, booked_at as "bookedAt", updated_at as "updatedAt",
  change_reason as "changeReason"`;

export const insertTrades = insert<Trade>("trades", ["booked_at", "updated_at"], {
  id: ["uuid", (trade) => trade.id],
  quote_id: ["uuid", (trade) => trade.quoteId],
  order_id: ["uuid", (trade) => trade.orderId],
  counterparty_id: ["text", (trade) => trade.counterpartyId],
  instrument: ["text", (trade) => trade.instrument],
  side: ["side", (trade) => trade.side],
  quantity: ["numeric", (trade) => trade.quantity],
  price: ["numeric", (trade) => trade.price],
  currency: ["text", (trade) => trade.currency],
  notional: ["numeric", (trade) => trade.notional],
  via: ["trade_via", (trade) => trade.via],
  desk_reference: ["text", (trade) => trade.deskReference],
  counterparty_reference: ["text", (trade) => trade.counterpartyReference],
  metadata: ["json", (trade) => jsonOrNull(trade.metadata)],
});

/** The writes that put a new version in place and keep the one before. */
export function supersede(before: Trade, after: Trade): Sql[] {
  return [
    sql`insert into trade_versions (trade_id, version, trade)
      values (${before.id}, ${before.version}, ${JSON.stringify(before)})`,
    sql`update trades set version = ${after.version}, status = ${after.status}, quantity = ${after.quantity},
        price = ${after.price}, notional = ${after.notional}, allocations = ${JSON.stringify(after.allocations)},
        updated_at = ${after.updatedAt}, change_reason = ${after.changeReason}
      where id = ${after.id}`,
  ];
}

export function findTrades(db: Queryable, ids: string[]): Promise<Trade[]> {
  return db.query(sql`select ${COLUMNS} from trades where id = any(${array("uuid", ids)})`);
}

export async function lockTrade(tx: Transaction, id: string): Promise<Trade | undefined> {
  return (await tx.query<Trade>(sql`select ${COLUMNS} from trades where id = ${id} for no key update`))[0];
}

/** The versions of a trade from the first up to the one given. */
export async function listVersions(db: Queryable, trade: Trade, { after = 0, limit }: PageQuery<number>) {
  const earlier = await db.query<{ trade: Trade }>(sql`
    select trade from trade_versions where trade_id = ${trade.id} and version > ${after} and version < ${trade.version}
    order by version limit ${limit + 1}`);
  return [...earlier.map((row) => row.trade), ...(trade.version > after ? [trade] : [])];
}

export interface TradeFilter extends PageQuery {
  counterpartyId?: string;
  quoteId?: string;
  instrument?: string;
  status?: Trade["status"];
  counterpartyReference?: string;
  from?: Instant;
  to?: Instant;
  updatedFrom?: Instant;
}

export function listTrades(db: Queryable, filter: TradeFilter): Promise<Trade[]> {
  const { after, from, to, updatedFrom, limit } = filter;
  const { matches, lead } = indexed({
    counterparty_reference: filter.counterpartyReference,
    status: filter.status,
    counterparty_id: filter.counterpartyId,
    instrument: filter.instrument,
  });
  const matching = (...more: Sql[]) => sql`
    select ${COLUMNS} from trades
    ${where(
      ...matches,
      equals("quote_id", filter.quoteId),
      after && sql`id > ${after}`,
      from && sql`id >= ${firstIdAt(from)}`,
      to && sql`id < ${firstIdAt(to)}`,
      ...more,
    )}
    order by ${lead} id limit ${limit + 1}`;
  if (!updatedFrom) return db.query(matching());

  // Older trades that have changed since, and all newer ones. Each half has an index, and booking pays for neither.
  const since = firstIdAt(updatedFrom);
  return db.query(sql`
    (${matching(sql`id < ${since} and version > 1 and updated_at >= ${updatedFrom}`)})
    union all (${matching(sql`id >= ${since}`)})
    order by id limit ${limit + 1}`);
}
