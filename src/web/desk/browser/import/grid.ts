import { CsvError, parse } from "csv-parse/browser/esm/sync";

// From what a spreadsheet saves or copies, to rows of cells.

export const MAX_SHEET_BYTES = 1_000_000;
export const TOO_LARGE = "The sheet is over 1 MB. Import it in parts.";

/** How far down the headings may be. */
const MAX_TITLE_ROWS = 100;
const DELIMITERS = ["\t", ";", ",", "|"];

/** What must be mended. Rows and columns count from 0. */
export interface Fault {
  row?: number;
  column?: number;
  message: string;
}

/** The text of a file, in whichever encoding a spreadsheet saved it. */
export function decode(bytes: Uint8Array): string {
  const startsWith = (...start: number[]) => start.every((byte, i) => bytes[i] === byte);
  if (startsWith(0x50, 0x4b, 0x03, 0x04) || startsWith(0xd0, 0xcf, 0x11, 0xe0)) {
    throw new Error("This is a workbook. Save it as CSV, or copy its rows and paste them here.");
  }
  if (startsWith(0xff, 0xfe) || bytes[1] === 0) return new TextDecoder("utf-16le").decode(bytes);
  if (startsWith(0xfe, 0xff) || bytes[0] === 0) return new TextDecoder("utf-16be").decode(bytes);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}

export interface Grid {
  /** Empty ones too, so that each has the number that a spreadsheet shows. */
  rows: string[][];
  /** The index of the row of headings, or -1. */
  header: number;
  /** What ended the reading early. */
  fault?: Fault;
}

/** The delimiter is the one that gives a row of headings. Counting marks would be misled by a title or decimal commas. */
export function gridOf(text: string, isHeader: (cells: string[]) => boolean): Grid {
  const [start = "", declared] = /^\ufeff?(?:"?sep=(.)"?[\t;,]*(?:\r\n|\r|\n))?/i.exec(text) ?? [];
  const body = text.slice(start.length);
  for (const delimiter of declared ? [declared] : DELIMITERS) {
    const header = split(body, delimiter, MAX_TITLE_ROWS).rows.findIndex(isHeader);
    if (header >= 0) return { ...split(body, delimiter), header };
  }
  return { rows: [], header: -1 };
}

function split(text: string, delimiter: string, to = -1): Omit<Grid, "header"> {
  const rows: string[][] = [];
  try {
    parse(text, {
      delimiter,
      to,
      record_delimiter: ["\r\n", "\n", "\r"],
      relax_column_count: true,
      // Copied cells are not quoted for holding a quote.
      relax_quotes: true,
      trim: delimiter !== "\t",
      on_record: (cells: string[]) => void rows.push(cells),
    });
    return { rows };
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    return { rows, fault: { row: rows.length, column: Number(error.index), message: UNPAIRED_QUOTE } };
  }
}

export const UNPAIRED_QUOTE = "A quotation mark does not enclose its cell, so it is not clear where the cell ends.";

/** As a spreadsheet names it: A to Z, and then AA. */
export const columnName = (index: number): string =>
  (index >= 26 ? columnName(Math.floor(index / 26) - 1) : "") + String.fromCharCode(65 + (index % 26));

export function faultWords({ row, column, message }: Fault): string {
  if (row === undefined) return message;
  return `Row ${row + 1}${column === undefined ? "" : `, column ${columnName(column)}`}: ${message}`;
}
