import { byId } from "../../platform/collections.ts";
import type { Sql } from "../../platform/postgres/sql.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import type { Instant } from "../../platform/time.ts";
import { isLive } from "../quotes/quote.ts";
import type { Deal } from "../quotes/scope.ts";
import type { LockedQuote } from "../quotes/store.ts";
import { type FirstAccepts, liveIds } from "../quotes/withdraw.ts";
import { nameOfPrice } from "./price.ts";
import { lockPrices, lockQuotesOfPrices, registerPrices, type StoredPrice, updatePrices } from "./store.ts";

/** Prices and their quotes, locked for one transaction. */
export class LockedPrices {
  readonly #ticked = new Set<StoredPrice>();

  static async lock(tx: Transaction, deals: Deal[], firstAccepts: FirstAccepts): Promise<LockedPrices> {
    const names = deals.map(nameOfPrice);
    const [, prices, quotes] = await tx.pipeline(registerPrices(deals), lockPrices(names), lockQuotesOfPrices(names));
    const byName = new Map(prices.map((price) => [price.name, price]));
    return new LockedPrices(byName, byId(quotes), await firstAccepts(tx, liveIds(quotes)));
  }

  private constructor(
    private readonly prices: Map<string, StoredPrice>,
    readonly quotes: Map<string | null, LockedQuote>,
    /** By quote, the stamp of its undecided accept. */
    readonly firstAccepts: Map<string, number>,
  ) {}

  /** Undefined if its counterparty is unknown. */
  of(deal: Deal): StoredPrice | undefined {
    return this.prices.get(nameOfPrice(deal));
  }

  /** The quotes of a price's latest tick, whatever has become of them. */
  sidesOf({ bidId, offerId }: StoredPrice): LockedQuote[] {
    return [bidId, offerId].flatMap((id) => this.quotes.get(id) ?? []);
  }

  /** With `before`, only those of the ticks that were made before then. */
  liveQuotesOf({ closingIds, bidId, offerId }: StoredPrice, before?: Instant): LockedQuote[] {
    return [...closingIds, bidId, offerId]
      .flatMap((id) => this.quotes.get(id) ?? [])
      .filter((quote) => isLive(quote) && (!before || (quote.asOf ?? "") < before));
  }

  /** Makes a tick the price's latest. Withdraw the price's quotes first. */
  record(price: StoredPrice, tick: Omit<StoredPrice, "name" | "closingIds">): void {
    this.#ticked.add(Object.assign(price, { closingIds: liveIds(this.liveQuotesOf(price)) }, tick));
  }

  writes(): Sql[] {
    return this.#ticked.size > 0 ? [updatePrices([...this.#ticked])] : [];
  }
}
