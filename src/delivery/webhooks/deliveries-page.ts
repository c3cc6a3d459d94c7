import { z } from "@hono/zod-openapi";
import type { Caller } from "../../access/caller.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import { invalid } from "../../platform/refusal.ts";
import { object, word } from "../../platform/schema/fields.ts";
import { type Page, page, paging } from "../../platform/schema/paging.ts";
import { decodeCursor, encodeCursor } from "../feed/cursor.ts";
import { listDeliveries } from "./store.ts";
import { DELIVERY_STATUSES, type Delivery } from "./webhook.ts";

export const DeliveriesQuery = object({
  status: word(DELIVERY_STATUSES).optional(),
  ...paging(z.string().regex(/^(\d{1,18}|[0-9a-f]{32})$/)),
});

/** A cursor is a feed position. A counterparty gets it encrypted, as in the feed, and may not send a plain position. */
export async function deliveriesPage(
  db: Queryable,
  webhookId: string,
  { caller, query }: { caller: Caller; query: z.output<typeof DeliveriesQuery> },
  cursorKey: Buffer,
): Promise<Page<Delivery>> {
  const isHidden = caller.role === "counterparty";
  const after = isHidden && query.after ? String(decodeCursor(cursorKey, query.after)) : query.after;
  if (after && !/^\d{1,18}$/.test(after)) throw invalid({ path: "after", message: "is not a cursor of this list" });
  const { data, next } = page(await listDeliveries(db, webhookId, { ...query, after }), query.limit, ({ position }) =>
    isHidden ? encodeCursor(cursorKey, Number(position)) : position,
  );
  return { data: data.map(({ position: _, ...delivery }) => delivery), next };
}
