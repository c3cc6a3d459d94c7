import { priceNamed } from "../books/prices/price.ts";
import type { Cover } from "./withdrawals/cover.ts";

/** The accepts of one call. */
export interface Accepts {
  counterpartyId: string;
  quoteIds: string[];
}

type Covers = (accepts: Accepts) => boolean;

/** An edge does not know a quote's instrument or group, so a withdrawal by those may cover any of a counterparty's. */
function covering({ counterpartyId, quoteIds, tick }: Cover): Covers {
  if (tick) {
    const quoted = new Set(tick.prices.map((name) => priceNamed(name).counterpartyId));
    return (accepts) => quoted.has(accepts.counterpartyId);
  }
  const named = quoteIds && new Set(quoteIds);
  return (accepts) =>
    (counterpartyId ?? accepts.counterpartyId) === accepts.counterpartyId &&
    (!named || accepts.quoteIds.some((id) => named.has(id)));
}

/**
 * Makes Redis stamp an accept and a withdrawal of the same quote in the order in which they reached this edge. Without
 * it, a withdrawal, which does not queue, would overtake an accept that is queuing in its lane. Each waits only for what
 * arrived before it, so none can wait for ever.
 */
export class ArrivalOrder {
  /** Those that Redis has not answered yet, each with that answer. */
  readonly #accepts = new Map<Accepts, Promise<unknown>>();
  /** Those that have not been sent to Redis yet, each with the moment when it is. */
  readonly #withdrawals = new Map<Covers, Promise<unknown>>();

  async accept<T>(accepts: Accepts, stamp: () => Promise<T>): Promise<T> {
    const earlier = [...this.#withdrawals].flatMap(([covers, sent]) => (covers(accepts) ? [sent] : []));
    const stamped = earlier.length > 0 ? Promise.allSettled(earlier).then(stamp) : stamp();
    this.#accepts.set(accepts, stamped);
    try {
      return await stamped;
    } finally {
      this.#accepts.delete(accepts);
    }
  }

  /** `stamp` must write to the connection that accepts use, and at once: Redis then keeps the order. */
  withdrawal<T>(cover: Cover, stamp: () => Promise<T>): Promise<T> {
    const covers = covering(cover);
    const earlier = [...this.#accepts].flatMap(([accepts, stamped]) => (covers(accepts) ? [stamped] : []));
    if (earlier.length === 0) return stamp();
    const sent = Promise.allSettled(earlier).then(() => {
      this.#withdrawals.delete(covers);
      return { stamped: stamp() };
    });
    this.#withdrawals.set(covers, sent);
    return sent.then(({ stamped }) => stamped);
  }
}
