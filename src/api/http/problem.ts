import { z } from "@hono/zod-openapi";
import type { Refusal, RefusalCode } from "../../platform/refusal.ts";
import { decimal, named } from "../../platform/schema/shapes.ts";

/** The status and title of each refusal. */
export const PROBLEMS: Record<RefusalCode, [status: number, title: string]> = {
  invalid_request: [400, "The request is not valid"],
  idempotency_key_required: [400, "An Idempotency-Key is required"],
  unauthorized: [401, "No valid credential"],
  forbidden: [403, "Not allowed for this credential"],
  not_found: [404, "Not found"],
  unknown_token: [404, "Unknown token"],
  not_received: [404, "No accept was received"],
  not_acceptable: [406, "It cannot be had in a format that you accept"],
  wrong_state: [409, "Not possible in the present state"],
  version_conflict: [409, "It has changed since you read it"],
  halted: [409, "Trading is halted"],
  expired: [409, "Its expiry has passed"],
  credit_limit: [409, "Over the credit limit"],
  position_limit: [409, "Over the position limit"],
  out_of_bounds: [409, "Outside the instrument's bounds"],
  crossed: [409, "The bid is above the offer"],
  quota_exceeded: [409, "You have as many of these as you may"],
  pruned: [410, "It was done, and its quote has been pruned"],
  too_large: [413, "The body is too large"],
  unsupported_encoding: [415, "The body is compressed"],
  idempotency_key_reused: [422, "The Idempotency-Key was used for something else"],
  backlog_full: [429, "Too many undecided accepts"],
  too_many_requests: [429, "Too many calls at once"],
  internal: [500, "Internal error"],
  unavailable: [503, "Not known: send it again"],
};

/** A refusal as RFC 9457 describes one. */
export function problemOf(refusal: ReturnType<Refusal["toJSON"]>) {
  const [status, title] = PROBLEMS[refusal.code];
  return { type: `urn:firmquote:problem:${refusal.code}`, title, status, ...refusal };
}

export const ProblemSchema = z
  .looseObject({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    code: z.enum(Object.keys(PROBLEMS)),
    detail: z.string(),
    errors: z.array(z.object({ path: z.string(), message: z.string() })).optional(),
    missing: z.literal("route").optional().openapi({ description: "In a 404 whose path is no route of this API." }),
    recorded: z
      .literal(true)
      .optional()
      .openapi({ description: "In a 503 to a withdrawal that will still take effect." }),
    quote: named("Quote").optional(),
    trade: z.union([named("Trade"), named("TradeSummary")]).optional(),
    order: named("Order").optional(),
    request: named("QuoteRequest").optional(),
    counterparty: z.union([named("Counterparty"), named("StoredCounterparty")]).optional(),
    instrument: named("Instrument").optional(),
    trades: z
      .array(z.object({ id: z.uuid(), version: z.int(), status: z.string(), agreement: z.string().optional() }))
      .optional()
      .openapi({ description: "In a 409 to a settlement: the trades that stopped it, as they are now." }),
    usage: z
      .object({ limit: decimal("1000"), used: decimal("900"), change: decimal("200") })
      .optional()
      .openapi({
        description:
          "In a 409 for a limit, which only the desk gets. `used` counts what is reserved. A short position is below zero.",
      }),
  })
  .openapi("Problem", {
    description:
      "An error (RFC 9457). A 409 also holds the present state of the `quote`, `trade`, `order`, `request`, `counterparty` or `instrument`.",
  });
