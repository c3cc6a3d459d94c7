import { z } from "@hono/zod-openapi";
import { QUOTING } from "../access/caller.ts";
import { MAX_GROUP } from "../books/quotes/groups.ts";
import * as quotes from "../books/quotes/issue.ts";
import { findAnswered } from "../books/quotes/pruned.ts";
import type { Quote } from "../books/quotes/quote.ts";
import { NewQuoteRequest } from "../books/quotes/quote.ts";
import { withToken } from "../books/quotes/token.ts";
import { BOUNDS } from "../platform/bounds.ts";
import { assertDefined } from "../platform/errors.ts";
import type { Transaction } from "../platform/postgres/transaction.ts";
import { Refusal } from "../platform/refusal.ts";
import { changeable, defaulted, list, object } from "../platform/schema/fields.ts";
import type { Signer } from "../platform/signer.ts";
import { command } from "./command.ts";

export const shown = (signer: Signer, result: Quote | Refusal) =>
  result instanceof Refusal ? result : withToken(signer, result);

/** Only the quote's id is stored, since a token never is. */
export const ANSWERS_WITH_QUOTE = {
  toStored: (quote: Quote) => quote.id,
  replay: async (tx: Transaction, id: string, { signer }: { signer: Signer }) =>
    withToken(signer, assertDefined((await findAnswered(tx, [id]))[0], "quote")),
};

export const issueQuote = command(
  { name: "issueQuote", ...QUOTING, idempotencyKey: "required", body: NewQuoteRequest },
  {
    makesDeals: true,
    mode: "prepared",
    run: async (tx, { body, caller, signer }) =>
      withToken(signer, assertDefined((await quotes.issueQuotes(tx, [body], caller.credentialId))[0])),
    ...ANSWERS_WITH_QUOTE,
  },
);

export const issueQuotes = command(
  {
    name: "issueQuotes",
    ...QUOTING,
    idempotencyKey: "required",
    body: object({
      quotes: list(NewQuoteRequest, BOUNDS.batch),
      exclusive: defaulted(z.boolean(), false).openapi({
        description: `Makes 2 to ${MAX_GROUP} quotes a group, of which at most one trades.`,
      }),
      unlessQuoted: changeable(z.boolean()).openapi({
        description: "Issues none if a request that they answer has an open quote, as when a colleague was first.",
      }),
    }),
  },
  {
    makesDeals: true,
    mode: "prepared",
    async run(tx, { body: { quotes: wanted, ...options }, caller, signer }) {
      const issued = await quotes.issueQuotes(tx, wanted, caller.credentialId, {
        ...options,
        pathOf: (i) => `quotes.${i}.`,
      });
      return { quotes: issued.map((quote) => withToken(signer, quote)) };
    },
    toStored: (answer) => answer.quotes.map((quote) => quote.id),
    replay: async (tx, ids, { signer }) => ({
      quotes: (await findAnswered(tx, ids)).map((quote) => withToken(signer, quote)),
    }),
  },
);
