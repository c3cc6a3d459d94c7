import { setTimeout as sleep } from "node:timers/promises";
import type { Log } from "../platform/log.ts";
import type { Incoming } from "./pending.ts";
import { MAX_BATCH } from "./pending.ts";
import { type AcceptQueue, jobName } from "./queue.ts";
import type { ResultChannel } from "./result-channel.ts";

/** The longest that a job waits for its answer, should that be slow or never come. */
const PATIENCE_MS = 50;
/** A job of this many is worth its fixed cost, even beside another. */
const CROWD = 32;
/** How long the callers of a crowded job get to come back with their next accepts. */
const RETURN_MS = 5;

/**
 * Enqueues an edge's accepts. A job leaves at once if no other is out. Else it gathers what arrives, until those are
 * answered or it is nearly as large as they are. So jobs grow with the load, and in a crowd they take turns: the edge
 * answers the callers of one while a worker decides the other.
 */
export class Jobs {
  readonly #gathered: Incoming[] = [];
  #lastIsNew: Promise<boolean> | true = true;
  /** The accepts in jobs that are out. */
  #out = 0;

  constructor(
    private readonly queue: AcceptQueue,
    private readonly results: ResultChannel,
    private readonly log: Log,
  ) {}

  /** `lastIsNew` is for arrivals that Redis has yet to answer for: if it turns out false, nothing is waited for. */
  add(arrivals: Incoming[], lastIsNew: Promise<boolean> | true = true): void {
    if (arrivals.length === 0) return;
    this.#gathered.push(...arrivals);
    this.#lastIsNew = lastIsNew;
    this.#sendDue();
  }

  #sendDue(): void {
    while (this.#gathered.length >= this.#dueAt()) void this.#send(this.#gathered.splice(0, MAX_BATCH));
  }

  #dueAt(): number {
    return this.#out === 0 ? 1 : Math.min(Math.max(CROWD, 0.75 * this.#out), MAX_BATCH);
  }

  async #send(arrivals: Incoming[]): Promise<void> {
    const accepts = arrivals.map(({ quoteId, sender }) => ({ quoteId, counterpartyId: sender.counterpartyId }));
    // A job is decided as a whole, so one of its results stands for all.
    const last = accepts.slice(-1).map(({ quoteId }) => quoteId);
    const [watch, lastIsNew] = [this.results.watch(last, null), this.#lastIsNew];
    this.#out += accepts.length;
    try {
      await this.queue.add(jobName({ accepts }), { accepts });
      if (await lastIsNew) await watch.until(last, PATIENCE_MS);
    } catch (err) {
      this.log.warn({ err }, "could not enqueue; the sweep will take up what was recorded");
    }
    this.results.unwatch(watch);
    if (accepts.length >= CROWD) await sleep(RETURN_MS);
    this.#out -= accepts.length;
    this.#sendDue();
  }
}
