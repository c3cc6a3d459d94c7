import type { Decimal } from "../../../../client/index.ts";
import { amount } from "../text/format.ts";
import { amountOf, type DecimalMark, isIsoCurrency, markOf, signsOf } from "./amounts.ts";
import { type Fault, gridOf, MAX_SHEET_BYTES, TOO_LARGE, UNPAIRED_QUOTE } from "./grid.ts";
import { type Headings, headingsOf, isHeader, unknownCurrency } from "./headings.ts";

export const MAX_SHEET_ROWS = 5000;
/** As the API has them. */
const ID = /^[a-z0-9][\w-]{0,63}$/i;
const MAX_TEXT = 2000;

const UNLIMITED = /^(unlimited|no limit)$/i;

/** One row. An empty cell says nothing, so it is an empty text here, or a currency that is left out. */
export interface Entry {
  row: number;
  id: string;
  name: string;
  contact: string;
  limits: Record<string, Decimal> | "unlimited";
}

export interface Sheet {
  entries: Entry[];
  faults: Fault[];
  headings?: Headings;
  /** Whether it has a number such as 1,000, and no cell that settles what the mark means. */
  needsMark: boolean;
}

interface Context {
  /** Those that the desk uses, which need not be in ISO 4217. */
  currencies?: string[];
  /** The person's answer, where the sheet needs one. */
  mark?: DecimalMark | undefined;
}

/** Reads a spreadsheet's rows, as they were copied or saved. Its entries count only if it has no faults. */
export function readSheet(text: string, { currencies = [], mark: chosen }: Context = {}): Sheet {
  const refused = (...faults: Fault[]) => ({ entries: [], faults, needsMark: false });
  if (text.length > MAX_SHEET_BYTES) return refused({ message: TOO_LARGE });
  const { rows, header, fault } = gridOf(text, isHeader);
  if (header < 0) {
    return refused({ message: "No row has the headings. Start with one such as: id, name, contact, USD limit." });
  }

  const isCurrency = remembered((code) => currencies.includes(code) || isIsoCurrency(code));
  const headerCells = (rows[header] ?? []).map(tidy);
  const { headings, faults: badHeadings } = headingsOf(headerCells, isCurrency);
  if (badHeadings.length > 0) return refused(...badHeadings.map((fault) => ({ ...fault, row: header })));

  const filled = rows.flatMap((raw, row) => (row > header && raw.some(tidy) ? { row, raw } : []));
  if (filled.length > MAX_SHEET_ROWS) {
    return refused({ message: `The sheet has over ${amount(String(MAX_SHEET_ROWS))} rows. Import it in parts.` });
  }
  if (filled.length === 0) return refused(fault ?? { message: "There is no row below the headings." });

  const amounts = filled.flatMap(({ raw }) => headings.limits.map(({ column }) => amountOf(tidy(raw[column] ?? ""))));
  const shown = markOf(amounts);
  const reading = {
    headings,
    width: headerCells.length,
    mark: shown ?? chosen,
    isCurrency,
    signsOf: remembered(signsOf),
  };
  const faults: Fault[] = [];
  const firstRows = new Map<string, number>();
  const entries = filled.map(({ row, raw }) => {
    const complain = (column: number, message: string) => void faults.push({ row, column, message });
    const entry = { row, ...readRow(raw, reading, complain) };
    const first = firstRows.get(entry.id);
    if (first !== undefined) complain(headings.id, `The id “${entry.id}” is also in row ${first + 1}.`);
    else if (entry.id) firstRows.set(entry.id, row);
    return entry;
  });
  const needsMark = !shown && amounts.some(({ meanings }) => meanings.length > 1);
  return { entries, faults: fault ? [...faults, fault] : faults, headings, needsMark };
}

interface Reading {
  headings: Headings;
  width: number;
  mark: DecimalMark | undefined;
  isCurrency(code: string): boolean;
  signsOf: typeof signsOf;
}

type Complain = (column: number, message: string) => undefined;

function readRow(raw: string[], reading: Reading, complain: Complain): Omit<Entry, "row"> {
  const { headings, width } = reading;
  const cells = raw.map(tidy);
  // Such a cell has swallowed the rows up to the next quotation mark.
  const runOn = raw.findIndex((cell) => cell.startsWith('"') && /[\r\n]/.test(cell));
  if (runOn >= 0) complain(runOn, UNPAIRED_QUOTE);
  const stray = cells.findIndex((cell, column) => cell && column >= width);
  if (stray >= 0) complain(stray, `“${cells[stray]}” is past the last heading. A comma may have split a cell in two.`);

  function textIn(column = -1): string {
    const text = cells[column] ?? "";
    const problem = textProblem(text);
    if (problem) complain(column, problem);
    return text;
  }

  const id = cells[headings.id] ?? "";
  if (id === "") complain(headings.id, "The id is empty.");
  else if (!ID.test(id)) {
    complain(headings.id, `“${id}” is not an id: up to 64 of a-z, 0-9, _ and -, the first a letter or a digit.`);
  }
  const [name, contact] = [textIn(headings.name), textIn(headings.contact)];
  return { id: id.toLowerCase(), name, contact, limits: limitsIn(cells, reading, complain) };
}

function textProblem(text: string): string | undefined {
  if (text.length > MAX_TEXT) return `It is longer than ${amount(String(MAX_TEXT))} characters.`;
  if (/[\p{Cc}\p{Surrogate}\ufffd]/u.test(text)) return `“${text}” has a broken character. Save the sheet as UTF-8.`;
  if (/^#(N\/A|[A-Z/0]+[!?]|#+)$/.test(text)) return `“${text}” is a spreadsheet's error.`;
  if (/^\d([.,]\d+)?E\+\d+$/i.test(text)) return `“${text}” has lost digits. Format the column as text.`;
  return undefined;
}

function limitsIn(cells: string[], reading: Reading, complain: Complain): Entry["limits"] {
  const { headings } = reading;
  const isUnlimited = ({ column }: { column: number }) => UNLIMITED.test(cells[column] ?? "");
  if (headings.limits.length > 0 && headings.limits.every(isUnlimited)) return "unlimited";

  const limits: Record<string, Decimal> = {};
  for (const heading of headings.limits.filter(({ column }) => cells[column])) {
    const [currency, limit] = isUnlimited(heading)
      ? (complain(heading.column, "Unlimited holds for every currency, so each limit in the row must say it.") ?? [])
      : (limitIn(cells, heading, reading, complain) ?? []);
    if (currency === undefined || limit === undefined) continue;
    if (currency in limits) complain(heading.column, `The row has two ${currency} limits.`);
    limits[currency] = limit;
  }
  return limits;
}

function limitIn(cells: string[], heading: Headings["limits"][number], reading: Reading, complain: Complain) {
  const { headings, mark, isCurrency, signsOf } = reading;
  const { column } = heading;
  const cell = cells[column] ?? "";
  const { meanings, units } = amountOf(cell);
  const [byPoint, byComma = byPoint] = meanings;
  if (byPoint === undefined || byComma === undefined) return complain(column, `“${cell}” is not a number.`);
  if (byPoint.startsWith("-")) return complain(column, `“${cell}” is below zero.`);
  if (byPoint !== byComma && !mark) return complain(column, `“${cell}” may be ${byPoint} or ${byComma}.`);

  const signs = units.map((unit) => unit.toUpperCase());
  const beside = heading.currency ? undefined : cells[headings.currency ?? -1]?.toUpperCase();
  if (beside && !isCurrency(beside)) return complain(headings.currency ?? column, unknownCurrency(beside));
  const currency = heading.currency ?? (beside || signs.find(isCurrency));
  if (!currency) return complain(column, `“${cell}” has no currency. Name it in the heading, as in “USD limit”.`);
  if (signs.some((sign) => !signsOf(currency).includes(sign))) {
    return complain(column, `“${cell}” is not a sum in ${currency}.`);
  }
  return [currency, mark === "," ? byComma : byPoint] as const;
}

/** Without stray spaces and invisible marks, or what kept a spreadsheet from taking it for a number: ="007" or '007. */
const tidy = (cell: string) =>
  cell
    .replace(/[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]/g, "")
    .replace(/\s+/g, " ")
    .trim()
    .replace(/^="(.*)"$/, "$1")
    .replace(/^'(?=[\d=+@-])/, "")
    .normalize();

/** Asking the browser about a currency is slow, and a sheet asks in every row. */
function remembered<Answer>(ask: (code: string) => Answer): (code: string) => Answer {
  const answers = new Map<string, Answer>();
  return (code) => (answers.has(code) ? answers : answers.set(code, ask(code))).get(code) as Answer;
}
