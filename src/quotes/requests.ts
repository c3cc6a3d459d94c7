import { z } from "@hono/zod-openapi";
import * as field from "../http/fields.ts";
import { lifetime } from "../http/lifetime.ts";

const DEFAULT_GRACE_SECONDS = 60;

const terms = {
  counterpartyId: field.counterpartyId,
  instrument: field.instrument,
  side: field.side,
  quantity: field.quantity,
  price: field.decimal,
  currency: field.currency,
};

const graceSeconds = field.wholeNumber(1, 86_400).openapi({
  description: `How long after its expiry an accept that came in time may still be decided. Default ${DEFAULT_GRACE_SECONDS}.`,
});
const unit = field.text().openapi({ description: "What the quantity counts, for the accept page.", example: "EUR" });
const description = field.text().openapi({ example: "Spot, value in two days" });

export const NewQuoteRequest = field
  .object({
    ...terms,
    ...lifetime,
    graceSeconds: field.defaulted(graceSeconds, DEFAULT_GRACE_SECONDS),
    unit: field.optional(unit),
    reference: field.optional(field.reference),
    description: field.optional(description),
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

export const ReplacementRequest = field
  .object({
    counterpartyId: field.changeable(terms.counterpartyId),
    instrument: field.changeable(terms.instrument),
    side: field.changeable(terms.side),
    quantity: field.changeable(terms.quantity),
    price: field.changeable(terms.price),
    currency: field.changeable(terms.currency),
    ...lifetime,
    graceSeconds: field.changeable(graceSeconds),
    // Null clears these.
    unit: unit.nullish(),
    reference: field.reference.nullish(),
    description: description.nullish(),
  })
  .openapi({ example: { price: "1.083", ttlSeconds: 30 } });

export const MassCancelRequest = field
  .object({
    counterpartyId: field.changeable(field.counterpartyId),
    instrument: field.changeable(field.instrument),
    all: field.changeable(z.boolean().transform((all) => all || undefined)),
  })
  .refine(
    ({ counterpartyId, instrument, all }) => Boolean(counterpartyId ?? instrument) !== Boolean(all),
    'must have a counterpartyId, an instrument or both, or else be {"all": true}',
  )
  .openapi({ example: { instrument: "EUR/USD" } });
