import Big from "big.js";
import type { Offer } from "../../../client/types.ts";
import { readingsOf } from "../../shared/browser/typed-number.ts";
import type { Input } from "./facts.ts";
import { amount, withUnit } from "./format.ts";
import type { Option } from "./view.ts";

export interface QuantityField {
  text: string;
  hint: string;
  /** Whether something is typed that will not do. */
  invalid: boolean;
  /** What the button for all fills in. */
  all: string;
  /** What Accept would bind. Nothing until the text has one reading, which the quote allows. */
  quantity: string | undefined;
  /** To pick from, where the text has two. */
  readings: Option[];
}

export const allowsPart = ({ minQuantity, quantity }: Offer) => minQuantity !== null && minQuantity !== quantity;

/** It never guesses between two readings, even if the quote allows only one: they are a thousand times apart. */
export function quantityField(offer: Offer, { typed = "", reading }: Input): QuantityField {
  const { quantity: most, quantityStep: step } = offer;
  const least = offer.minQuantity ?? most;
  const range = `${amount(least)} to ${withUnit(most, offer)}${step ? `, in steps of ${amount(step)}` : ""}`;
  const all = readingsOf(typed);
  const meant = all.length === 1 ? all[0] : all.find((one) => one === reading);
  const isPart = (part: Big) => part.gte(least) && part.lte(most) && (!step || part.mod(step).eq(0));
  const allowed = meant !== undefined && (meant === most || isPart(Big(meant)));
  const invalid = !allowed && typed !== "";

  let hint = `From ${range}.${offer.asOf ? "" : " The rest lapses."}`;
  if (invalid) hint = meant === undefined && all.length > 1 ? "Which do you mean?" : `Enter a number from ${range}.`;
  return {
    text: typed,
    hint,
    invalid,
    all: most,
    quantity: allowed ? meant : undefined,
    readings:
      all.length > 1 && !(typed === most && meant === most)
        ? all.map((value) => ({ value, lines: spelled(value), checked: value === meant }))
        : [],
  };
}

/** With no mark that could be misread in its turn. */
const spelled = (reading: string) =>
  reading.includes(".") ? [reading, `less than ${Math.floor(Number(reading)) + 1}`] : [reading];
