import { Outage } from "./errors.ts";
import { every, type Running } from "./every.ts";
import type { Log } from "./log.ts";
import { within } from "./time.ts";

const WRITE_MS = 1000;
/** A name's first entry is written at once, and then its next this much later, unless that is urgent. */
const REST_MS = 10_000;
/** What is unwritten at a shutdown is worth only this wait. */
const CLOSE_MS = 1000;

interface Writing<Entry> {
  create(name: string): Entry;
  isUrgent?(entry: Entry): boolean;
  write(entries: Entry[]): Promise<unknown>;
}

/** Gathers an entry for each name in memory, and writes them together in the background, so that no request waits for that. */
export class WriteBehind<Entry> implements Running {
  readonly #gathering = new Map<string, Entry>();
  /** When each name that is resting was written, by `performance.now()`. */
  readonly #written = new Map<string, number>();
  /** Kept through an outage. Nothing is added to it, so at most two entries of a name are held. */
  #unwritten: Entry[] = [];
  readonly #loop: Running;

  constructor(
    name: string,
    log: Log,
    private readonly writing: Writing<Entry>,
  ) {
    this.#loop = every(WRITE_MS, name, log, () => this.#write());
  }

  /** The entry that is written next under this name. Change it at once, and do not keep it. */
  entryOf(name: string): Entry {
    let entry = this.#gathering.get(name);
    if (!entry) {
      entry = this.writing.create(name);
      this.#gathering.set(name, entry);
    }
    return entry;
  }

  async close(): Promise<void> {
    const last = this.#loop.close().then(() => {
      this.#written.clear();
      return this.#write();
    });
    await within(CLOSE_MS, last).catch(() => {});
  }

  async #write(): Promise<void> {
    if (this.#unwritten.length === 0) this.#unwritten = this.#takeDue();
    if (this.#unwritten.length === 0) return;
    try {
      await this.writing.write(this.#unwritten);
      this.#unwritten = [];
    } catch (error) {
      // Any other failure would come again, and hold up all later entries.
      if (!(error instanceof Outage)) this.#unwritten = [];
      throw error;
    }
  }

  #takeDue(): Entry[] {
    const now = performance.now();
    for (const [name, at] of this.#written) if (now - at >= REST_MS) this.#written.delete(name);
    const due = [...this.#gathering].filter(
      ([name, entry]) => !this.#written.has(name) || this.writing.isUrgent?.(entry),
    );
    for (const [name] of due) {
      this.#gathering.delete(name);
      this.#written.set(name, now);
    }
    return due.map(([, entry]) => entry);
  }
}
