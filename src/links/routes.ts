import { z } from "@hono/zod-openapi";
import type { Edge } from "../edge-parts.ts";
import type { Api } from "../http/api.ts";
import { object, uuid } from "../http/fields.ts";
import { found } from "../http/problem.ts";
import type { Queryable } from "../lib/postgres.ts";
import { findQuotes } from "../quotes/store.ts";
import { linkSecret } from "./secret.ts";

export function linkRoutes(api: Api, edge: Edge): void {
  async function linkTo(db: Queryable, quoteId: string) {
    const { id, counterpartyId } = found((await findQuotes(db, [quoteId]))[0], "quote");
    // After the #, the secret stays out of server logs and Referer headers.
    return { url: `${edge.publicUrl()}/accept/${id}#${linkSecret(edge.stores.signer, id, counterpartyId)}` };
  }

  api.change(
    {
      name: "linkQuote",
      tag: "Quotes",
      summary: "Make an accept link",
      description: "Whoever holds the link can read this one quote and accept it for its counterparty.",
      method: "post",
      path: "/v1/quotes/{id}/link",
      roles: ["desk"],
      idempotencyKey: "honoured",
      params: object({ id: uuid }),
      answers: { 200: z.object({ url: z.url() }) },
    },
    {
      apply: (tx, { params }) => linkTo(tx, params.id),
      remember: () => null,
      recall: (tx, _, { params }) => linkTo(tx, params.id),
    },
  );
}
