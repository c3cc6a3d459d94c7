import { nameOfPrice } from "../../books/prices/price.ts";
import type { Deal, Scope } from "../../books/quotes/scope.ts";
import { inScope } from "../../books/quotes/scope.ts";
import type { QuoteToDecide } from "../../books/quotes/store.ts";

/** The quotes that a withdrawal may end: all in its scope, or of those only the named quotes, group or prices. */
export interface Cover extends Scope {
  quoteIds?: string[];
  groupId?: string;
  tick?: TickCover;
}

/** The quotes of these prices that were made no later than `asOf`. */
export interface TickCover {
  /** In milliseconds since the epoch. */
  asOf: number;
  prices: string[];
}

/** A recorded withdrawal, as far as every format of it can be read. */
export interface Recorded {
  id: string;
  /** See format.ts. */
  v: number;
  stamp: number;
  receivedAt: number;
  /** When a worker may take it over from the edge that recorded it. */
  dueAt: number;
  cover: Cover;
}

/** The withdrawals that had arrived, and were not yet carried out, when a worker read its batch. */
export class Outstanding {
  /** By the quote, group or price that they name. Those that name none are under null. */
  readonly #byName = new Map<string | null, Recorded[]>();

  constructor(withdrawals: Recorded[]) {
    for (const withdrawal of withdrawals) {
      const { quoteIds, tick, groupId = null } = withdrawal.cover;
      for (const name of quoteIds ?? tick?.prices ?? [groupId]) {
        const named = this.#byName.get(name) ?? [];
        this.#byName.set(name, named);
        named.push(withdrawal);
      }
    }
  }

  /** The id of one that arrived before this stamp, and may end this quote. Only Postgres knows whether it will. */
  before(quote: Deal & Pick<QuoteToDecide, "id" | "groupId" | "asOf">, stamp: number): string | undefined {
    if (this.#byName.size === 0) return undefined;
    const names = new Set([null, quote.id, quote.groupId, quote.asOf === null ? null : nameOfPrice(quote)]);
    const covers = ({ tick, ...scope }: Cover) => inScope(scope, quote) && (!tick || (quote.asOf ?? 0) <= tick.asOf);
    const candidates = [...names].flatMap((name) => this.#byName.get(name) ?? []);
    return candidates.find((withdrawal) => withdrawal.stamp < stamp && covers(withdrawal.cover))?.id;
  }
}
