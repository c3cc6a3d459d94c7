import type { CsvList } from "../../platform/csv.ts";
import { type Order, OrderSchema } from "./order.ts";
import { listOrders, type OrderFilter } from "./store.ts";

/** Of an order's trade it has only the id: the terms that were booked are in the export of trades. */
export const ordersCsv = (filter: OrderFilter): CsvList<Order> => ({
  name: "orders",
  columns: Object.keys(OrderSchema.shape).map((name) => (name === "trade" ? "tradeId" : name)),
  decimals: ["quantity", "price"],
  read: (db, last, limit) => listOrders(db, { ...filter, after: last?.id, limit }),
  valuesOf: (order) => ({ ...order, tradeId: order.trade?.id }),
});
