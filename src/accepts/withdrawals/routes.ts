import { z } from "@hono/zod-openapi";
import { HaltSchema } from "../../books/quotes/halts.ts";
import { QuoteSchema, ReplacementRequest } from "../../books/quotes/quote.ts";
import type { Api } from "../../platform/http/api.ts";
import { changeable, counterpartyId, filledText, instrument, object, uuid } from "../../platform/schema/fields.ts";
import type { ArrivalClock } from "../clock.ts";
import type { Withdrawals } from "./withdrawals.ts";

const common = { tag: "Quotes", method: "post", roles: ["desk"] } as const;
const params = object({ id: uuid });

const ARRIVAL =
  "An accept that arrived first wins. A 503 with `recorded: true` means that this will still take effect, as of its arrival.";

const scope = {
  counterpartyId: changeable(counterpartyId),
  instrument: changeable(instrument),
  all: changeable(z.boolean().transform((all) => all || undefined)),
};

const hasOneScope = ({ counterpartyId, instrument, all }: z.output<z.ZodObject<typeof scope>>) =>
  Boolean(counterpartyId ?? instrument) !== Boolean(all);
const ONE_SCOPE = 'must have a counterpartyId, an instrument or both, or else be {"all": true}';

const MassCancelRequest = object(scope)
  .refine(hasOneScope, ONE_SCOPE)
  .openapi("MassCancel", { example: { instrument: "EUR/USD" } });

const HaltRequest = object({ ...scope, reason: filledText() })
  .refine(hasOneScope, ONE_SCOPE)
  .openapi("NewHalt", { example: { instrument: "EUR/USD", reason: "The price feed is down" } });

const TallySchema = z
  .object({
    cancelled: z.int().openapi({ example: 12 }),
    acceptedFirst: z
      .int()
      .openapi({ description: "Live quotes that an undecided accept had reached first.", example: 0 }),
  })
  .openapi("MassCancelled");

export function withdrawalRoutes(
  api: Api,
  { withdrawals, clock }: { withdrawals: Withdrawals; clock: ArrivalClock },
): void {
  api.keyed(
    {
      ...common,
      name: "cancelQuote",
      summary: "Cancel a quote",
      description: `Once this has answered 200, the quote never trades. Cancelling it again is no error. ${ARRIVAL}`,
      path: "/v1/quotes/{id}/cancel",
      idempotencyKey: "honoured",
      params,
      answers: { 200: QuoteSchema },
      problems: ["wrong_state"],
    },
    (request, claim) => withdrawals.submit("cancelQuote", request, claim, clock),
  );

  api.keyed(
    {
      ...common,
      name: "replaceQuote",
      summary: "Replace a quote with a new one",
      description: `The expiry is required; other terms that are left out are kept. The new quote has a new token. ${ARRIVAL} It then only cancels.`,
      path: "/v1/quotes/{id}/replace",
      idempotencyKey: "required",
      params,
      body: ReplacementRequest,
      answers: { 201: QuoteSchema },
      problems: ["wrong_state", "halted"],
    },
    (request, claim) => withdrawals.submit("replaceQuote", request, claim, clock),
  );

  api.keyed(
    {
      ...common,
      name: "cancelQuotes",
      summary: "Cancel all live quotes, or those of a counterparty or an instrument",
      description: `It takes effect at once, and answers when it has ended them all. ${ARRIVAL}`,
      path: "/v1/quotes/cancel",
      idempotencyKey: "required",
      body: MassCancelRequest,
      answers: { 200: TallySchema },
    },
    (request, claim) => withdrawals.submit("cancelQuotes", request, claim, clock),
  );

  api.keyed(
    {
      ...common,
      tag: "Halts",
      name: "startHalt",
      summary: "Halt trading",
      description: `A mass cancel that stays: until it is lifted, nothing in its scope is issued, replaced, ordered or matched. ${ARRIVAL}`,
      path: "/v1/halts",
      idempotencyKey: "required",
      body: HaltRequest,
      answers: { 201: HaltSchema },
    },
    (request, claim) => withdrawals.submit("startHalt", request, claim, clock),
  );
}
