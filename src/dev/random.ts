import { createHash } from "node:crypto";

/**
 * A stream of choices that depends only on its name. Each lane of faults and each client has its own, so a seed
 * repeats their choices however the processes happen to interleave.
 */
export class Random {
  #state: number;

  constructor(...name: (string | number)[]) {
    this.#state = createHash("sha256").update(name.join("/")).digest().readUInt32BE() || 1;
  }

  /** Above 0 and below 1, by Marsaglia's xorshift. */
  next(): number {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return (this.#state >>> 0) / 2 ** 32;
  }

  fork = () => new Random(this.next());
  chance = (share: number) => this.next() < share;
  between = (least: number, most: number) => least + Math.floor(this.next() * (most - least + 1));
  /** Undefined only if there are no items. */
  pick = <T>(items: readonly T[]) => items[this.between(0, items.length - 1)] as T;

  shuffled<T>(items: readonly T[]): T[] {
    const rest = [...items];
    return items.flatMap(() => rest.splice(this.between(0, rest.length - 1), 1));
  }
}
