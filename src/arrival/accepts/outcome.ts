import { z } from "@hono/zod-openapi";
import { TradeSchema } from "../../books/trades/trade.ts";
import * as shape from "../../platform/schema/shapes.ts";

export const REASONS = [
  "expired",
  "timed_out",
  "cancelled",
  "replaced",
  "declined",
  "group_taken",
  "terms_mismatch",
  "counterparty_suspended",
  "fill_limit",
  "credit_limit",
  "position_limit",
] as const;

export type Reason = (typeof REASONS)[number];

const decided = { reference: z.string().nullable(), receivedAt: shape.time, decidedAt: shape.time };

export const OutcomeSchema = z
  .discriminatedUnion("status", [
    z.object({ quoteId: shape.id, status: z.literal("accepted"), ...decided, trade: TradeSchema }).openapi("Accepted"),
    z
      .object({ quoteId: shape.id, status: z.literal("rejected"), ...decided, reason: z.enum(REASONS) })
      .openapi("Rejected"),
  ])
  .openapi("Outcome", { description: "Final. Every repeat gets these same bytes, with the trade as it was booked." });

export const PendingSchema = z.object({ quoteId: shape.id, status: z.literal("pending") }).openapi("Pending");

export type Outcome = z.output<typeof OutcomeSchema>;

/** An outcome as it is stored and passed around. `body` is the answer, byte for byte. */
export interface Result {
  quoteId: string;
  counterpartyId: string;
  /** Null where a worker found no such quote. That is passed on to those who wait, and is never stored. */
  body: string | null;
}
