import { z } from "@hono/zod-openapi";
import { uuid, wholeNumber, word } from "./fields.ts";

export interface Page<Item> {
  data: Item[];
  next: string | null;
}

export interface PageQuery<Key = string> {
  after?: Key | undefined;
  limit: number;
  /** For a list that can be read from either end. */
  order?: "asc" | "desc" | undefined;
}

export const limit = wholeNumber(1, 1000).default(100);

export const order = word(["asc", "desc"]).optional().openapi({ description: "`desc` for newest first." });

/** The query of a list whose cursor holds the sort key of the last item seen. */
export function paging<Key extends z.ZodType>(key: Key) {
  const after = z
    .string()
    .transform((cursor, context) => {
      if (cursor === "") return undefined;
      const decoded = Buffer.from(cursor, "base64url").toString();
      const parsed = key.safeParse(decoded);
      if (parsed.success && encode(decoded) === cursor) return parsed.data;
      context.addIssue("is not a cursor of this list");
      return z.NEVER;
    })
    .openapi({ description: "The `next` of the page before." });
  return { after: after.optional(), limit };
}

export const pagingById = paging(uuid);

/** Makes a page of rows that were fetched with one more than the limit, which shows whether more follow. */
export function page<Item>(rows: Item[], limit: number, keyOf: (item: Item) => string): Page<Item> {
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { data: rows.slice(0, limit), next: last === undefined ? null : encode(keyOf(last)) };
}

const encode = (key: string) => Buffer.from(key).toString("base64url");
