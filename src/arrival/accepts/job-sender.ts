import { batched } from "../../platform/batch.ts";
import { noteUnlessOutage } from "../../platform/internal-errors.ts";
import type { Log } from "../../platform/log.ts";
import { redisOutage } from "../../platform/redis.ts";
import { type Incoming, isNew, MAX_BATCH, type RecordStatus } from "../inbox/inbox.ts";
import { type AcceptQueue, jobName } from "./queue.ts";
import type { ResultChannel } from "./result-channel.ts";

/** A job that is not decided by then no longer holds the next one back. */
const NEXT_JOB_WAIT_MS = 50;

interface Entry {
  quoteId: string;
  counterpartyId: string;
  /** Set once Redis has replied. */
  status?: RecordStatus;
}

const mayBeNew = ({ status }: Entry) => status === undefined || isNew(status);

/**
 * Puts an edge's accepts on the queue, one job at a time. The next job waits briefly for the result of this one, and
 * names all that came meanwhile. So under load a job and its transaction are shared by many accepts, and an idle edge
 * sends one at once.
 */
export class JobSender {
  readonly #send = batched((entries: Entry[]) => this.#sendJob(entries), MAX_BATCH);
  #lastJobBroughtResults = false;

  constructor(
    private readonly queue: AcceptQueue,
    private readonly results: ResultChannel,
    private readonly log: Log,
  ) {}

  /**
   * `recording` is on its way to Redis over the queue's own connection, so a job that follows it finds the records there.
   * Not waiting for the reply saves a round trip, and a job that names a repeat does no harm. But after a job that
   * brought no result we do wait, so that repeats never pile up in a queue that is standing still.
   */
  async add(accepts: Incoming[], recording: Promise<RecordStatus[]>): Promise<void> {
    const entries = accepts.map(({ quoteId, sender }): Entry => ({ quoteId, counterpartyId: sender.counterpartyId }));
    const goesAhead = this.#lastJobBroughtResults;
    if (goesAhead) void this.#send(entries);
    const statuses = await recording;
    for (const [i, entry] of entries.entries()) entry.status = statuses[i];
    if (!goesAhead) void this.#send(entries.filter(mayBeNew));
  }

  async #sendJob(entries: Entry[]): Promise<never[]> {
    const accepts = entries.filter(mayBeNew).map(({ quoteId, counterpartyId }) => ({ quoteId, counterpartyId }));
    if (accepts.length === 0) return [];
    const watch = this.results.watch(
      accepts.map(({ quoteId }) => quoteId),
      null,
    );
    try {
      await this.queue.add(jobName({ accepts }), { accepts }).catch(redisOutage);
      // By now every entry has its status. One result shows that the job is done, and a repeat may never get one.
      const first = entries.find(mayBeNew);
      if (first) await watch.until([first.quoteId], NEXT_JOB_WAIT_MS);
    } catch (err) {
      this.log.warn({ err }, "could not enqueue; the sweep will take up what was recorded");
      noteUnlessOutage("a job cannot be added", err);
    }
    this.#lastJobBroughtResults = watch.found.size > 0;
    this.results.unwatch(watch);
    return [];
  }
}
