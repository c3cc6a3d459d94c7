import Big from "big.js";
import { groupBy } from "../../platform/collections.ts";
import { Refusal } from "../../platform/refusal.ts";
import type { Terms } from "../../platform/schema/shapes.ts";

type Grouped = Terms & { groupId: string | null };

/**
 * Finds the quotes that would give one counterparty a group whose bid is above its offer, in one instrument and
 * currency. That is a slip, most often of the two sides, and the counterparty would be sure to gain by it.
 */
export function findCrossed<Q extends Grouped>(quotes: Q[]): Map<Q, Refusal> {
  const crossed = new Map<Q, Refusal>();
  const marketOf = (quote: Q) => `${quote.groupId} ${quote.counterpartyId} ${quote.currency} ${quote.instrument}`;
  const grouped = quotes.filter(({ groupId }) => groupId);
  for (const market of groupBy(grouped, marketOf).values()) {
    const rising = market.toSorted((a, b) => Big(a.price).cmp(b.price));
    const [bid, offer] = [rising.findLast(({ side }) => side === "sell"), rising.find(({ side }) => side === "buy")];
    if (!bid || !offer || Big(bid.price).lte(offer.price)) continue;
    const detail = `The bid, ${bid.price}, is above the offer, ${offer.price}, for ${bid.counterpartyId} in ${bid.instrument}. The bid is the quote with the side sell.`;
    for (const quote of market) crossed.set(quote, new Refusal("crossed", detail));
  }
  return crossed;
}

export function refuseCrossed(quotes: Grouped[]): void {
  const [refusal] = findCrossed(quotes).values();
  if (refusal) throw refusal;
}
