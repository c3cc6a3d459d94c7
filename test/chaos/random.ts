import { createHash } from "node:crypto";

/**
 * A stream of choices that depends only on its name. Each lane of faults and each client has its own, so a seed
 * repeats their choices however the processes happen to interleave.
 */
export class Random {
  #state;

  constructor(...name) {
    this.#state = createHash("sha256").update(name.join("/")).digest().readUInt32BE() || 1;
  }

  /** Above 0 and below 1, by Marsaglia's xorshift. */
  next() {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return (this.#state >>> 0) / 2 ** 32;
  }

  fork = () => new Random(this.next());
  chance = (share) => this.next() < share;
  between = (least, most) => least + Math.floor(this.next() * (most - least + 1));
  pick = (items) => items[this.between(0, items.length - 1)];

  shuffled(items) {
    const rest = [...items];
    return items.map(() => rest.splice(this.between(0, rest.length - 1), 1)[0]);
  }
}

export const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
