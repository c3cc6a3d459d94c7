import type { ChangeOptions, Firmquote, NewQuote, Side, Terms } from "../../../../client/index.ts";
import { dealWords } from "../text/deal.ts";
import { numberOf } from "../text/numbers.ts";

/** What is typed to price a quote. `buy` and `sell` are the prices for those sides of the counterparty's. */
export const PRICING = { buy: "", sell: "", seconds: "300", reserve: false };

export type Pricing = typeof PRICING;

/** What is to be priced. With no side, it is both. */
export type Subject = Omit<Terms, "side" | "price"> & { side: Side | null };

/** The bid comes first, as on any dealer's screen. */
export const sidesOf = (side: Side | null): Side[] => (side ? [side] : ["sell", "buy"]);

/** The terms of each side whose price can be read. */
export function legsOf({ counterpartyId, instrument, side, quantity, currency }: Subject, pricing: Pricing): Terms[] {
  return sidesOf(side).flatMap((side) => {
    const price = numberOf(pricing[side]);
    return price === undefined ? [] : { counterpartyId, instrument, side, quantity, price, currency };
  });
}

export const legsWords = (legs: Terms[], name: string) => legs.map((leg) => dealWords(leg, name)).join(", or ");

/** The two sides of a two-way price are a group, of which at most one trades. */
export async function issue(client: Firmquote, quotes: NewQuote[], options: ChangeOptions) {
  return { quotes: await client.issueQuotes(quotes, { ...options, exclusive: quotes.length > 1 }) };
}
