import { z } from "@hono/zod-openapi";
import { LINKING } from "../access/caller.ts";
import { linkSecret } from "../access/link-secret.ts";
import { recordEvent } from "../books/events/append.ts";
import { findAnswered } from "../books/quotes/pruned.ts";
import { findQuotes } from "../books/quotes/store.ts";
import { advisoryLock, sql } from "../platform/postgres/sql.ts";
import type { Transaction } from "../platform/postgres/transaction.ts";
import { found } from "../platform/refusal.ts";
import { object, uuid } from "../platform/schema/fields.ts";
import * as shape from "../platform/schema/shapes.ts";
import type { Services } from "./command.ts";
import { command } from "./command.ts";

export const LinkSchema = z
  .object({ quoteId: shape.id, counterpartyId: shape.counterpartyId })
  .openapi("Link", { description: "An accept link, without its secret." });

/** A quote has one link, however often it is asked for. So there is an event for each key that has been given it. */
async function recordLink(tx: Transaction, link: z.output<typeof LinkSchema>, actor: string): Promise<void> {
  const { quoteId: subjectId, counterpartyId } = link;
  const [, earlier] = await tx.pipeline(
    advisoryLock(`link ${subjectId}`),
    sql`select from events where subject_id = ${subjectId} and type = 'link.created' and actor = ${actor}`,
  );
  if (earlier.length > 0) return;
  await recordEvent(tx, { type: "link.created", subjectId, counterpartyId, actor, data: JSON.stringify(link) });
}

async function linkTo(tx: Transaction, quoteId: string, { signer, publicUrl }: Services, actor?: string) {
  const { id, counterpartyId } = found((await tx.run(findQuotes([quoteId])))[0], "quote");
  if (actor) await recordLink(tx, { quoteId, counterpartyId }, actor);
  // After the #, the secret stays out of server logs and Referer headers.
  return { url: `${publicUrl()}/accept/${id}#${linkSecret(signer, id, counterpartyId)}` };
}

export const linkQuote = command(
  { name: "linkQuote", ...LINKING, idempotencyKey: "honoured", params: object({ id: uuid }) },
  {
    run: (tx, request) => linkTo(tx, request.params.id, request, request.caller.credentialId),
    toStored: () => null,
    async replay(tx, _, request) {
      await findAnswered(tx, [request.params.id]);
      return linkTo(tx, request.params.id, request);
    },
  },
);
