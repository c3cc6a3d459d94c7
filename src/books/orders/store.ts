import type { Lockable } from "../../platform/postgres/lock.ts";
import { lockRows } from "../../platform/postgres/lock.ts";
import { array, empty, indexed, jsonOrNull, type Sql, sql, where } from "../../platform/postgres/sql.ts";
import { allRows, type Queryable } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import { findTrades } from "../trades/store.ts";
import type { Order } from "./order.ts";

const COLUMNS = sql`
  id, status, counterparty_id as "counterpartyId", instrument, side, quantity, price, currency, reference, metadata,
  created_at as "createdAt", expires_at as "expiresAt"`;

export function insertOrder(order: Order): Sql {
  return sql`
    insert into orders
      (id, counterparty_id, instrument, side, quantity, price, currency, reference, metadata, created_at, expires_at)
    values (${order.id}, ${order.counterpartyId}, ${order.instrument}, ${order.side}, ${order.quantity}, ${order.price},
      ${order.currency}, ${order.reference}, ${jsonOrNull(order.metadata)}, ${order.createdAt}, ${order.expiresAt})`;
}

/** The write that gives locked orders their final status. */
export const endOrders = (ids: string[], status: Order["status"], tradeId: string | null = null) =>
  sql`update orders set status = ${status}, trade_id = ${tradeId} where id = any(${array("uuid", ids)})`;

export async function findOrder(db: Queryable, id: string): Promise<Order | undefined> {
  return (await select(db, sql`where id = ${id}`))[0];
}

const ORDERS: Lockable = { name: "orders", key: "id", keyType: "uuid", noun: "order" };

/** With an owner, only if it is its own: it must not be able to hold up another's. */
export async function lockOrder(tx: Transaction, id: string, owner: string | null = null): Promise<Order | undefined> {
  const lock = lockRows(ORDERS, [id], empty, sql`counterparty_id = coalesce(${owner}, counterparty_id)`);
  const [locked, order] = await Promise.all([tx.run(lock), findOrder(tx, id)]);
  return locked.length > 0 ? order : undefined;
}

/** Some pending orders that expire by the given time. It skips those that others have locked. */
export const lockPendingOrders = (expiringBy: Sql, limit: number) =>
  allRows<Order>(sql`
    select ${COLUMNS}, null as trade from orders where status = 'pending' and expires_at <= ${expiringBy}
    order by expires_at limit ${limit} for no key update skip locked`);

export interface OrderFilter extends PageQuery {
  status?: Order["status"];
  counterpartyId?: string;
}

export function listOrders(
  db: Queryable,
  { counterpartyId, status, after, limit, order }: OrderFilter,
): Promise<Order[]> {
  const { matches, lead, direction, beyond } = indexed({ counterparty_id: counterpartyId, status }, order);
  const filter = where(...matches, after && sql`id ${beyond} ${after}`);
  return select(db, sql`${filter} order by ${lead} id ${direction} limit ${limit + 1}`);
}

async function select(db: Queryable, clauses: Sql): Promise<Order[]> {
  const rows = await db.query<Omit<Order, "trade"> & { tradeId: string | null }>(
    sql`select ${COLUMNS}, trade_id as "tradeId" from orders ${clauses}`,
  );
  const tradeIds = rows.flatMap((row) => row.tradeId ?? []);
  const trades = tradeIds.length > 0 ? await findTrades(db, tradeIds) : [];
  const byOrder = new Map(trades.map((trade) => [trade.orderId, trade]));
  return rows.map(({ tradeId: _, ...order }) => ({ ...order, trade: byOrder.get(order.id) ?? null }));
}
