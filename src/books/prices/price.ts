import { z } from "@hono/zod-openapi";
import type { Refusal } from "../../platform/refusal.ts";
import * as field from "../../platform/schema/fields.ts";
import * as shape from "../../platform/schema/shapes.ts";
import { NewQuoteRequest, type Quote, QuoteSchema } from "../quotes/quote.ts";
import type { Deal } from "../quotes/scope.ts";

// A price is what the desk offers one counterparty in one instrument: a bid, an offer, or both. The desk sets it by
// name with a tick, which withdraws the price's quotes and issues new ones in one step.

/** No counterparty's id has a space, so no two prices have one name. */
export const nameOfPrice = ({ counterpartyId, instrument }: Deal) => `${counterpartyId} ${instrument}`;

export function priceNamed(name: string): Deal {
  const space = name.indexOf(" ");
  return { counterpartyId: name.slice(0, space), instrument: name.slice(space + 1) };
}

/** How far a tick's `asOf` may be ahead of the server's clock. */
export const MAX_AHEAD_MS = 2000;

const side = (description: string) => z.union([QuoteSchema, z.null()]).openapi({ description });

export const PriceSchema = z
  .object({
    counterpartyId: shape.counterpartyId,
    instrument: shape.terms.instrument,
    asOf: shape.time.openapi({ description: "Of its latest tick." }),
    bid: side("The desk buys: the quote with the side `sell`."),
    offer: side("The desk sells: the quote with the side `buy`."),
  })
  .openapi("Price");

export interface Price extends Deal {
  asOf: string | null;
  bid: Quote | null;
  offer: Quote | null;
}

export type TickError = ReturnType<Refusal["toJSON"]>;

/** What a tick did to one price. */
export type TickResult = Price & { acceptedFirst: boolean } & (
    | { status: "set" | "superseded" }
    | ({ status: "error" } & TickError)
  );

const {
  counterpartyId,
  instrument,
  price,
  quantity,
  minQuantity,
  reserve,
  unit,
  reference,
  description,
  graceSeconds,
} = NewQuoteRequest.shape;

const NewSide = field.optional(field.object({ price, quantity, minQuantity }));

export const NewPrice = field
  .object({
    counterpartyId,
    instrument,
    currency: field.optional(field.currency).openapi({ description: "Required with a bid or an offer." }),
    bid: NewSide,
    offer: NewSide,
    reserve,
    unit,
    reference,
    description,
    graceSeconds,
  })
  .refine(({ currency, bid, offer }) => currency || !(bid ?? offer), { path: ["currency"], message: "is required" })
  .openapi("NewPrice", {
    description: "With no side, it pulls the price.",
    example: {
      counterpartyId: "acme",
      instrument: "EUR/USD",
      currency: "USD",
      bid: { price: "1.0823", quantity: "1000" },
      offer: { price: "1.0825", quantity: "1000" },
    },
  });

export type NewPrice = z.output<typeof NewPrice>;
