import { TradeSchema } from "../books/trades/trade.ts";
import { allocateTrade, amendTrade, cancelTrade, settleTrade } from "../commands/trades.ts";
import type { Api } from "./http/api.ts";

const common = {
  tag: "Trades",
  method: "post",
  answers: { 200: TradeSchema },
} as const;

export function tradeChangeRoutes(api: Api): void {
  api.command(amendTrade, {
    ...common,
    summary: "Amend a trade",
    description: "Limits are checked again. A new quantity for an allocated trade needs new `allocations`.",
    path: "/v1/trades/{id}/amend",
    problems: ["wrong_state", "version_conflict", "out_of_bounds", "credit_limit", "position_limit"],
  });

  api.command(allocateTrade, {
    ...common,
    summary: "Split a trade over accounts",
    description: "It replaces any earlier split, and must sum to the quantity.",
    path: "/v1/trades/{id}/allocate",
    problems: ["wrong_state", "version_conflict"],
  });

  api.command(cancelTrade, {
    ...common,
    summary: "Cancel a trade",
    description: "It frees credit and position. Cancelling it again is no error.",
    path: "/v1/trades/{id}/cancel",
    problems: ["wrong_state", "version_conflict"],
  });

  api.command(settleTrade, {
    ...common,
    summary: "Settle a trade",
    description: "It frees credit. Settling it again is no error.",
    path: "/v1/trades/{id}/settle",
    problems: ["wrong_state", "version_conflict"],
  });
}
