import { z } from "@hono/zod-openapi";
import { recordEvent } from "../books/events/append.ts";
import { advisoryLock, sql } from "../platform/postgres/sql.ts";
import type { Transaction } from "../platform/postgres/transaction.ts";
import * as shape from "../platform/schema/shapes.ts";

export const LinkSchema = z
  .object({ quoteId: shape.id, counterpartyId: shape.counterpartyId })
  .openapi("Link", { description: "An accept link, without its secret." });

/** A quote has one link, however often it is asked for. So there is an event for each key that has been given it. */
export async function recordLink(tx: Transaction, link: z.output<typeof LinkSchema>, actor: string): Promise<void> {
  const { quoteId: subjectId, counterpartyId } = link;
  const [, earlier] = await tx.pipeline(
    advisoryLock(`link ${subjectId}`),
    sql`select from events where subject_id = ${subjectId} and type = 'link.created' and actor = ${actor}`,
  );
  if (earlier.length > 0) return;
  await recordEvent(tx, { type: "link.created", subjectId, counterpartyId, actor, data: JSON.stringify(link) });
}
