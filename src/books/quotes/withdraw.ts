import { type Sql, sql, table } from "../../platform/postgres/sql.ts";
import { NOW, type Statement } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { found, Refusal } from "../../platform/refusal.ts";
import type { Instant } from "../../platform/time.ts";
import type { NewEvent } from "../events/append.ts";
import { type Ending, endQuotes } from "./end.ts";
import { asQuote, isLive, type Quote } from "./quote.ts";
import { type LockedQuote, lockQuotes } from "./store.ts";
import type { Closure, MassCancels } from "./withdrawn.ts";
import { earlierOf, MASS_CANCELS } from "./withdrawn.ts";

// A withdrawal is anything that ends a quote early. It wins unless an accept of that quote arrived before it.

/** For those of these locked quotes that have an undecided accept, the stamp of its first attempt. */
export type FirstAccepts = (tx: Transaction, quoteIds: string[]) => Promise<Map<string, number>>;

/** When a withdrawal arrived, and from whom. */
export interface Arrival extends Closure {
  actor: string;
  /** Null if it has no stamp from Redis. */
  receivedAt: Instant | null;
  /** Set where the edge that took it could not finish it, to the time as of which it is judged. */
  lateSince: Instant | null;
  firstAccepts: FirstAccepts;
}

/** How a withdrawal ends a quote that no accept has reached. */
type HowToEnd = Pick<Ending, "status" | "successor" | "declineReason">;

const closureTable = table<Closure & { id: string }>("closure", {
  id: ["uuid", ({ id }) => id],
  stamp: ["bigint", ({ stamp }) => String(stamp)],
  actor: ["text", ({ actor }) => actor],
});

/** Works out what a withdrawal does to locked quotes, and gathers the effects to write them all at once. */
export class Withdrawing {
  readonly #endings: Ending[] = [];
  readonly #closures: (Closure & { id: string })[] = [];

  constructor(
    private readonly massCancels: MassCancels,
    private readonly firstAccepts: Map<string, number>,
    private readonly now: Instant,
  ) {}

  /** Whether a withdrawal that arrives thus ends a live quote, or finds that an accept came first. */
  wouldEnd(quote: LockedQuote, arrival: Closure): boolean {
    const { stamp } = earlierOf(this.massCancels.closureOf(quote), arrival);
    return (this.firstAccepts.get(quote.id) ?? stamp) >= stamp;
  }

  /** If a quote has lapsed and the expiry loop has not come by yet, it expires here. */
  expireIfLapsed(quote: LockedQuote): void {
    if (isLive(quote) && this.now >= quote.finalAt) this.#end(quote, { status: "expired" });
  }

  /**
   * Changes a live quote in place. It ends, or if an accept arrived first it becomes `closing`, and takes no later one.
   * `ending` is how it ends if this is its first withdrawal.
   */
  withdraw(quote: LockedQuote, arrival: Closure, ending: HowToEnd): void {
    this.expireIfLapsed(quote);
    if (!isLive(quote)) return;
    const earlier = this.massCancels.closureOf(quote);
    const { stamp, actor } = earlierOf(earlier, arrival);
    if (this.wouldEnd(quote, arrival)) {
      this.#end(quote, { ...(earlier ? { status: "cancelled" } : ending), actor });
      return;
    }
    Object.assign(quote, { status: "closing", closedStamp: stamp, closedBy: actor });
    this.#closures.push({ id: quote.id, stamp, actor });
  }

  writes(laterEvents: NewEvent[] = []): Sql[] {
    const close = sql`
      update quotes
      set closed_stamp = closure.stamp, closed_by = closure.actor, closed_at = coalesce(closed_at, ${this.now})
      from ${closureTable(this.#closures)} where quotes.id = closure.id`;
    return [...(this.#closures.length > 0 ? [close] : []), ...endQuotes(this.#endings, this.now, laterEvents)];
  }

  #end(quote: LockedQuote, ending: HowToEnd & Pick<Ending, "actor">): void {
    const { status, successor, declineReason = null } = ending;
    Object.assign(quote, { status, replacedBy: successor?.id ?? null, declineReason });
    const massCancel = this.massCancels.covering(quote)?.serial;
    this.#endings.push({ id: quote.id, counterpartyId: quote.counterpartyId, massCancel, ...ending });
  }
}

export const CANCELLED = { status: "cancelled" } as const;

/** Locks quotes, and ends each that `closure` or an earlier withdrawal reached before any accept did. */
export async function withdrawLocked(
  tx: Transaction,
  lock: Statement<LockedQuote[]>,
  closure: Closure | null,
  firstAccepts: FirstAccepts,
  how: HowToEnd = CANCELLED,
): Promise<LockedQuote[]> {
  const [quotes, massCancels, now] = await tx.pipeline(lock, MASS_CANCELS, NOW);
  const withdrawing = new Withdrawing(massCancels, await firstAccepts(tx, liveIds(quotes)), now);
  for (const quote of quotes) {
    const arrival = closure ?? massCancels.closureOf(quote);
    if (arrival) withdrawing.withdraw(quote, arrival, how);
  }
  tx.write(...withdrawing.writes());
  return quotes;
}

export const liveIds = (quotes: Quote[]) => quotes.filter(isLive).map(({ id }) => id);

export const cancelQuote = (tx: Transaction, id: string, arrival: Arrival) =>
  withdrawOne(tx, lockQuotes([id]), arrival, CANCELLED);

export const declineQuote = (
  tx: Transaction,
  id: string,
  owner: string | null,
  reason: string | null,
  arrival: Arrival,
) => withdrawOne(tx, lockQuotes([id], owner), arrival, { status: "declined", declineReason: reason });

/** Ending a quote again in the same way is no error. That it has closed or expired stands, even if this is refused. */
async function withdrawOne(tx: Transaction, lock: Statement<LockedQuote[]>, arrival: Arrival, how: HowToEnd) {
  const [locked] = await withdrawLocked(tx, lock, arrival, arrival.firstAccepts, how);
  const quote = asQuote(found(locked, "quote"));
  return quote.status === how.status ? quote : tooLate(quote);
}

/** For a withdrawal that found its quote ended, or an accept ahead of it. */
export function tooLate(quote: Quote): Refusal {
  const detail =
    quote.status === "closing"
      ? "An accept of this quote arrived first, and is being decided. No later one will count."
      : `The quote is ${quote.status}.`;
  return new Refusal("wrong_state", detail, { quote: asQuote(quote) });
}
