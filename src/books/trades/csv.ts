import type { CsvList } from "../../platform/csv.ts";
import { listTrades, type TradeFilter } from "./store.ts";
import { paymentOf, type Trade } from "./trade.ts";

/** Every field of a trade, and `payment`, whose sum over booked trades that are not disputed is the balance. */
export const tradesCsv = (filter: TradeFilter): CsvList<Trade> => ({
  name: "trades",
  columns: `id version status counterpartyId instrument side quantity price currency notional payment bookedAt updatedAt
    settlementId deskReference counterpartyReference quoteId orderId via changeReason allocations metadata
    agreement agreementReason lastAgreed corrects override`.split(/\s+/),
  decimals: ["quantity", "price", "notional", "payment"],
  read: (db, last, limit) => listTrades(db, { ...filter, after: last?.id, limit }),
  // In place: copying each row makes the edge's heap grow further.
  valuesOf: (trade) => Object.assign(trade, { payment: paymentOf(trade) }),
});
