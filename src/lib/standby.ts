import type { Mode, Postgres, Transaction } from "./postgres.ts";

type Work<T> = (tx: Transaction) => Promise<T>;

/**
 * Opens a `prepared` transaction ahead of its work, which then need not wait for that. It holds no lock meanwhile, but
 * SQL's `now()` is early by as much as it has waited.
 */
export class Standby implements Pick<Postgres, "transaction"> {
  /** Whether the last one that was opened has yet to end. */
  #busy = false;
  /** Hands work to the transaction that waits, if one does. */
  #hand: (<T>(work: Work<T>) => Promise<T>) | undefined;

  constructor(private readonly postgres: Postgres) {}

  /** If no work comes within `mostMs`, the transaction ends empty. A fault is reported only to work that meets it. */
  open(mostMs: number): void {
    if (this.#busy) return;
    this.#busy = true;
    const awaitWork = (tx: Transaction) =>
      new Promise((resolve) => {
        const timer = setTimeout(() => this.#hand?.(async () => {}), mostMs);
        this.#hand = <T>(work: Work<T>) => {
          clearTimeout(timer);
          this.#hand = undefined;
          resolve(Promise.resolve(tx).then(work));
          return ended as Promise<T>;
        };
      });
    const ended = this.postgres.transaction(awaitWork, "prepared").finally(() => {
      this.#busy = false;
    });
    ended.catch(() => {});
  }

  transaction<T>(work: Work<T>, mode?: Mode): Promise<T> {
    return this.#hand && mode === "prepared" ? this.#hand(work) : this.postgres.transaction(work, mode);
  }
}
