import { z } from "@hono/zod-openapi";
import { MAX_GROUP } from "../books/quotes/groups.ts";
import { issueQuotes } from "../books/quotes/issue.ts";
import { findAnswered } from "../books/quotes/pruned.ts";
import { NewQuoteRequest, type Quote, QuoteSchema } from "../books/quotes/quote.ts";
import { withToken } from "../books/quotes/token.ts";
import { assertDefined } from "../platform/errors.ts";
import type { Transaction } from "../platform/postgres/transaction.ts";
import { changeable, defaulted, list, object } from "../platform/schema/fields.ts";
import type { Signer } from "../platform/signer.ts";
import type { Api } from "./http/api.ts";

const common = {
  tag: "Quotes",
  method: "post",
  roles: ["desk"],
  scopes: { desk: "quote" },
  problems: ["wrong_state", "halted", "out_of_bounds", "credit_limit", "position_limit", "pruned"],
} as const;

export function issueRoutes(api: Api, { signer }: { signer: Signer }): void {
  const show = (quote: Quote | undefined) => withToken(signer, assertDefined(quote, "quote"));
  const replayQuote = async (tx: Transaction, id: string) => show((await findAnswered(tx, [id]))[0]);

  api.change(
    {
      ...common,
      name: "issueQuote",
      summary: "Issue a quote",
      description: "Limits are checked when it is accepted, or with `reserve` now.",
      path: "/v1/quotes",
      idempotencyKey: "required",
      body: NewQuoteRequest,
      answers: { 201: QuoteSchema },
    },
    {
      apply: async (tx, { body, caller }) => show((await issueQuotes(tx, [body], caller.credentialId))[0]),
      toStored: (quote) => quote.id,
      replay: replayQuote,
      mode: "prepared",
    },
  );

  api.change(
    {
      ...common,
      name: "issueQuotes",
      summary: "Issue up to 1,000 quotes, all or none",
      path: "/v1/quotes/batch",
      idempotencyKey: "required",
      body: object({
        quotes: list(NewQuoteRequest, 1000),
        exclusive: defaulted(z.boolean(), false).openapi({
          description: `Makes 2 to ${MAX_GROUP} quotes a group, of which at most one trades.`,
        }),
        unlessQuoted: changeable(z.boolean()).openapi({
          description: "Issues none if a request that they answer has an open quote, as when a colleague was first.",
        }),
      }),
      answers: { 201: z.object({ quotes: z.array(QuoteSchema) }) },
    },
    {
      async apply(tx, { body: { quotes, ...options }, caller }) {
        const issued = await issueQuotes(tx, quotes, caller.credentialId, {
          ...options,
          pathOf: (i) => `quotes.${i}.`,
        });
        return { quotes: issued.map(show) };
      },
      toStored: ({ quotes }) => quotes.map((quote) => quote.id),
      replay: async (tx, ids) => ({ quotes: (await findAnswered(tx, ids)).map(show) }),
      mode: "prepared",
    },
  );
}
