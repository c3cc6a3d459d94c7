import type { Fault } from "./grid.ts";

/** Which column holds what. */
export interface Headings {
  id: number;
  name?: number;
  contact?: number;
  /** Of the limit whose heading names none. */
  currency?: number;
  limits: { column: number; currency: string | undefined }[];
  /** The other headings. */
  unread: string[];
}

const FIELD = /^(?:(?:counterparty|supplier|vendor|customer|client|company) )?(id|name|contact|currency)$/;
const LIMIT = /^(?:(\w+) )??(?:credit )?limits?(?: in)?(?: (\w+))?$/;

/** In lower case, with one space for any run of marks: "Limit (USD)" is "limit usd". */
const wordsOf = (heading: string) =>
  heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N}\p{Sc}]+/gu, " ")
    .trim();

const fieldOf = (heading: string) =>
  FIELD.exec(wordsOf(heading))?.[1] as "id" | "name" | "contact" | "currency" | undefined;

const isLimit = (heading: string) => /\blimits?\b/.test(wordsOf(heading));

export const isHeader = (cells: string[]) =>
  cells.some((cell) => fieldOf(cell) === "id") &&
  cells.some((cell) => (fieldOf(cell) ?? "id") !== "id" || isLimit(cell));

export const unknownCurrency = (code: string) =>
  `“${code}” is not a currency of ISO 4217, or one that the desk uses already.`;

/** A heading that speaks of a limit is never passed over, since the desk would think that limit set. */
export function headingsOf(cells: string[], isCurrency: (code: string) => boolean) {
  const headings: Headings = { id: -1, limits: [], unread: [] };
  const faults: Omit<Fault, "row">[] = [];
  const seen = new Set<string>();
  for (const [column, cell] of cells.entries()) {
    const field = fieldOf(cell);
    const [limit, before, after] = LIMIT.exec(wordsOf(cell)) ?? [];
    const currency = (before ?? after)?.toUpperCase();
    const meaning = field ?? `limit ${currency}`;
    if (!field && !isLimit(cell)) {
      if (cell) headings.unread.push(cell);
    } else if (!field && (!limit || (before && after) || (currency && !isCurrency(currency)))) {
      const why = currency ? `${unknownCurrency(currency)} ` : "";
      faults.push({ column, message: `${why}Write the heading “${cell}” like “USD limit”, or remove the column.` });
    } else if (seen.has(meaning)) {
      faults.push({ column, message: `“${cell}” repeats an earlier heading.` });
    } else {
      seen.add(meaning);
      if (field) headings[field] = column;
      else headings.limits.push({ column, currency });
    }
  }
  return { headings, faults };
}
