import { firstIdAt } from "../../platform/ids.ts";
import type { Lockable } from "../../platform/postgres/lock.ts";
import { lockRows } from "../../platform/postgres/lock.ts";
import {
  array,
  equals,
  indexed,
  insert,
  jsonOrNull,
  type Sql,
  sql,
  table,
  where,
} from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import type { Instant } from "../../platform/time.ts";
import type { Trade } from "./trade.ts";

const COLUMNS = sql`
  id, version, status, quote_id as "quoteId", order_id as "orderId", counterparty_id as "counterpartyId", instrument,
  side, quantity, price, currency, notional, allocations, via, desk_reference as "deskReference",
  counterparty_reference as "counterpartyReference", metadata, booked_at as "bookedAt", updated_at as "updatedAt",
  change_reason as "changeReason", settlement_id as "settlementId"`;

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

/** A locked trade, and its next version. */
export interface Revision {
  before: Trade;
  after: Trade;
}

const keptTable = table<Trade>("kept", {
  id: ["uuid", (trade) => trade.id],
  version: ["int", (trade) => String(trade.version)],
  trade: ["document", (trade) => JSON.stringify(trade)],
});

const revisedTable = table<Trade>("revised", {
  id: ["uuid", (trade) => trade.id],
  version: ["int", (trade) => String(trade.version)],
  status: ["trade_status", (trade) => trade.status],
  quantity: ["numeric", (trade) => trade.quantity],
  price: ["numeric", (trade) => trade.price],
  notional: ["numeric", (trade) => trade.notional],
  allocations: ["document", (trade) => JSON.stringify(trade.allocations)],
  updated_at: ["timestamptz", (trade) => trade.updatedAt],
  change_reason: ["text", (trade) => trade.changeReason],
  settlement_id: ["uuid", (trade) => trade.settlementId ?? null],
});

/** The writes that put new versions in place and keep those before. */
export function supersede(revisions: Revision[]): Sql[] {
  return [
    sql`insert into trade_versions (trade_id, version, trade)
      select id, version, trade::json from ${keptTable(revisions.map(({ before }) => before))}`,
    sql`update trades set version = revised.version, status = revised.status, quantity = revised.quantity,
        price = revised.price, notional = revised.notional, allocations = revised.allocations::json,
        updated_at = revised.updated_at, change_reason = revised.change_reason, settlement_id = revised.settlement_id
      from ${revisedTable(revisions.map(({ after }) => after))} where trades.id = revised.id`,
  ];
}

export function findTrades(db: Queryable, ids: string[]): Promise<Trade[]> {
  return db.query(sql`select ${COLUMNS} from trades where id = any(${array("uuid", ids)})`);
}

const TRADES: Lockable = { name: "trades", key: "id", keyType: "uuid", noun: "trade" };

export async function lockTrade(tx: Transaction, id: string): Promise<Trade | undefined> {
  return (await tx.run(lockRows<Trade>(TRADES, [id], COLUMNS)))[0];
}

/** Those of the ids that are this counterparty's, in this currency. */
export const lockTrades = (tx: Transaction, ids: string[], counterpartyId: string, currency: string) =>
  tx.run(lockRows<Trade>(TRADES, ids, COLUMNS, sql`counterparty_id = ${counterpartyId} and currency = ${currency}`));

/** The versions of a trade from the first up to the one given. */
export async function listVersions(db: Queryable, trade: Trade, { after = 0, limit }: PageQuery<number>) {
  const earlier = await db.query<{ trade: Trade }>(sql`
    select trade from trade_versions where trade_id = ${trade.id} and version > ${after} and version < ${trade.version}
    order by version limit ${limit + 1}`);
  // Only the last version can have a settlement, and some were kept before trades had the field.
  return [
    ...earlier.map((row): Trade => ({ ...row.trade, settlementId: null })),
    ...(trade.version > after ? [trade] : []),
  ];
}

export interface TradeFilter extends PageQuery {
  counterpartyId?: string;
  quoteId?: string;
  instrument?: string;
  currency?: string;
  status?: Trade["status"];
  counterpartyReference?: string;
  deskReference?: string;
  settlementId?: string;
  from?: Instant;
  to?: Instant;
  updatedFrom?: Instant;
}

export function listTrades(db: Queryable, filter: TradeFilter): Promise<Trade[]> {
  const { after, from, to, updatedFrom, deskReference, limit } = filter;
  const { matches, lead, direction, beyond } = indexed(
    {
      settlement_id: filter.settlementId,
      counterparty_reference: filter.counterpartyReference,
      status: filter.status,
      counterparty_id: filter.counterpartyId,
      instrument: filter.instrument,
    },
    filter.order,
  );
  // It is the reference of the quote, which has an index already.
  const byQuote =
    deskReference !== undefined && sql`quote_id in (select id from quotes where reference = ${deskReference})`;
  const matching = (...more: Sql[]) => sql`
    select ${COLUMNS} from trades
    ${where(
      ...matches,
      equals("quote_id", filter.quoteId),
      equals("currency", filter.currency),
      byQuote,
      after && sql`id ${beyond} ${after}`,
      from && sql`id >= ${firstIdAt(from)}`,
      to && sql`id < ${firstIdAt(to)}`,
      ...more,
    )}
    order by ${lead} id ${direction} limit ${limit + 1}`;
  if (!updatedFrom) return db.query(matching());

  // Older trades that have changed since, and all newer ones. Each half has an index, and booking pays for neither.
  const since = firstIdAt(updatedFrom);
  return db.query(sql`
    (${matching(sql`id < ${since} and version > 1 and updated_at >= ${updatedFrom}`)})
    union all (${matching(sql`id >= ${since}`)})
    order by id ${direction} limit ${limit + 1}`);
}
