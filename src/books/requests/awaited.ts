import { batched } from "../../platform/batch.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { within } from "../../platform/time.ts";
import type { FeedWatcher } from "../events/watcher.ts";
import type { QuoteRequest } from "./request.ts";
import { findAnsweredOrEnded } from "./store.ts";

/** The open requests of one counterparty that callers are waiting on, each with those callers. */
type Waiters = Map<string, Set<() => void>>;

/** How long a look for a counterparty's events lasts, and so how long it outlives its last waiter. */
const WATCH_MS = 1000;

/**
 * Lets an edge's callers wait for the answers to requests. However many of a counterparty's requests are awaited, each
 * of its events costs one query, and wakes only those whose request has changed.
 */
export class AwaitedRequests {
  readonly #byCounterparty = new Map<string, Waiters>();
  readonly #check = batched((waiting: [id: string, Set<() => void>][]) => this.#wakeChanged(waiting));

  constructor(
    private readonly postgres: Postgres,
    private readonly feed: FeedWatcher,
    private readonly stopping: AbortSignal,
  ) {
    stopping.addEventListener("abort", () => {
      for (const waiters of this.#byCounterparty.values()) for (const wakes of waiters.values()) wakeAll(wakes);
    });
  }

  /** Resolves with true once a request may no longer be open, and with false if the time is up or the caller has gone. */
  async change({ id, counterpartyId }: Pick<QuoteRequest, "id" | "counterpartyId">, ms: number, signal: AbortSignal) {
    if (ms <= 0 || signal.aborted || this.stopping.aborted) return false;
    const waiters = this.#byCounterparty.get(counterpartyId) ?? this.#watch(counterpartyId);
    const wakes = waiters.get(id) ?? new Set();
    let wake = () => {};
    const woken = new Promise<true>((resolve) => {
      wake = () => resolve(true);
    });
    waiters.set(id, wakes.add(wake));
    signal.addEventListener("abort", wake);
    // It may have changed between the caller's read and now.
    void this.#check([[id, wakes]]);
    const changed = await within(ms, woken);
    signal.removeEventListener("abort", wake);
    if (wakes.delete(wake) && wakes.size === 0) waiters.delete(id);
    return changed === true && !signal.aborted;
  }

  #watch(counterpartyId: string): Waiters {
    const waiters: Waiters = new Map();
    const watch = this.feed.watch(counterpartyId);
    const follow = async () => {
      do if (await watch.next(WATCH_MS)) await this.#check([...waiters]);
      while (waiters.size > 0 && !this.stopping.aborted);
      this.#byCounterparty.delete(counterpartyId);
    };
    this.#byCounterparty.set(counterpartyId, waiters);
    void follow();
    return waiters;
  }

  async #wakeChanged(waiting: [id: string, Set<() => void>][]): Promise<never[]> {
    // If this read fails, all are woken, and their own reads tell them why.
    const changed = await this.postgres
      .run(findAnsweredOrEnded(waiting.map(([id]) => id)), "prepared")
      .catch(() => null);
    for (const [id, wakes] of waiting) if (changed?.has(id) ?? true) wakeAll(wakes);
    return [];
  }
}

function wakeAll(wakes: Set<() => void>): void {
  for (const wake of wakes) wake();
}
