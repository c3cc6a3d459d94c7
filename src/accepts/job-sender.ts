import { batched } from "../platform/batch.ts";
import { noteUnlessOutage } from "../platform/internal-errors.ts";
import type { Log } from "../platform/log.ts";
import { redisOutage } from "../platform/redis.ts";
import { type Incoming, isNew, MAX_BATCH, type RecordStatus } from "./pending.ts";
import { type AcceptQueue, jobName } from "./queue.ts";
import type { ResultChannel } from "./result-channel.ts";

/** A job that is not decided by then no longer holds the next one back. */
const NEXT_JOB_WAIT_MS = 50;

interface Entry {
  arrival: Incoming;
  /** True until Redis says that it is a repeat, or was not recorded. */
  needsJob: boolean;
}

/**
 * Puts an edge's accepts on the queue, one job at a time. The next job waits briefly for the result of this one, and
 * names all that came meanwhile. So under load a job and its transaction are shared by many accepts, and an idle edge
 * sends one at once.
 */
export class JobSender {
  readonly #send = batched((entries: Entry[]) => this.#sendJob(entries), MAX_BATCH);
  #lastJobWasAnswered = false;

  constructor(
    private readonly queue: AcceptQueue,
    private readonly results: ResultChannel,
    private readonly log: Log,
  ) {}

  /**
   * `recording` is on its way to Redis over the queue's connection, so a job that follows it finds the records there.
   * While jobs are being answered, one may leave before the reply, and may so name a repeat, which does no harm.
   * Otherwise it names only what is new, so that repeats never lengthen a queue that is standing still.
   */
  async add(arrivals: Incoming[], recording: Promise<RecordStatus[]>): Promise<void> {
    const entries = arrivals.map((arrival) => ({ arrival, needsJob: true }));
    const goesAhead = this.#lastJobWasAnswered;
    if (goesAhead) void this.#send(entries);
    const statuses = await recording;
    for (const [i, entry] of entries.entries()) entry.needsJob = isNew(statuses[i]);
    if (!goesAhead) void this.#send(entries.filter(({ needsJob }) => needsJob));
  }

  async #sendJob(entries: Entry[]): Promise<never[]> {
    const wanted = entries.filter(({ needsJob }) => needsJob);
    const [first] = wanted;
    if (!first) return [];
    const accepts = wanted.map(({ arrival }) => ({
      quoteId: arrival.quoteId,
      counterpartyId: arrival.sender.counterpartyId,
    }));
    // Its first result is the sign that a job is done, so the next leaves before this one's callers are answered.
    const watch = this.results.watch([first.arrival.quoteId], null);
    try {
      await this.queue.add(jobName({ accepts }), { accepts }).catch(redisOutage);
      if (first.needsJob) await watch.until(watch.quoteIds, NEXT_JOB_WAIT_MS);
    } catch (err) {
      this.log.warn({ err }, "could not enqueue; the sweep will take up what was recorded");
      noteUnlessOutage("a job cannot be added", err);
    }
    this.#lastJobWasAnswered = watch.found.size > 0;
    this.results.unwatch(watch);
    return [];
  }
}
