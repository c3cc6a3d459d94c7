import type { NewPrice, Price, Quote } from "../../../../client/index.ts";

export const quotesOf = ({ bid, offer }: Pick<Price, "bid" | "offer">): Quote[] =>
  [bid, offer].filter((quote) => quote !== null);

/** What a price keeps when its figures move. A tick states everything anew, so what it leaves out is lost. */
export const conditionsOf = ({ reserve, unit, reference, description, graceSeconds }: Quote) => ({
  reserve,
  unit,
  reference,
  description,
  graceSeconds,
});

/** The item of a tick that offers these sides, on the conditions of `quote`. */
export function priceOf(quote: Quote, sides: Quote[]): NewPrice {
  const { counterpartyId, instrument, currency } = quote;
  const item: NewPrice = { counterpartyId, instrument, currency, ...conditionsOf(quote) };
  for (const { side, price, quantity, minQuantity } of sides) {
    item[side === "sell" ? "bid" : "offer"] = { price, quantity, minQuantity };
  }
  return item;
}
