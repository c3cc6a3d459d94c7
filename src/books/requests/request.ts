import { z } from "@hono/zod-openapi";
import { invalid, Refusal } from "../../platform/refusal.ts";
import * as field from "../../platform/schema/fields.ts";
import { lifetime } from "../../platform/schema/lifetime.ts";
import type { Terms } from "../../platform/schema/shapes.ts";
import * as shape from "../../platform/schema/shapes.ts";
import type { Instant } from "../../platform/time.ts";
import { QuoteSchema } from "../quotes/quote.ts";

// A counterparty's request for a quote. The quotes that answer it are a group, so it makes at most one trade.

export const REQUEST_STATUSES = ["open", "quoted", "traded", "declined", "cancelled", "expired"] as const;

export const QuoteRequestSchema = z
  .object({
    id: shape.id,
    status: z
      .enum(REQUEST_STATUSES)
      .openapi({ description: "`quoted` while it has a live quote, and then `open` again." }),
    counterpartyId: shape.counterpartyId,
    instrument: shape.terms.instrument,
    side: shape.terms.side.nullable().openapi({ description: "The counterparty's side. Null asks for both." }),
    quantity: shape.terms.quantity,
    currency: shape.terms.currency,
    reference: z.string().nullable(),
    createdAt: shape.time,
    expiresAt: shape.time.openapi({ description: "It expires then, or once no quote of it is live." }),
    tradeId: shape.id.nullable(),
    reason: z.string().nullable().openapi({ description: "Why it was declined or cancelled." }),
    quotes: z.array(QuoteSchema).openapi({ description: "Its live quotes." }),
  })
  .openapi("QuoteRequest");

export type QuoteRequest = z.output<typeof QuoteRequestSchema>;
export type StoredRequest = Omit<QuoteRequest, "quotes">;

export const NewRequestBody = field
  .object({
    instrument: field.instrument,
    side: field.optional(field.side).openapi({ description: "Your side. Leave it out to ask for both." }),
    quantity: field.quantity,
    currency: field.currency,
    ...lifetime,
    reference: field.optional(field.reference),
  })
  .openapi("NewQuoteRequest", { example: { instrument: "EUR/USD", quantity: "1000", currency: "USD" } });

/** A locked request whose time is up has expired, although the expiry loop may not have come by yet. */
export const asOf = (request: StoredRequest, now: Instant): StoredRequest =>
  request.status === "open" && now >= request.expiresAt ? { ...request, status: "expired" } : request;

export function refuseIfEnded(request: StoredRequest): void {
  if (request.status === "open" || request.status === "quoted") return;
  throw new Refusal("wrong_state", `The request is ${request.status}.`, { request: { ...request, quotes: [] } });
}

/** A quote may offer another quantity than was asked for, but nothing else. */
export function refuseUnlessAnswers(request: StoredRequest | undefined, quote: Terms, path: string): void {
  if (!request) throw invalid({ path: `${path}requestId`, message: "names no request" });
  for (const name of ["counterpartyId", "instrument", "currency", "side"] as const) {
    if (quote[name] === (request[name] ?? quote[name])) continue;
    throw invalid({ path: `${path}${name}`, message: `must be ${request[name]}, as in the request` });
  }
}
