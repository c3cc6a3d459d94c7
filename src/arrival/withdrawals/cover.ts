import type { Quote } from "../../books/quotes/quote.ts";
import type { Deal, Scope } from "../../books/quotes/scope.ts";
import { inScope } from "../../books/quotes/scope.ts";

/** The quotes that a withdrawal may end: all in its scope, or of those only the named quotes, or the named group's. */
export interface Cover extends Scope {
  quoteIds?: string[];
  groupId?: string;
}

/** A recorded withdrawal, as far as every format of it can be read. */
export interface Recorded {
  id: string;
  /** See format.ts. */
  v: number;
  stamp: number;
  receivedAt: number;
  /** When its edge's time is up. */
  dueAt: number;
  cover: Cover;
}

/** The withdrawals that had arrived, and were not yet carried out, when a worker read its batch. */
export class Outstanding {
  /** By the quote or the group that they name. Those that name neither are under null. */
  readonly #byName = new Map<string | null, Recorded[]>();

  constructor(withdrawals: Recorded[]) {
    for (const withdrawal of withdrawals) {
      const { quoteIds, groupId = null } = withdrawal.cover;
      for (const name of quoteIds ?? [groupId]) {
        const named = this.#byName.get(name) ?? [];
        this.#byName.set(name, named);
        named.push(withdrawal);
      }
    }
  }

  /** The id of one that arrived before this stamp, and may end this quote. Only Postgres knows whether it will. */
  before(quote: Deal & Pick<Quote, "id" | "groupId">, stamp: number): string | undefined {
    if (this.#byName.size === 0) return undefined;
    const candidates = [...new Set([null, quote.id, quote.groupId])].flatMap((name) => this.#byName.get(name) ?? []);
    return candidates.find((withdrawal) => withdrawal.stamp < stamp && inScope(withdrawal.cover, quote))?.id;
  }
}
