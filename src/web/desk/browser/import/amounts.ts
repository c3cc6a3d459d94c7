import type { Decimal } from "../../../../client/index.ts";
import { meaningsOf } from "../text/numbers.ts";

// Sums of money, as a spreadsheet's cells show them.

export type DecimalMark = "." | ",";

/** With a code or a sign before or after its digits. */
const AMOUNT = /^(\p{L}*\p{Sc}?) ?([^\p{L}\p{Sc}]+(?:(?:k|m|bn)\b)?) ?(\p{L}*\p{Sc}?)$/iu;

export interface Amount {
  /** None if it is not a number, and two for the likes of 1,000: by a decimal point, and by a decimal comma. */
  meanings: Decimal[];
  /** The codes or signs of a currency that stood beside the digits. */
  units: string[];
  /** The decimal mark of its sheet, if this cell shows which that is. */
  mark?: DecimalMark;
}

export function amountOf(cell: string): Amount {
  const [, before = "", digits = "", after = ""] = AMOUNT.exec(cell) ?? [];
  // Within one cell a space groups digits, where in a field it may part two pasted numbers.
  const meanings = meaningsOf(digits.trim().replace(/ /g, "\u00a0"), false);
  const amount = { meanings, units: [before, after].filter(Boolean) };
  const marks = (digits.match(/[.,]/g) ?? []) as DecimalMark[];
  const last = marks[marks.length - 1];
  if (meanings.length !== 1 || !last) return amount;
  const groupsDigits = marks.indexOf(last) < marks.length - 1;
  return { ...amount, mark: groupsDigits ? (last === "." ? "," : ".") : last };
}

/** The decimal mark on which all the cells that show one agree. */
export function markOf(amounts: Amount[]): DecimalMark | undefined {
  const [mark, other] = new Set(amounts.flatMap(({ mark }) => mark ?? []));
  return other ? undefined : mark;
}

const shownAs = (currency: string, currencyDisplay: "name" | "symbol" | "narrowSymbol") =>
  new Intl.NumberFormat("en", { style: "currency", currency, currencyDisplay })
    .formatToParts(2)
    .find(({ type }) => type === "currency")?.value;

/** Whether ISO 4217 has this code. The browser knows, since it has a name for each. */
export const isIsoCurrency = (code: string) => /^[A-Z]{3}$/.test(code) && shownAs(code, "name") !== code;

/** The ways to write a currency beside a sum, in upper case: CAD, CA$ and $. */
export const signsOf = (code: string) =>
  [code, ...(isIsoCurrency(code) ? [shownAs(code, "symbol"), shownAs(code, "narrowSymbol")] : [])].map((sign) =>
    sign?.toUpperCase(),
  );
