import { stringify } from "csv-stringify/sync";
import { FORMULA, NEEDS_QUOTES, withoutFormulas } from "./formulas.ts";
import type { Queryable } from "./postgres/statement.ts";

/** A list that can be written as CSV. */
export interface CsvList<Row> {
  /** Of the file, without its extension. */
  name: string;
  columns: readonly string[];
  /** The columns that hold exact decimals. */
  decimals?: readonly string[];
  /** About `limit` of the rows that follow `last`, and none at the end. */
  read(db: Queryable, last: Row | undefined, limit: number): Promise<Row[]>;
  /** A row's values by column, where the row itself is not that. */
  valuesOf?(row: Row): object;
}

export const LINE_END = "\r\n";

/** It starts with a byte-order mark, without which Excel would not read UTF-8. It has no line end. */
export const csvHeader = ({ columns }: Pick<CsvList<never>, "columns">) =>
  stringify([[...columns]], { bom: true, eof: false });

/** JSON has no bare tab or line end, and has a semicolon only in a string, where an escape loses nothing. */
const SEMICOLON_BEFORE_FORMULA = new RegExp(`;(?=${FORMULA})`, "g");

/**
 * Lines with no line end after the last. Objects are written as JSON. Text that a spreadsheet would run as a formula
 * gets an apostrophe in front, and a negative decimal does not.
 */
export function csvLines<Row extends object>({ columns, decimals = [], valuesOf }: CsvList<Row>, rows: Row[]): string {
  const records = rows.map((row) => {
    const values = valuesOf ? valuesOf(row) : row;
    return columns.map((column) => Reflect.get(values, column));
  });
  const isDecimal = columns.map((column) => decimals.includes(column));
  return stringify(records, {
    record_delimiter: LINE_END,
    eof: false,
    quoted_match: NEEDS_QUOTES,
    cast: {
      string: (value, { index }) => (isDecimal[index] ? value : withoutFormulas(value)),
      object: (value) => JSON.stringify(value).replace(SEMICOLON_BEFORE_FORMULA, "\\u003b"),
    },
  });
}
