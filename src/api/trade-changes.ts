import { z } from "@hono/zod-openapi";
import { TradeSchema, TradeSummarySchema } from "../books/trades/trade.ts";
import {
  affirmTrade,
  allocateTrade,
  amendTrade,
  bookTrade,
  cancelTrade,
  disputeTrade,
  settleTrade,
} from "../commands/trades.ts";
import type { Api } from "./http/api.ts";

const common = {
  tag: "Trades",
  method: "post",
  answers: { 200: TradeSchema },
} as const;

export function tradeChangeRoutes(api: Api): void {
  api.command(bookTrade, {
    ...common,
    summary: "Book a trade, or a correction, on the desk's word",
    description: "It is checked as a match is, and is `unconfirmed` until the counterparty answers.",
    path: "/v1/trades",
    answers: { 201: TradeSchema },
    problems: ["wrong_state", "halted", "out_of_bounds", "credit_limit", "position_limit"],
  });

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
    description: "It frees credit. A disputed trade is refused. Settling it again is no error.",
    path: "/v1/trades/{id}/settle",
    problems: ["wrong_state", "version_conflict"],
  });

  const answers = { 200: z.union([TradeSchema, TradeSummarySchema]) };

  api.command(affirmTrade, {
    ...common,
    summary: "Agree to what the desk booked or changed",
    description: "It adds no version. Affirming an agreed trade is no error. A link to a quote gets the summary.",
    path: "/v1/trades/{id}/affirm",
    answers,
    problems: ["version_conflict"],
  });

  api.command(disputeTrade, {
    ...common,
    summary: "Object to what the desk booked or changed",
    description: "It adds no version, and stops the trade from being settled. An agreed trade cannot be disputed.",
    path: "/v1/trades/{id}/dispute",
    answers,
    problems: ["wrong_state", "version_conflict"],
  });
}
