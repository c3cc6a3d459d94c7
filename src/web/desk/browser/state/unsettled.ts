import type { CallOptions, Decimal, Firmquote, TradeFilter } from "../../../../client/index.ts";
import { paymentOf } from "../text/numbers.ts";

/** The most that one settlement takes. */
export const MAX_SETTLED = 10_000;

export interface Unsettled {
  id: string;
  version: number;
  payment: Decimal;
}

/** The oldest of the trades that can be settled: those that are booked, and not disputed. */
export async function readUnsettled(client: Firmquote, filter: TradeFilter, count: number, options: CallOptions) {
  const settleable = { ...filter, status: "booked", agreement: ["agreed", "unconfirmed"] } as const;
  const trades: Unsettled[] = [];
  for await (const trade of client.listTrades({ ...settleable, limit: Math.min(count, 1000) }, options)) {
    if (trades.push({ id: trade.id, version: trade.version, payment: paymentOf(trade) }) === count) break;
  }
  return trades;
}
