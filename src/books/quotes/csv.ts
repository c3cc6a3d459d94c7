import type { CsvList } from "../../platform/csv.ts";
import { QUOTE_FIELDS, type Quote } from "./quote.ts";
import { listQuotes, type QuoteFilter } from "./store.ts";

/** A file gets passed around, so it holds no token. */
export const quotesCsv = (filter: QuoteFilter): CsvList<Quote> => ({
  name: "quotes",
  columns: QUOTE_FIELDS,
  decimals: ["quantity", "price", "notional", "minQuantity", "quantityStep"],
  read: (db, last, limit) => listQuotes(db, { ...filter, after: last?.id, limit }),
  // The CSV library would write true as 1, and false as nothing.
  valuesOf: (quote) => ({ ...quote, reserve: String(quote.reserve) }),
});
