import Big from "big.js";
import currencies from "currency-codes";
import { type Decimal, format } from "./decimal.ts";

/** ISO 4217 gives metals and units of account no minor unit, which the library writes as 0 digits. */
const NO_MINOR_UNIT = new Set("XAG XAU XBA XBB XBC XBD XDR XPD XPT XSU XTS XUA XXX".split(" "));

const DIGITS = new Map([
  // The Caribbean guilder is newer than the library's list.
  ["XCG", 2],
  ...currencies.data.filter(({ code }) => !NO_MINOR_UNIT.has(code)).map(({ code, digits }) => [code, digits] as const),
]);

/** A sum as it can be paid: rounded half away from zero to its currency's minor unit, if ISO 4217 gives it one. */
export function roundToMinorUnit(sum: Decimal, currency: string): Decimal {
  const digits = DIGITS.get(currency);
  return digits === undefined ? sum : format(Big(sum).round(digits, Big.roundHalfUp));
}
