import { z } from "@hono/zod-openapi";
import Big from "big.js";
import type { Decimal } from "../../platform/decimal.ts";
import { Refusal } from "../../platform/refusal.ts";
import * as shape from "../../platform/schema/shapes.ts";
import type { Delta } from "../limits/ledger.ts";
import { footprintOf } from "../limits/ledger.ts";

export const TRADE_STATUSES = ["booked", "cancelled", "settled"] as const;

export const AGREEMENTS = ["agreed", "unconfirmed", "disputed"] as const;

/** For a field that release 0.2.0 did not have. */
const added = (description: string) => ({
  description: `${description} Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.`,
});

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
    via: z.enum(["api", "relay", "link", "order", "desk"]),
    deskReference: z.string().nullable(),
    counterpartyReference: z.string().nullable(),
    metadata: shape.metadata.nullable(),
    bookedAt: shape.time,
    updatedAt: shape.time,
    changeReason: z.string().nullable(),
    settlementId: shape.id.nullable().optional().openapi({
      description: "The settlement that settled it. Outcomes and events from before there were settlements lack it.",
    }),
    agreement: z
      .enum(AGREEMENTS)
      .optional()
      .openapi(
        added("`unconfirmed`: the desk booked, amended or cancelled it, and the counterparty has not answered."),
      ),
    agreementReason: z
      .string()
      .nullable()
      .optional()
      .openapi(added("What the counterparty said when it affirmed or disputed these terms.")),
    lastAgreed: z
      .object({ quantity: shape.terms.quantity, price: shape.terms.price })
      .nullable()
      .optional()
      .openapi(added("The terms that were last agreed. Null while it is agreed, and if it never was.")),
    corrects: shape.id.nullable().optional().openapi(added("The trade that the desk booked this one to correct.")),
    override: z.boolean().optional().openapi(added("Whether this version went past a limit, a halt or a suspension.")),
  })
  .openapi("Trade");

export type Trade = Required<z.output<typeof TradeSchema>>;

export const TradeVersionSchema = z
  .object({
    ...TradeSchema.shape,
    changedAt: shape.time.openapi({
      description: "When this version was made. An affirm or a dispute moves `updatedAt`.",
    }),
    actor: z.string().nullable().optional().openapi({ description: "For the desk and ops: who made this version." }),
  })
  .openapi("TradeVersion");

/** What the holder of a link to a quote may know of its trade: the terms, the status, and why they changed. */
export const TradeSummarySchema = z
  .object(TradeSchema.shape)
  .omit({
    allocations: true,
    deskReference: true,
    counterpartyReference: true,
    metadata: true,
    settlementId: true,
  })
  .openapi("TradeSummary");

export const TradeVersionSummarySchema = z
  .object({ ...TradeSummarySchema.shape, changedAt: TradeVersionSchema.shape.changedAt })
  .openapi("TradeVersionSummary");

export type Agreement = Pick<Trade, "agreement" | "agreementReason" | "lastAgreed">;

export const AGREED: Agreement = { agreement: "agreed", agreementReason: null, lastAgreed: null };

export function requireVersion(trade: Trade, version = trade.version): void {
  if (version === trade.version) return;
  throw new Refusal("version_conflict", `The trade is at version ${trade.version}, not ${version}.`, { trade });
}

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
