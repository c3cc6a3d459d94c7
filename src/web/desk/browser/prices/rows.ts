import Big from "big.js";
import type { Decimal, Price, Quote } from "../../../../client/index.ts";
import type { Directory } from "../state/directory.ts";
import { amount } from "../text/format.ts";
import { asTyped } from "../text/numbers.ts";
import { groupBy, type Standing } from "./standing.ts";
import { quotesOf } from "./terms.ts";

export const SIDES = ["bid", "offer"] as const;
export type SideName = (typeof SIDES)[number];

/** The fields of one row. A side with no price is pulled. */
export type Typed = Record<SideName | "quantity" | "minQuantity" | "unit" | "currency", string>;

/** One instrument, as it stands for the chosen counterparties. */
export interface Row {
  instrument: Directory["instruments"][number];
  live: Price[];
  usedUp: Price[];
  refused: number;
  /** How many counterparties that are not chosen have a live price in it. */
  others: number;
  /** The different prices that each side is live at, lowest first. */
  levels: Record<SideName, Decimal[]>;
  /** What its fields open on. */
  stored: Typed;
  /** What this tab last posted, which still tells of a slip after that price has ended. */
  last: Typed | undefined;
}

export function rowsOf(
  instruments: Directory["instruments"],
  standing: Standing,
  chosen: Set<string>,
  posted: Record<string, Typed>,
): Row[] {
  const [live, usedUp, refused] = [standing.live, standing.usedUp, standing.refused].map((prices) =>
    groupBy<Price>(prices, ({ instrument }) => instrument),
  );
  return instruments.map((instrument) => {
    const { symbol } = instrument;
    const among = (prices: typeof live) => prices?.get(symbol)?.filter((it) => chosen.has(it.counterpartyId)) ?? [];
    const own = { live: among(live), usedUp: among(usedUp), last: posted[symbol] };
    return {
      ...own,
      instrument,
      refused: among(refused).length,
      others: (live?.get(symbol)?.length ?? 0) - own.live.length,
      levels: { bid: levelsOf(own.live, "bid"), offer: levelsOf(own.live, "offer") },
      stored: storedOf([...own.live, ...own.usedUp], own.last),
    };
  });
}

export const levelsOf = (prices: Price[], side: SideName): Decimal[] =>
  [...new Set(prices.flatMap((price) => price[side]?.price ?? []))].sort((a, b) => Big(a).cmp(b));

/** As in "1.0823", or "1.082 to 1.0823". */
export const levelWords = (levels: Decimal[]) =>
  levels
    .filter((_, i) => i === 0 || i === levels.length - 1)
    .map(amount)
    .join(" to ");

/** A field on which the counterparties differ is left empty. So is a price that has ended, since it may be stale. */
function storedOf(prices: Price[], last: Typed | undefined): Typed {
  const quotes = prices.flatMap(quotesOf);
  if (quotes.length === 0)
    return { quantity: "", minQuantity: "", unit: "", currency: "", ...last, bid: "", offer: "" };
  const common = (among: Quote[], field: "price" | "quantity" | "minQuantity" | "unit" | "currency") =>
    (among.every((quote) => quote[field] === among[0]?.[field]) && among[0]?.[field]) || "";
  const typed = (number: string) => number && asTyped(number);
  const level = (side: SideName) =>
    typed(
      common(
        prices.flatMap((price) => price[side] ?? []),
        "price",
      ),
    );
  return {
    bid: level("bid"),
    offer: level("offer"),
    quantity: typed(common(quotes, "quantity")),
    minQuantity: typed(common(quotes, "minQuantity")),
    unit: common(quotes, "unit"),
    currency: common(quotes, "currency"),
  };
}
