import { setTimeout as sleep } from "node:timers/promises";
import { batched } from "./batch.ts";
import { WAITS } from "./bounds.ts";
import { Outage } from "./errors.ts";
import { every, type Running } from "./every.ts";
import type { Log } from "./log.ts";
import { within } from "./time.ts";

const REFRESH_MS = 1000;
/** However many unknown names are tried, Postgres is asked at most this often. */
const MIN_GAP_MS = 50;

/** An entry that is new or has changed, or with no `entry` one that is gone. */
export interface Revised<Entry> {
  name: string;
  entry: Entry | undefined;
  revision: number;
}

/** A table of credentials, kept in memory so that an edge can go on checking them while Postgres is down. */
export class RefreshingCache<Entry> implements Running {
  readonly #entries = new Map<string, Entry>();
  #revision = 0;
  #loadedAt = Number.NEGATIVE_INFINITY;
  readonly #refresh = batched<null, never>(() => this.#loadChanges());
  readonly #loop: Running;

  /** `load` gives what has changed after a revision. `first` is what it gave for revision 0. */
  constructor(
    name: string,
    log: Log,
    private readonly load: (after: number) => Promise<Revised<Entry>[]>,
    first: Revised<Entry>[],
  ) {
    this.#apply(first);
    this.#loop = every(REFRESH_MS, `reading ${name}`, log, () => this.#refresh([null]));
  }

  async #loadChanges(): Promise<never[]> {
    const early = this.#loadedAt + MIN_GAP_MS - performance.now();
    if (early > 0) await sleep(early);
    this.#loadedAt = performance.now();
    this.#apply(await this.load(this.#revision));
    return [];
  }

  #apply(changes: Revised<Entry>[]): void {
    for (const { name, entry, revision } of changes) {
      if (entry) this.#entries.set(name, entry);
      else this.#entries.delete(name);
      this.#revision = Math.max(this.#revision, revision);
    }
  }

  peek(name: string): Entry | undefined {
    return this.#entries.get(name);
  }

  /** A miss waits for a fresh copy, so a new entry works at once. It throws an `Outage` if none can be had. */
  async get(name: string): Promise<Entry | undefined> {
    if (!this.#entries.has(name)) await this.fresh();
    return this.#entries.get(name);
  }

  /** Waits for a copy that was read after this call. */
  async fresh(): Promise<void> {
    if (!(await within(WAITS.unknownKeyMs, this.#refresh([null])))) throw new Outage("Postgres", "no answer in time");
  }

  close(): Promise<void> {
    return this.#loop.close();
  }
}
