import { z } from "@hono/zod-openapi";
import { findQuotes } from "../../books/quotes/store.ts";
import type { Api } from "../../platform/http/api.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import { found } from "../../platform/refusal.ts";
import { object, uuid } from "../../platform/schema/fields.ts";
import type { Signer } from "../../platform/signer.ts";
import { linkSecret } from "./secret.ts";

export function linkRoutes(api: Api, { signer, publicUrl }: { signer: Signer; publicUrl(): string }): void {
  async function linkTo(db: Queryable, quoteId: string) {
    const { id, counterpartyId } = found((await db.run(findQuotes([quoteId])))[0], "quote");
    // After the #, the secret stays out of server logs and Referer headers.
    return { url: `${publicUrl()}/accept/${id}#${linkSecret(signer, id, counterpartyId)}` };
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
      toStored: () => null,
      replay: (tx, _, { params }) => linkTo(tx, params.id),
    },
  );
}
