import Big from "big.js";

/** An exact amount, written with no exponent and no trailing zeros. */
export type Decimal = string;

const MAX_DIGITS = 18;
/** A double holds any decimal of this many digits. One with more may not be what its sender wrote. */
const MAX_NUMBER_DIGITS = 15;

export const format = (amount: Big): Decimal => amount.toFixed();

export const notionalOf = ({ price, quantity }: { price: Decimal; quantity: Decimal }): Decimal =>
  format(Big(price).abs().times(quantity));

export function parseDecimal(input: string | number): { value: Decimal } | { error: string } {
  if (typeof input === "string" && !/^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(input.trim())) {
    return { error: 'must be a plain decimal such as "1000.5": no separators or unit, and a point for decimals' };
  }
  const amount = Big(typeof input === "string" ? input.trim().replace(/^\+/, "") : input);
  if (typeof input === "number" && amount.c.length > MAX_NUMBER_DIGITS) {
    return { error: `has more than ${MAX_NUMBER_DIGITS} significant digits for a JSON number: send it as a string` };
  }
  if (amount.e >= MAX_DIGITS || amount.c.length - amount.e - 1 > MAX_DIGITS) {
    return { error: `must have at most ${MAX_DIGITS} digits on each side of the point` };
  }
  return { value: format(amount) };
}
