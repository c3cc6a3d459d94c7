import { z } from "@hono/zod-openapi";
import type { Queryable } from "../../platform/postgres/statement.ts";
import { Refusal } from "../../platform/refusal.ts";
import * as shape from "../../platform/schema/shapes.ts";
import type { Quote } from "./quote.ts";
import { findQuotes } from "./store.ts";

export const PruneSchema = z
  .object({ id: shape.id, before: shape.time })
  .openapi("Prune", { description: "A run of `firmquote prune`, for quotes that ended before then with no accept." });

/** The quotes that a stored answer names, in the order of their ids. Only a prune can have taken one away. */
export async function findAnswered(db: Queryable, ids: string[]): Promise<Quote[]> {
  const quotes = await db.run(findQuotes(ids));
  if (quotes.length === ids.length) return quotes;
  const which = ids.length === 1 ? "its quote has" : `${ids.length - quotes.length} of its ${ids.length} quotes have`;
  throw new Refusal(
    "pruned",
    `This call was carried out when it was first sent, and ${which} since ended with no accept and been deleted.`,
  );
}
