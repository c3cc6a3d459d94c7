import { z } from "@hono/zod-openapi";
import { linkSecret } from "../access/link-secret.ts";
import { isLive, type Quote, QuoteSchema } from "../books/quotes/quote.ts";
import { findOwnSiblings, findQuotes } from "../books/quotes/store.ts";
import { withToken } from "../books/quotes/token.ts";
import { linkQuote } from "../commands/links.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { found } from "../platform/refusal.ts";
import { object, uuid } from "../platform/schema/fields.ts";
import type { Signer } from "../platform/signer.ts";
import type { Api } from "./http/api.ts";

interface Needs {
  postgres: Postgres;
  signer: Signer;
}

export function linkRoutes(api: Api, { postgres, signer }: Needs): void {
  api.command(linkQuote, {
    tag: "Quotes",
    summary: "Make an accept link",
    description:
      "Whoever holds the link can read, accept or decline this quote, and its counterparty's other quotes of the same group.",
    method: "post",
    path: "/v1/quotes/{id}/link",
    answers: { 200: z.object({ url: z.url() }) },
    problems: ["pruned"],
  });

  api.read(
    {
      name: "listSiblings",
      tag: "Quotes",
      summary: "List the other quotes of a link's group",
      description:
        "Its counterparty's own that are live or have traded, each with the secret of its own link. None is live once its own quote is cancelled.",
      method: "get",
      path: "/v1/quotes/{id}/siblings",
      roles: ["link"],
      params: object({ id: uuid }),
      answers: { 200: z.object({ data: z.array(z.object({ quote: QuoteSchema, secret: z.string() })) }) },
    },
    async ({ params, caller }) => {
      const [quote] = params.id === caller.quoteId ? await postgres.run(findQuotes([params.id])) : [];
      const siblings = await postgres.run(findOwnSiblings(found(quote, "quote")));
      const withSecret = (sibling: Quote) => ({
        quote: withToken(signer, sibling),
        secret: linkSecret(signer, sibling.id, sibling.counterpartyId),
      });
      // Cancelling its quote is how the desk shuts off a link that has leaked.
      const shown = quote?.status === "cancelled" ? siblings.filter((sibling) => !isLive(sibling)) : siblings;
      return { data: shown.map(withSecret) };
    },
  );
}
