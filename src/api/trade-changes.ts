import { allocateTrade, amendTrade, closeTrade } from "../books/trades/change.ts";
import { TradeSchema } from "../books/trades/trade.ts";
import {
  changeable,
  decimal,
  filledText,
  list,
  object,
  optional,
  quantity,
  uuid,
  wholeNumber,
} from "../platform/schema/fields.ts";
import type { Api } from "./http/api.ts";

export const version = wholeNumber(1, 2 ** 31 - 1).openapi({
  description: "The version that you last saw.",
  example: 1,
});
const ifAtVersion = changeable(version).openapi({ description: "If given, it must be the present version." });
const reason = filledText().openapi({ example: "Agreed by phone" });
const allocations = list(object({ account: filledText().openapi({ example: "fund-a" }), quantity }), 1000);

const common = {
  tag: "Trades",
  method: "post",
  roles: ["desk"],
  scopes: { desk: "trades" },
  params: object({ id: uuid }),
  answers: { 200: TradeSchema },
} as const;

export function tradeChangeRoutes(api: Api): void {
  api.change(
    {
      ...common,
      name: "amendTrade",
      summary: "Amend a trade",
      description: "Limits are checked again. A new quantity for an allocated trade needs new `allocations`.",
      path: "/v1/trades/{id}/amend",
      idempotencyKey: "required",
      body: object({
        version,
        quantity: optional(quantity),
        price: optional(decimal),
        allocations: optional(allocations),
        reason,
      })
        .refine((body) => body.quantity ?? body.price ?? body.allocations, "must have a quantity, price or allocations")
        .openapi({ example: { version: 1, price: "1.083", reason: "Agreed by phone" } }),
      problems: ["wrong_state", "version_conflict", "out_of_bounds", "credit_limit", "position_limit"],
    },
    { apply: (tx, { params, body, caller }) => amendTrade(tx, params.id, body, caller.credentialId) },
  );

  api.change(
    {
      ...common,
      name: "allocateTrade",
      summary: "Split a trade over accounts",
      description: "It replaces any earlier split, and must sum to the quantity.",
      path: "/v1/trades/{id}/allocate",
      idempotencyKey: "required",
      body: object({ version, allocations }),
      problems: ["wrong_state", "version_conflict"],
    },
    { apply: (tx, { params, body, caller }) => allocateTrade(tx, params.id, body, caller.credentialId) },
  );

  api.change(
    {
      ...common,
      name: "cancelTrade",
      summary: "Cancel a trade",
      description: "It frees credit and position. Cancelling it again is no error.",
      path: "/v1/trades/{id}/cancel",
      idempotencyKey: "honoured",
      body: object({ reason, version: ifAtVersion }),
      problems: ["wrong_state", "version_conflict"],
    },
    {
      apply: (tx, { params, body, caller }) => closeTrade(tx, params.id, "cancelled", body, caller.credentialId),
    },
  );

  api.change(
    {
      ...common,
      name: "settleTrade",
      summary: "Settle a trade",
      description: "It frees credit. Settling it again is no error.",
      path: "/v1/trades/{id}/settle",
      idempotencyKey: "honoured",
      body: object({ version: ifAtVersion }),
      problems: ["wrong_state", "version_conflict"],
    },
    { apply: (tx, { params, body, caller }) => closeTrade(tx, params.id, "settled", body, caller.credentialId) },
  );
}
