import type { Caller } from "../../access/caller.ts";
import { isLegacy } from "../../access/link-secret.ts";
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

/** A link from an earlier release was handed out when no link could read why a trade had changed. */
export function shownTo(caller: Caller, trade: Trade) {
  if (caller.role !== "link") return trade;
  return TradeSummarySchema.parse(isLegacy(caller) ? { ...trade, changeReason: null } : trade);
}
