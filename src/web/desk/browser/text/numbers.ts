import Big from "big.js";
import type { Decimal, Terms } from "../../../../client/index.ts";
import { readingsOf } from "../../../shared/browser/typed-number.ts";

const SCALES: Record<string, string> = { k: "1e3", m: "1e6", bn: "1e9" };

/** Every number that the text may mean. As dealers do, it may end in k, m or bn. */
export function meaningsOf(typed: string): Decimal[] {
  const [, digits = typed, suffix = ""] = /^(.*?)\s*(k|m|bn)\s*$/i.exec(typed) ?? [];
  const scale = SCALES[suffix.toLowerCase()] ?? "1";
  return readingsOf(digits).map((reading) => Big(reading).times(scale).toFixed());
}

/**
 * The number, or nothing while that is in doubt. `1,000` and `1.500` are in doubt. `1.085` is not, since it is written
 * exactly as the console writes that number, but its field shows the other meaning.
 */
export function numberOf(typed: string): Decimal | undefined {
  const [first, second] = meaningsOf(typed);
  return second === undefined || first === typed.trim() ? first : undefined;
}

/** For a field that has passed its form's checks. */
export function requireNumber(typed: string): Decimal {
  const number = numberOf(typed);
  if (number === undefined) throw new Error(`“${typed}” is not a number.`);
  return number;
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
