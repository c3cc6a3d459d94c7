import { z } from "@hono/zod-openapi";
import Big from "big.js";
import * as shape from "../../platform/schema/shapes.ts";
import type { Delta } from "../limits/ledger.ts";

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
  })
  .openapi("Trade");

export type Trade = z.output<typeof TradeSchema>;

/** What the holder of an accept link may know of its trade: the present terms and status. */
export const TradeSummarySchema = z
  .object(TradeSchema.shape)
  .omit({ allocations: true, deskReference: true, counterpartyReference: true, metadata: true, changeReason: true })
  .openapi("TradeSummary");

const ZERO = Big(0);

/** What a trade counts for against the limits. A settled one uses no credit, and a cancelled one nothing at all. */
export function footprint(trade: Trade): Delta {
  const { counterpartyId, currency, instrument, status, side, quantity } = trade;
  return {
    counterpartyId,
    currency,
    instrument,
    exposure: status === "booked" ? Big(trade.notional) : ZERO,
    position: status === "cancelled" ? ZERO : Big(side === "sell" ? quantity : `-${quantity}`),
  };
}
