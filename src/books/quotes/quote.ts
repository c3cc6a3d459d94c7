import { z } from "@hono/zod-openapi";
import * as field from "../../platform/schema/fields.ts";
import { lifetime } from "../../platform/schema/lifetime.ts";
import * as shape from "../../platform/schema/shapes.ts";

// A quote's fields: as they are shown, and as the desk sends them.

export const QUOTE_STATUSES = [
  "open",
  "closing",
  "accepted",
  "rejected",
  "cancelled",
  "replaced",
  "declined",
  "expired",
] as const;

export const QuoteSchema = z
  .object({
    id: shape.id,
    status: z.enum(QUOTE_STATUSES).openapi({
      description: "`closing`: expired or withdrawn, but an accept that came before that may still be in the queue.",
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
    groupId: shape.id.nullable().openapi({ description: "Of the quotes that share it, at most one trades." }),
    requestId: shape.id.nullable().openapi({ description: "The request that it answers." }),
    minQuantity: shape
      .decimal("100")
      .nullable()
      .openapi({ description: "The least that an accept may take. Null: all." }),
    reserve: z.boolean().openapi({ description: "Whether it holds its credit and position while it is live." }),
    declineReason: z.string().nullable(),
    quantityStep: shape.decimal("1").nullable().openapi({ description: "A part must be a multiple of this." }),
    asOf: shape.time.nullable().openapi({ description: "Of the tick that issued it, if it is a side of a price." }),
    token: z.string().optional().openapi({ description: "What an accept sends. Not shown to ops, or in a 409." }),
  })
  .openapi("Quote");

/** A quote as it is stored and passed around: with no token. */
export type Quote = Omit<z.output<typeof QuoteSchema>, "token">;

/** Whether it can still be accepted, cancelled or replaced. Every other status is final. */
export const isLive = ({ status }: Pick<Quote, "status">) => status === "open" || status === "closing";

export const asIssued = (quote: Quote): Quote => ({
  ...quote,
  status: "open",
  tradeId: null,
  replacedBy: null,
  declineReason: null,
});

export const QUOTE_FIELDS = Object.keys(QuoteSchema.shape).filter((name) => name !== "token") as (keyof Quote)[];

/** Only a quote's own fields, in the order in which every answer has them. */
export const asQuote = (fields: Quote) => Object.fromEntries(QUOTE_FIELDS.map((name) => [name, fields[name]])) as Quote;

const DEFAULT_GRACE_SECONDS = 60;

const { terms } = field;

const graceSeconds = field.wholeNumber(1, 86_400).openapi({
  description: `How long after its expiry an accept that came in time may still be decided. Default ${DEFAULT_GRACE_SECONDS}.`,
});
const unit = field.text().openapi({ description: "What the quantity counts, for the accept page.", example: "EUR" });
const description = field.text().openapi({ example: "Spot, value in two days" });

const minQuantity = field.quantity.openapi({
  description: "With it, an accept may take from this much up to `quantity`. The rest lapses.",
  example: "100",
});
const reserve = z.boolean().openapi({
  description:
    "Takes its credit and position now, or is refused. Neither limit can then reject its accept. Default false.",
});

export const NewQuoteRequest = field
  .object({
    ...terms,
    ...lifetime,
    graceSeconds: field.defaulted(graceSeconds, DEFAULT_GRACE_SECONDS),
    unit: field.optional(unit),
    reference: field.optional(field.reference),
    description: field.optional(description),
    minQuantity: field.optional(minQuantity),
    reserve: field.defaulted(reserve, false),
    requestId: field.optional(field.uuid).openapi({ description: "The request that it answers." }),
  })
  .openapi("NewQuote", {
    example: {
      counterpartyId: "acme",
      instrument: "EUR/USD",
      side: "buy",
      quantity: "1000",
      price: "1.0825",
      currency: "USD",
      ttlSeconds: 30,
    },
  });

const replacement = {
  counterpartyId: field.changeable(terms.counterpartyId),
  instrument: field.changeable(terms.instrument),
  side: field.changeable(terms.side),
  quantity: field.changeable(terms.quantity),
  price: field.changeable(terms.price),
  currency: field.changeable(terms.currency),
  ...lifetime,
  graceSeconds: field.changeable(graceSeconds),
  minQuantity: field.changeable(minQuantity),
  reserve: field.changeable(reserve),
  requestId: field.changeable(field.uuid).openapi({ description: "It cannot change." }),
  // Null clears these.
  unit: unit.nullish(),
  reference: field.reference.nullish(),
  description: description.nullish(),
};

export const ReplacementRequest = field.object(replacement).openapi({ example: { price: "1.083", ttlSeconds: 30 } });

export const ReplacementItem = field
  .object({ id: field.uuid, ...replacement })
  .openapi("Replacement", { example: { id: "01b9a3c4-7e10-7000-8000-5d2f6a1c9e04", price: "1.083", ttlSeconds: 30 } });

export type NewQuote = z.output<typeof NewQuoteRequest>;
export type Replacement = z.output<typeof ReplacementRequest>;
