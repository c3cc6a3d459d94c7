import type { QuoteToDecide } from "../../books/quotes/store.ts";
import type { FirstAccepts } from "../../books/quotes/withdraw.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import type { AcceptRef } from "../inbox/record.ts";

/**
 * Within a group the earliest accept must be decided first, whichever job or worker has it. These are the accepts of
 * locked groups that one transaction will not decide.
 */
export class Rivals {
  readonly #byGroup = new Map<string | null, (AcceptRef & { stamp: number })[]>();

  /** Looks for accepts of those live quotes that are in the groups of a batch, and not in the batch. */
  static async find(tx: Transaction, others: QuoteToDecide[], firstAccepts: FirstAccepts): Promise<Rivals> {
    const rivals = new Rivals();
    const stamps = await firstAccepts(
      tx,
      others.map(({ id }) => id),
    );
    for (const quote of others) {
      const stamp = stamps.get(quote.id);
      if (stamp !== undefined) rivals.add(quote, stamp);
    }
    return rivals;
  }

  add({ id: quoteId, counterpartyId, groupId }: QuoteToDecide, stamp: number): void {
    if (groupId)
      this.#byGroup.set(groupId, [...(this.#byGroup.get(groupId) ?? []), { quoteId, counterpartyId, stamp }]);
  }

  /** Those that arrived before this stamp, in this quote's group. */
  before({ groupId }: QuoteToDecide, stamp: number): AcceptRef[] {
    return this.#byGroup.get(groupId)?.filter((rival) => rival.stamp < stamp) ?? [];
  }
}
