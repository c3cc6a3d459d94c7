import type { Caller } from "../../access/caller.ts";
import { reaches } from "../../access/reach.ts";
import { sees } from "../../access/visibility.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import { found } from "../../platform/refusal.ts";
import { findTrades } from "./store.ts";
import { type Trade, TradeSummarySchema } from "./trade.ts";

/** Refuses a trade that the caller may not know of as it refuses one that does not exist. */
export async function visibleTrade(db: Queryable, caller: Caller, id: string): Promise<Trade> {
  const [trade] = await findTrades(db, [id]);
  return found(
    trade && sees(caller, trade.counterpartyId) && (await reaches(db, caller, trade.quoteId)) && trade,
    "trade",
  );
}

export const shownTo = (caller: Caller, trade: Trade) =>
  caller.role === "link" ? TradeSummarySchema.parse(trade) : trade;
