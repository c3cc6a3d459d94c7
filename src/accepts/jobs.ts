import type { Log } from "../lib/log.ts";
import { type Arrival, MAX_PACK } from "./pending.ts";
import { type AcceptQueue, jobName } from "./queue.ts";
import type { Results } from "./results.ts";

/** The longest that one job holds the next back, should its answer be slow or never come. */
const PATIENCE_MS = 50;

/**
 * Enqueues an edge's recorded intents. A job leaves at once if the one before it has been answered, or if it is full.
 * Else it gathers what arrives meanwhile. So jobs are made no faster than workers finish them, and grow with the load.
 */
export class Jobs {
  readonly #gathered: Arrival[] = [];
  #unanswered = 0;

  constructor(
    private readonly queue: AcceptQueue,
    private readonly results: Results,
    private readonly log: Log,
  ) {}

  get idle(): boolean {
    return this.#unanswered === 0;
  }

  add(arrivals: Arrival[]): void {
    this.#gathered.push(...arrivals);
    while (this.#gathered.length >= (this.idle ? 1 : MAX_PACK)) void this.send(this.#gathered.splice(0, MAX_PACK));
  }

  /** `recorded` is for a job that goes before Redis has answered: if it turns out false, nothing is waited for. */
  async send(arrivals: Arrival[], recorded: Promise<boolean> | true = true): Promise<void> {
    const accepts = arrivals.map(({ quoteId, sender }) => ({ quoteId, counterpartyId: sender.counterpartyId }));
    // A job is decided as a whole, so one of its results stands for all.
    const watch = this.results.watch(
      accepts.slice(-1).map(({ quoteId }) => quoteId),
      null,
    );
    this.#unanswered++;
    try {
      await this.queue.add(jobName({ accepts }), { accepts });
      if (await recorded) await watch.until(watch.quoteIds, PATIENCE_MS);
    } catch (err) {
      this.log.warn({ err }, "could not enqueue; the sweep will take up what was recorded");
    }
    this.results.unwatch(watch);
    this.#unanswered--;
    this.add([]);
  }
}
