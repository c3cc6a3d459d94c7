import { z } from "@hono/zod-openapi";
import { assertDefined } from "../../platform/errors.ts";
import type { Api } from "../../platform/http/api.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { changeable, counterpartyId, instrument, list, object, uuid } from "../../platform/schema/fields.ts";
import type { Signer } from "../../platform/signer.ts";
import { issueQuotes } from "./issue.ts";
import { NewQuoteRequest, type Quote, QuoteSchema, ReplacementRequest } from "./quote.ts";
import { findQuotes } from "./store.ts";
import { withToken } from "./token.ts";
import { cancelQuote, cancelQuotes, replaceQuote } from "./withdraw.ts";

const common = { tag: "Quotes", method: "post", roles: ["desk"] } as const;
const params = object({ id: uuid });

const MassCancelRequest = object({
  counterpartyId: changeable(counterpartyId),
  instrument: changeable(instrument),
  all: changeable(z.boolean().transform((all) => all || undefined)),
})
  .refine(
    ({ counterpartyId, instrument, all }) => Boolean(counterpartyId ?? instrument) !== Boolean(all),
    'must have a counterpartyId, an instrument or both, or else be {"all": true}',
  )
  .openapi({ example: { instrument: "EUR/USD" } });

export function quoteChangeRoutes(api: Api, { signer }: { signer: Signer }): void {
  const show = (quote: Quote | undefined) => withToken(signer, assertDefined(quote, "quote"));
  const replayQuote = async (tx: Transaction, id: string) => show((await tx.run(findQuotes([id])))[0]);

  api.change(
    {
      ...common,
      name: "issueQuote",
      summary: "Issue a quote",
      description: "It reserves nothing: limits are checked when it is accepted.",
      path: "/v1/quotes",
      idempotencyKey: "required",
      body: NewQuoteRequest,
      answers: { 201: QuoteSchema },
      problems: ["wrong_state"],
    },
    {
      apply: async (tx, { body, caller }) => show((await issueQuotes(tx, [body], caller.credentialId))[0]),
      toStored: (quote) => quote.id,
      replay: replayQuote,
    },
  );

  api.change(
    {
      ...common,
      name: "issueQuotes",
      summary: "Issue up to 1,000 quotes, all or none",
      path: "/v1/quotes/batch",
      idempotencyKey: "required",
      body: object({ quotes: list(NewQuoteRequest, 1000) }),
      answers: { 201: z.object({ quotes: z.array(QuoteSchema) }) },
      problems: ["wrong_state"],
    },
    {
      apply: async (tx, { body, caller }) => ({
        quotes: (await issueQuotes(tx, body.quotes, caller.credentialId, (i) => `quotes.${i}.`)).map(show),
      }),
      toStored: ({ quotes }) => quotes.map((quote) => quote.id),
      replay: async (tx, ids) => ({ quotes: (await tx.run(findQuotes(ids))).map(show) }),
    },
  );

  api.change(
    {
      ...common,
      name: "cancelQuote",
      summary: "Cancel a quote",
      description: "Once this has answered 200, the quote never trades. Cancelling it again is no error.",
      path: "/v1/quotes/{id}/cancel",
      idempotencyKey: "honoured",
      params,
      answers: { 200: QuoteSchema },
      problems: ["wrong_state"],
    },
    {
      apply: async (tx, { params, caller }) => show(await cancelQuote(tx, params.id, caller.credentialId)),
      // A cancelled quote never changes, so this is the first answer.
      toStored: (quote) => quote.id,
      replay: replayQuote,
    },
  );

  api.change(
    {
      ...common,
      name: "replaceQuote",
      summary: "Replace a quote with a new one",
      description: "The expiry is required; other terms that are left out are kept. The new quote has a new token.",
      path: "/v1/quotes/{id}/replace",
      idempotencyKey: "required",
      params,
      body: ReplacementRequest,
      answers: { 201: QuoteSchema },
      problems: ["wrong_state"],
    },
    {
      apply: async (tx, { params, body, caller }) => show(await replaceQuote(tx, params.id, body, caller.credentialId)),
      toStored: (quote) => quote.id,
      replay: replayQuote,
    },
  );

  api.change(
    {
      ...common,
      name: "cancelQuotes",
      summary: "Cancel all live quotes, or those of a counterparty or an instrument",
      path: "/v1/quotes/cancel",
      idempotencyKey: "required",
      body: MassCancelRequest,
      answers: { 200: z.object({ cancelled: z.int().openapi({ example: 12 }) }) },
    },
    { apply: async (tx, { body, caller }) => ({ cancelled: await cancelQuotes(tx, body, caller.credentialId) }) },
  );
}
