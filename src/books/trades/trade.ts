import { z } from "@hono/zod-openapi";
import Big from "big.js";
import type { Decimal } from "../../platform/decimal.ts";
import * as shape from "../../platform/schema/shapes.ts";
import type { Delta } from "../limits/ledger.ts";
import { footprintOf } from "../limits/ledger.ts";

export const TRADE_STATUSES = ["booked", "cancelled", "settled"] as const;

export const TradeSchema = z
  .object({
    id: shape.id,
    version: z.int().openapi({ description: "Starts at 1; each change adds one.", example: 1 }),
    status: z.enum(TRADE_STATUSES),
    quoteId: shape.id.nullable(),
    orderId: shape.id.nullable(),
    ...shape.terms,
    notional: shape.decimal("1082.5"),
    allocations: z.array(z.object({ account: z.string(), quantity: shape.terms.quantity })),
    via: z.enum(["api", "relay", "link", "order"]),
    deskReference: z.string().nullable(),
    counterpartyReference: z.string().nullable(),
    metadata: shape.metadata.nullable(),
    bookedAt: shape.time,
    updatedAt: shape.time,
    changeReason: z.string().nullable(),
    settlementId: shape.id.nullable().optional().openapi({
      description: "The settlement that settled it. Outcomes and events from before there were settlements lack it.",
    }),
  })
  .openapi("Trade");

export type Trade = z.output<typeof TradeSchema>;

export const TradeVersionSchema = z
  .object({
    ...TradeSchema.shape,
    actor: z.string().nullable().optional().openapi({ description: "For the desk and ops: who made this version." }),
  })
  .openapi("TradeVersion");

/** What the holder of an accept link may know of its trade: the present terms and status. */
export const TradeSummarySchema = z
  .object(TradeSchema.shape)
  .omit({
    allocations: true,
    deskReference: true,
    counterpartyReference: true,
    metadata: true,
    changeReason: true,
    settlementId: true,
  })
  .openapi("TradeSummary");

const ZERO = Big(0);

/** What a trade counts for against the limits. A settled one uses no credit, and a cancelled one nothing at all. */
export function footprint(trade: Trade): Delta {
  const delta = footprintOf(trade, trade.notional);
  if (trade.status !== "booked") delta.exposure = ZERO;
  if (trade.status === "cancelled") delta.position = ZERO;
  return delta;
}

/** What the counterparty pays the desk for a trade. It is below zero for a sale, or for a purchase at a negative price. */
export function paymentOf({ side, price, notional }: Trade): Decimal {
  const pays = (side === "buy") !== price.startsWith("-");
  return pays || notional === "0" ? notional : `-${notional}`;
}
