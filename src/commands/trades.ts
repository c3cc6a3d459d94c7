import { CHANGING_TRADES } from "../access/caller.ts";
import { settle } from "../books/settlements/settle.ts";
import * as trades from "../books/trades/change.ts";
import {
  changeable,
  counterpartyId,
  currency,
  decimal,
  filledText,
  list,
  object,
  optional,
  quantity,
  reference,
  uuid,
  wholeNumber,
} from "../platform/schema/fields.ts";
import { command } from "./command.ts";

const version = wholeNumber(1, 2 ** 31 - 1).openapi({
  description: "The version that you last saw.",
  example: 1,
});
const ifAtVersion = changeable(version).openapi({ description: "If given, it must be the present version." });
const reason = filledText().openapi({ example: "Agreed by phone" });
const allocations = list(object({ account: filledText().openapi({ example: "fund-a" }), quantity }), 1000);

const ofTrade = { ...CHANGING_TRADES, params: object({ id: uuid }) } as const;

export const amendTrade = command(
  {
    name: "amendTrade",
    ...ofTrade,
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
  },
  { run: (tx, { params, body, caller }) => trades.amendTrade(tx, params.id, body, caller.credentialId) },
);

export const allocateTrade = command(
  { name: "allocateTrade", ...ofTrade, idempotencyKey: "required", body: object({ version, allocations }) },
  { run: (tx, { params, body, caller }) => trades.allocateTrade(tx, params.id, body, caller.credentialId) },
);

export const cancelTrade = command(
  { name: "cancelTrade", ...ofTrade, idempotencyKey: "honoured", body: object({ reason, version: ifAtVersion }) },
  { run: (tx, { params, body, caller }) => trades.closeTrade(tx, params.id, "cancelled", body, caller.credentialId) },
);

export const settleTrade = command(
  { name: "settleTrade", ...ofTrade, idempotencyKey: "honoured", body: object({ version: ifAtVersion }) },
  { run: (tx, { params, body, caller }) => trades.closeTrade(tx, params.id, "settled", body, caller.credentialId) },
);

const MAX_TRADES = 10_000;

const NewSettlementRequest = object({
  counterpartyId,
  currency,
  trades: list(object({ id: uuid.openapi({ example: "01b9a3c4-7e10-7000-8000-5d2f6a1c9e04" }), version }), MAX_TRADES),
  reference: optional(reference).openapi({ description: "Such as that of the payment. The counterparty sees it." }),
}).openapi("NewSettlement");

export const createSettlement = command(
  { name: "createSettlement", ...CHANGING_TRADES, idempotencyKey: "required", body: NewSettlementRequest },
  { run: (tx, { body, caller }) => settle(tx, body, caller.credentialId) },
);
