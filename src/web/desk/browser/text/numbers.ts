import Big from "big.js";
import type { Decimal, Terms } from "../../../../client/index.ts";
import { DECIMAL_COMMA, readingsOf } from "../../../shared/browser/typed-number.ts";
import { amount } from "./format.ts";

const SCALES: Record<string, string> = { k: "1e3", m: "1e6", bn: "1e9" };

/** Every number that the text may mean. As dealers do, it may end in k, m or bn. */
export function meaningsOf(typed: string, decimalComma = DECIMAL_COMMA): Decimal[] {
  const [, digits = typed, suffix = ""] = /^(.*?)\s*(k|m|bn)\s*$/i.exec(typed) ?? [];
  const scale = SCALES[suffix.toLowerCase()] ?? "1";
  return readingsOf(digits, decimalComma).map((reading) => Big(reading).times(scale).toFixed());
}

/**
 * The number, or nothing while that is in doubt. `1,000` and `1.500` are in doubt. `1.085` is written exactly as
 * the console writes that number, so it is in doubt only for a reader whose locale has a decimal comma.
 */
export function numberOf(typed: string, decimalComma = DECIMAL_COMMA): Decimal | undefined {
  const [first, second] = meaningsOf(typed, decimalComma);
  return second === undefined || (first === typed.trim() && !decimalComma) ? first : undefined;
}

/** The text with which to fill a field, so that the number is not in doubt: 2.415 may have to be 2.4150. */
export const asTyped = (number: Decimal, decimalComma = DECIMAL_COMMA) =>
  numberOf(number, decimalComma) === number ? number : `${number}0`;

/** For a field that has passed its form's checks. */
export function requireNumber(typed: string): Decimal {
  const number = numberOf(typed);
  if (number === undefined) throw new Error(`“${typed}” is not a number.`);
  return number;
}

/** What a number field holds, as the console writes it. Nothing if it is empty. */
export function typedWords(typed: string): string | undefined {
  const number = numberOf(typed);
  if (number !== undefined) return amount(number);
  return typed === "" ? undefined : `“${typed}”`;
}

export const sum = (amounts: Decimal[]) => amounts.reduce((total, each) => total.plus(each), Big(0)).toFixed();

export const difference = (a: Decimal, b: Decimal) => Big(a).minus(b).toFixed();

export const exceeds = (a: Decimal, b: Decimal) => Big(a).gt(b);

export const size = (decimal: Decimal) => decimal.replace("-", "");

/** What the counterparty pays the desk. Below zero, the desk pays. */
export const paymentOf = ({ side, quantity, price }: Pick<Terms, "side" | "quantity" | "price">) =>
  Big(quantity)
    .times(price)
    .times(side === "buy" ? 1 : -1)
    .toFixed();
