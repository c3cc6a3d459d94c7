import Big from "big.js";
import type { Quote } from "../../../client/types.ts";
import { readingsOf } from "../../shared/browser/typed-number.ts";
import type { Facts } from "./facts.ts";
import { amount, withUnit } from "./format.ts";
import type { Option } from "./view.ts";

export interface QuantityField {
  text: string;
  hint: string;
  /** What Accept would bind. Nothing until the text has one reading, which the quote allows. */
  quantity: string | undefined;
  /** To pick from, where the text has two. */
  readings: Option[];
}

export const allowsPart = ({ minQuantity, quantity }: Quote) => minQuantity !== null && minQuantity !== quantity;

/** It never guesses between two readings, even if the quote allows only one: they are a thousand times apart. */
export function quantityField(quote: Quote, { typed, reading }: Facts): QuantityField {
  const least = quote.minQuantity ?? quote.quantity;
  const range = `${amount(least)} to ${withUnit(quote.quantity, quote)}`;
  const all = typed === undefined ? [quote.quantity] : readingsOf(typed);
  const meant = all.length === 1 ? all[0] : all.find((one) => one === reading);
  const allowed = meant !== undefined && Big(meant).gte(least) && Big(meant).lte(quote.quantity);

  let hint = `From ${range}. The rest lapses.`;
  if (!allowed) hint = meant === undefined && all.length > 1 ? "Which do you mean?" : `Enter a number from ${range}.`;
  return {
    text: typed ?? quote.quantity,
    hint,
    quantity: allowed ? meant : undefined,
    readings: all.length > 1 ? all.map((value) => ({ value, lines: spelled(value), checked: value === meant })) : [],
  };
}

/** With no mark that could be misread in its turn. */
const spelled = (reading: string) =>
  reading.includes(".") ? [reading, `less than ${Math.floor(Number(reading)) + 1}`] : [reading];
