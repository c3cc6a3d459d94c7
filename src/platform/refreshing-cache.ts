import { setTimeout as sleep } from "node:timers/promises";
import { batched } from "./batch.ts";
import { Outage } from "./errors.ts";
import { every, type Running } from "./every.ts";
import type { Log } from "./log.ts";
import { within } from "./time.ts";

const REFRESH_MS = 1000;
/** However many unknown names are tried, Postgres is asked at most this often. */
const MIN_GAP_MS = 50;
const MISS_TIMEOUT_MS = 2500;

/** A small table of credentials, kept in memory so that an edge can go on checking them while Postgres is down. */
export class RefreshingCache<Entry> implements Running {
  #entries: Map<string, Entry>;
  #loadedAt = Number.NEGATIVE_INFINITY;
  readonly #refresh: () => Promise<unknown>;
  readonly #loop: Running;

  constructor(name: string, log: Log, load: () => Promise<Map<string, Entry>>, first = new Map<string, Entry>()) {
    this.#entries = first;
    const shared = batched<null, never>(async () => {
      const early = this.#loadedAt + MIN_GAP_MS - performance.now();
      if (early > 0) await sleep(early);
      this.#loadedAt = performance.now();
      this.#entries = await load();
      return [];
    });
    this.#refresh = () => shared([null]);
    this.#loop = every(REFRESH_MS, `reading ${name}`, log, this.#refresh);
  }

  /** A miss waits for a fresh copy, so a new entry works at once. It throws an `Outage` if none can be had. */
  async get(name: string): Promise<Entry | undefined> {
    if (!this.#entries.has(name)) await this.fresh();
    return this.#entries.get(name);
  }

  /** Waits for a copy that was read after this call. */
  async fresh(): Promise<void> {
    if (!(await within(MISS_TIMEOUT_MS, this.#refresh()))) throw new Outage("Postgres", "no answer in time");
  }

  close(): Promise<void> {
    return this.#loop.close();
  }
}
