import type { ChangeOptions, Firmquote, NewQuote, Quote, Side, Terms } from "../../../../client/index.ts";
import { dealWords } from "../text/deal.ts";
import { amount, duration, isolated } from "../text/format.ts";
import { exceeds, numberOf } from "../text/numbers.ts";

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

export const isCrossed = ([bid, offer]: Terms[]) => Boolean(bid && offer && exceeds(bid.price, offer.price));

export const legsWords = (legs: Terms[], name: string) => legs.map((leg) => dealWords(leg, name)).join(", or ");

export const LIFETIMES = [15, 30, 60, 300, 900, 3600, 14_400, 86_400, 604_800];

/** The console names a quote's end and not its life, so that life is off by the clocks and the way to the server. */
const SLACK_SECONDS = 2;

/** The life that a quote was given, in seconds. */
export function lifeOf({
  asOf,
  createdAt,
  expiresAt,
}: Pick<Quote, "createdAt" | "expiresAt"> & Partial<Pick<Quote, "asOf">>): number {
  const seconds = (Date.parse(expiresAt) - Date.parse(asOf ?? createdAt)) / 1000;
  if (Number.isInteger(seconds)) return seconds;
  return LIFETIMES.find((life) => Math.abs(life - seconds) < SLACK_SECONDS) ?? Math.max(1, Math.round(seconds));
}

type Conditions = Partial<Pick<Quote, "minQuantity" | "reserve" | "unit" | "reference" | "description">>;

/** All that a quote says beside its deal and its life. */
export function conditionWords({ minQuantity, reserve, unit, reference, description }: Conditions): string[] {
  return [
    minQuantity && `may be taken in part, from ${amount(minQuantity)}`,
    reserve && "reserves credit",
    unit && `counted in ${isolated(unit)}`,
    reference && `reference ${isolated(reference)}`,
    description && `note: ${isolated(description)}`,
  ].flatMap((words) => words || []);
}

/** As in "Good for 15 seconds · reserves credit". */
export const offerWords = (seconds: string, conditions: Conditions) =>
  [`Good for ${duration(Number(seconds))}`, ...conditionWords(conditions)].join(" · ");

/** The two sides of a two-way price are a group, of which at most one trades. */
export async function issue(
  client: Firmquote,
  quotes: NewQuote[],
  options: ChangeOptions & { unlessQuoted?: boolean },
) {
  return { quotes: await client.issueQuotes(quotes, { ...options, exclusive: quotes.length > 1 }) };
}
