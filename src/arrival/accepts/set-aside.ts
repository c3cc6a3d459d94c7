import { setTimeout as sleep } from "node:timers/promises";
import type { Running } from "../../platform/every.ts";

/** Set-aside counterparties are tried this many at once, each on a connection of its own. */
export const TRIED_AT_ONCE = 4;
/** How many of a counterparty's accepts such a try takes. */
const ACCEPTS_PER_TRY = 100;
/** The pause after a round of tries that got nobody going. */
const REST_MS = 150;

/** An accept that a worker knows of. With its counterparty, it is looked for in Postgres even if Redis has no record. */
export interface AcceptRef {
  quoteId: string;
  counterpartyId?: string;
}

interface Hooks {
  /** Tries to decide accepts of one counterparty, and says whether it got its locks. */
  attempt(accepts: AcceptRef[]): Promise<boolean>;
  /** Takes back the rest of a counterparty's accepts once it is no longer blocked. */
  resume(accepts: AcceptRef[]): void;
}

/**
 * The counterparties of batches that could not get their locks. Each is tried alone, in turn, while everybody else's
 * accepts go on. It is only in memory: the records stay, so if this worker dies the sweep finds them.
 */
export class SetAside implements Running {
  readonly #waiting = new Map<string, Set<string>>();
  #trying: Promise<void> | undefined;
  #closed = false;

  constructor(private readonly hooks: Hooks) {}

  get counterparties(): string[] {
    return [...this.#waiting.keys()];
  }

  has(counterpartyId: string): boolean {
    return this.#waiting.has(counterpartyId);
  }

  add(accepts: Required<AcceptRef>[]): void {
    for (const { quoteId, counterpartyId } of accepts) {
      this.#waiting.set(counterpartyId, (this.#waiting.get(counterpartyId) ?? new Set()).add(quoteId));
    }
    if (this.#waiting.size > 0) this.#trying ??= this.#tryAll();
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#trying;
  }

  async #tryAll(): Promise<void> {
    do {
      const freed = await Promise.all([...this.#waiting].slice(0, TRIED_AT_ONCE).map((entry) => this.#try(...entry)));
      if (!freed.includes(true)) await sleep(REST_MS);
    } while (this.#waiting.size > 0 && !this.#closed);
    this.#trying = undefined;
  }

  async #try(counterpartyId: string, quoteIds: Set<string>): Promise<boolean> {
    const refs = (ids: string[]) => ids.map((quoteId) => ({ quoteId, counterpartyId }));
    const tried = [...quoteIds].slice(0, ACCEPTS_PER_TRY);
    const gotLocks = await this.hooks.attempt(refs(tried));
    this.#waiting.delete(counterpartyId);
    if (gotLocks) this.hooks.resume(refs([...quoteIds].slice(tried.length)));
    else this.#waiting.set(counterpartyId, quoteIds);
    return gotLocks;
  }
}
