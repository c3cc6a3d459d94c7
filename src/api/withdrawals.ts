import { z } from "@hono/zod-openapi";
import { sees } from "../access/visibility.ts";
import type { ArrivalClock } from "../arrival/clock.ts";
import { HaltSchema } from "../books/quotes/halts.ts";
import { QuoteSchema, ReplacementItem, ReplacementRequest } from "../books/quotes/quote.ts";
import { QuoteRequestSchema } from "../books/requests/request.ts";
import type { Withdrawals } from "../commands/withdrawals/withdrawals.ts";
import { found, orRefusal, Refusal } from "../platform/refusal.ts";
import {
  changeable,
  counterpartyId,
  instrument,
  list,
  object,
  optional,
  text,
  uuid,
} from "../platform/schema/fields.ts";
import { validate } from "../platform/schema/validate.ts";
import type { Api } from "./http/api.ts";
import { itemErrorOf, ProblemSchema } from "./http/problem.ts";

const common = { tag: "Quotes", method: "post", roles: ["desk"], scopes: { desk: "quote" } } as const;
const params = object({ id: uuid });

const ARRIVAL =
  "An accept that arrived first wins. A 503 with `recorded: true` means that this will still take effect, as of its arrival.";

const Reasoned = object({ reason: optional(text()).openapi({ description: "The other side sees it." }) });

/** An item that cannot be read spoils no other. */
const replaceItem = z
  .unknown()
  .transform((item) => {
    const read = orRefusal(() => validate(ReplacementItem, item));
    return read instanceof Refusal ? itemErrorOf(read) : read;
  })
  .openapi({ allOf: [{ $ref: "#/components/schemas/Replacement" }] });

const ReplaceErrorSchema = ProblemSchema.pick({ code: true, detail: true, errors: true, quote: true })
  .extend({ status: z.literal("error") })
  .openapi("ReplaceError");

const scope = {
  counterpartyId: changeable(counterpartyId),
  instrument: changeable(instrument).openapi({
    description: "A known one, or one that an order or a request waits in.",
  }),
  all: changeable(z.boolean().transform((all) => all || undefined)),
};

const hasOneScope = ({ counterpartyId, instrument, all }: z.output<z.ZodObject<typeof scope>>) =>
  Boolean(counterpartyId ?? instrument) !== Boolean(all);
const ONE_SCOPE = 'must have a counterpartyId, an instrument or both, or else be {"all": true}';

const MassCancelRequest = object(scope)
  .refine(hasOneScope, ONE_SCOPE)
  .openapi("MassCancel", { example: { instrument: "EUR/USD" } });

/** A halt is often sent in a hurry, so a blank reason is none, and no mistake. */
const haltReason = optional(text().transform((reason) => (reason.trim() ? reason : null)));

const HaltRequest = object({ ...scope, reason: haltReason })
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
      problems: ["wrong_state", "pruned"],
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
      problems: ["wrong_state", "halted", "out_of_bounds", "credit_limit", "position_limit", "pruned"],
    },
    (request, claim) => withdrawals.submit("replaceQuote", request, claim, clock),
  );

  api.app.openAPIRegistry.register("Replacement", ReplacementItem);
  api.keyed(
    {
      ...common,
      name: "replaceQuotes",
      summary: "Replace up to 1,000 quotes",
      description: `Results come in order, and one that fails spoils no other. ${ARRIVAL} It then only cancels. So does an item that reserves credit which stays locked.`,
      path: "/v1/quotes/replace",
      idempotencyKey: "required",
      body: object({ replacements: list(replaceItem, 1000) }),
      answers: { 200: z.object({ results: z.array(z.union([QuoteSchema, ReplaceErrorSchema])) }) },
      problems: ["pruned"],
    },
    (request, claim) => withdrawals.submit("replaceQuotes", request, claim, clock),
  );

  api.keyed(
    {
      ...common,
      name: "declineQuote",
      summary: "Decline a quote",
      description: `Once this has answered 200, the quote never trades. Declining it again is no error. ${ARRIVAL}`,
      path: "/v1/quotes/{id}/decline",
      roles: ["counterparty", "link"],
      idempotencyKey: "honoured",
      params,
      body: Reasoned,
      answers: { 200: QuoteSchema },
      problems: ["wrong_state", "pruned"],
    },
    (request, claim) => {
      found(sees(request.caller, request.caller.counterpartyId, request.params.id), "quote");
      return withdrawals.submit("declineQuote", request, claim, clock);
    },
  );

  const endsRequest = {
    tag: "Requests",
    method: "post",
    description: `Its live quotes are cancelled. Send an Idempotency-Key: with none, a delayed copy of a call that got 409 withdraws quotes that were issued since. ${ARRIVAL}`,
    idempotencyKey: "honoured",
    params,
    body: Reasoned,
    answers: { 200: QuoteRequestSchema },
    problems: ["wrong_state"],
  } as const;

  api.keyed(
    {
      ...endsRequest,
      name: "declineRequest",
      summary: "Decline a request",
      path: "/v1/requests/{id}/decline",
      roles: ["desk"],
      scopes: { desk: "quote" },
    },
    (request, claim) => withdrawals.submit("declineRequest", request, claim, clock),
  );

  api.keyed(
    {
      ...endsRequest,
      name: "cancelRequest",
      summary: "Cancel your request",
      path: "/v1/requests/{id}/cancel",
      roles: ["counterparty"],
    },
    (request, claim) => withdrawals.submit("cancelRequest", request, claim, clock),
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
