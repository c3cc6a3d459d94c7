import { firstIdAt } from "../../platform/ids.ts";
import type { Lockable } from "../../platform/postgres/lock.ts";
import { lockRows } from "../../platform/postgres/lock.ts";
import {
  array,
  type Columns,
  equals,
  indexed,
  insert,
  join,
  jsonOrNull,
  raw,
  type Sql,
  sql,
  table,
  where,
} from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import type { Instant } from "../../platform/time.ts";
import { AGREED, type Trade } from "./trade.ts";

const COLUMNS = sql`
  id, version, status, quote_id as "quoteId", order_id as "orderId", counterparty_id as "counterpartyId", instrument,
  side, quantity, price, currency, notional, allocations, via, desk_reference as "deskReference",
  counterparty_reference as "counterpartyReference", metadata, booked_at as "bookedAt", updated_at as "updatedAt",
  change_reason as "changeReason", settlement_id as "settlementId", agreement,
  agreement_reason as "agreementReason", last_agreed as "lastAgreed", corrects, override`;

const AS_BOOKED: Columns<Trade> = {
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
};

const TIMES = ["booked_at", "updated_at"];

/** For accepts and matches, whose other columns all have their defaults. */
export const insertTrades = insert("trades", TIMES, AS_BOOKED);

export const insertDeskTrades = insert<Trade>("trades", TIMES, {
  ...AS_BOOKED,
  change_reason: ["text", (trade) => trade.changeReason],
  agreement: ["trade_agreement", (trade) => trade.agreement],
  corrects: ["uuid", (trade) => trade.corrects],
  override: ["boolean", (trade) => String(trade.override)],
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
  settlement_id: ["uuid", (trade) => trade.settlementId],
  agreement: ["trade_agreement", (trade) => trade.agreement],
  agreement_reason: ["text", (trade) => trade.agreementReason],
  last_agreed: ["json", (trade) => jsonOrNull(trade.lastAgreed)],
  override: ["boolean", (trade) => String(trade.override)],
});

/** The write that stores all that can change of locked trades. */
export const updateTrades = (trades: Trade[]): Sql => sql`
  update trades set version = revised.version, status = revised.status, quantity = revised.quantity,
    price = revised.price, notional = revised.notional, allocations = revised.allocations::json,
    updated_at = revised.updated_at, change_reason = revised.change_reason, settlement_id = revised.settlement_id,
    agreement = revised.agreement, agreement_reason = revised.agreement_reason, last_agreed = revised.last_agreed,
    override = revised.override
  from ${revisedTable(trades)} where trades.id = revised.id`;

/** The writes that put new versions in place and keep those before. */
export function supersede(revisions: Revision[]): Sql[] {
  return [
    sql`insert into trade_versions (trade_id, version, trade)
      select id, version, trade::json from ${keptTable(revisions.map(({ before }) => before))}`,
    updateTrades(revisions.map(({ after }) => after)),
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
  return [...earlier.map((row) => withLaterFields(row.trade)), ...(trade.version > after ? [trade] : [])];
}

/** A version that an earlier release kept lacks the fields that have been added since. */
function withLaterFields(kept: Trade): Trade {
  const defaults = { settlementId: null, ...AGREED, corrects: null, override: false };
  return { ...kept, ...Object.fromEntries(Object.entries(defaults).filter(([name]) => !(name in kept))) };
}

export async function findVersion(db: Queryable, trade: Trade, version: number): Promise<Trade | undefined> {
  if (version >= trade.version) return version === trade.version ? trade : undefined;
  return (await listVersions(db, trade, { after: version - 1, limit: 0 }))[0];
}

export interface TradeFilter extends PageQuery {
  counterpartyId?: string;
  quoteId?: string;
  instrument?: string;
  currency?: string;
  status?: Trade["status"];
  /** Any of these. */
  agreement?: Trade["agreement"][];
  counterpartyReference?: string;
  deskReference?: string;
  settlementId?: string;
  corrects?: string;
  from?: Instant;
  to?: Instant;
  updatedFrom?: Instant;
}

export function listTrades(db: Queryable, filter: TradeFilter): Promise<Trade[]> {
  const { updatedFrom, agreement: agreements = [undefined], order = "asc", limit } = filter;
  // Older trades that have changed since, and all newer ones. Each half has an index, and booking pays for neither.
  const since = updatedFrom && firstIdAt(updatedFrom);
  const halves = since
    ? [sql`id < ${since} and updated_at > booked_at and updated_at >= ${updatedFrom}`, sql`id >= ${since}`]
    : [undefined];
  // An index is in the order of ids only within one agreement.
  const parts = agreements.flatMap((agreement) => halves.map((half) => sql`(${matching(filter, agreement, half)})`));
  return db.query(
    sql`select * from (${join(parts, " union all ")}) trades order by id ${raw(order)} limit ${limit + 1}`,
  );
}

function matching(filter: TradeFilter, agreement: Trade["agreement"] | undefined, half: Sql | undefined): Sql {
  const { after, from, to, deskReference, limit } = filter;
  const { matches, lead, direction, beyond } = indexed(
    {
      corrects: filter.corrects,
      settlement_id: filter.settlementId,
      counterparty_reference: filter.counterpartyReference,
      // Nearly all trades are agreed, and those have no index by it.
      agreement: agreement === "agreed" ? undefined : agreement,
      status: filter.status,
      counterparty_id: filter.counterpartyId,
      instrument: filter.instrument,
    },
    filter.order,
  );
  // A quote's trade has the reference of that quote, which has an index already.
  const byReference =
    deskReference !== undefined &&
    sql`id in (select trade_id from quotes where reference = ${deskReference}
      union all select id from trades where quote_id is null and desk_reference = ${deskReference})`;
  return sql`
    select ${COLUMNS} from trades
    ${where(
      ...matches,
      agreement === "agreed" && sql`agreement = 'agreed'`,
      equals("quote_id", filter.quoteId),
      equals("currency", filter.currency),
      byReference,
      after && sql`id ${beyond} ${after}`,
      from && sql`id >= ${firstIdAt(from)}`,
      to && sql`id < ${firstIdAt(to)}`,
      half,
    )}
    order by ${lead} id ${direction} limit ${limit + 1}`;
}
