import { z } from "@hono/zod-openapi";
import * as shape from "../http/shapes.ts";

export const QUOTE_STATUSES = ["open", "closing", "accepted", "rejected", "cancelled", "replaced", "expired"] as const;

export const QuoteSchema = z
  .object({
    id: shape.id,
    status: z.enum(QUOTE_STATUSES).openapi({
      description: "`closing`: past `expiresAt`, but an accept that came in time may still be in the queue.",
    }),
    ...shape.terms,
    notional: shape.decimal("1082.5"),
    unit: z.string().nullable(),
    reference: z.string().nullable(),
    description: z.string().nullable(),
    graceSeconds: z.int().openapi({ example: 60 }),
    createdAt: shape.time,
    expiresAt: shape.time.openapi({ description: "An accept must arrive before this." }),
    finalAt: shape.time.openapi({ description: "And be decided before this." }),
    tradeId: shape.id.nullable(),
    replacedBy: shape.id.nullable(),
    token: z.string().optional().openapi({ description: "What an accept sends. Not shown to ops, or in a 409." }),
  })
  .openapi("Quote");

/** A quote as it is stored and passed around: with no token. */
export type Quote = Omit<z.output<typeof QuoteSchema>, "token">;

/** Whether it can still be accepted, cancelled or replaced. Every other status is final. */
export const isLive = ({ status }: Pick<Quote, "status">) => status === "open" || status === "closing";
