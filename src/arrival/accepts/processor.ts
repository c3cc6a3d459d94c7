import { batched } from "../../platform/batch.ts";
import type { Running } from "../../platform/every.ts";
import { reportUnlessOutage } from "../../platform/internal-errors.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { redisOutage } from "../../platform/redis.ts";
import { MAX_BATCH } from "../inbox/inbox.ts";
import { type BatchReport, BatchRunner, type BatchRunnerParts } from "./batch-runner.ts";
import { type AcceptRef, SetAside } from "./set-aside.ts";

// Step 3 of an accept: a worker chooses which accepts go into its next transaction.

/** A transaction waits this long for a lock. Then its counterparties are set aside, so that the others can go on. */
export const LOCK_WAIT_MS = 200;
/** A try for one that is set aside waits less, since meanwhile it may hold a lock that others need. */
export const RETRY_LOCK_WAIT_MS = 50;
/** If an accept has waited this long, the queue is behind, and other counterparties get a turn after its batch. */
const BEHIND_MS = 250;
/** How many accepts such a turn takes. */
const TURN_SIZE = 200;
/** The pause before an accept is tried again, while something that arrived before it is being finished. */
const DEFERRED_MS = 20;

/** The worker's half of an accept: whatever jobs and the sweep name is decided, one batch at a time. */
export class Processor implements Running {
  /** Resolves when these accepts are decided or put off, and gives for each the cause if it cannot be applied. */
  readonly process = batched((refs: AcceptRef[]) => this.#process(refs), MAX_BATCH);

  readonly #runner: BatchRunner;
  readonly #retrier: BatchRunner;
  readonly #deferred = new Map<string, AcceptRef>();
  readonly #setAside = new SetAside({
    attempt: (refs) => this.#tryAlone(refs),
    resume: (refs) => this.#putBack(refs),
  });
  #closed = false;

  /** `postgres` should give up on a lock after LOCK_WAIT_MS, and `retries` after RETRY_LOCK_WAIT_MS. */
  constructor(private readonly parts: BatchRunnerParts & { retries: Postgres }) {
    this.#runner = new BatchRunner(parts);
    this.#retrier = new BatchRunner({ ...parts, postgres: parts.retries });
  }

  /** The counterparties whose accepts are waiting for a lock. */
  get blocked(): string[] {
    return this.#setAside.counterparties;
  }

  /** What was put off is left to the sweep of another worker. */
  close(): Promise<void> {
    this.#closed = true;
    return this.#setAside.close();
  }

  async #process(refs: AcceptRef[]): Promise<(string | undefined)[]> {
    const { served, waitedMs, deferred, causes } = await this.#decide(refs);
    // Jobs that find nothing left to do can be a backlog too.
    const wasSpent = served.size + deferred.length === 0;
    if (wasSpent || waitedMs > BEHIND_MS) await this.#giveOthersATurn([...served]);
    return refs.map(({ quoteId }) => causes.get(quoteId));
  }

  async #decide(refs: AcceptRef[]): Promise<BatchReport> {
    const report = await this.#runner.run(refs, ({ counterpartyId }) => this.#setAside.has(counterpartyId));
    this.#setAside.add(report.blocked);
    this.#defer(report.deferred);
    return report;
  }

  /** Else one counterparty's backlog would hold everybody up. The others' own jobs later find their accepts decided. */
  async #giveOthersATurn(served: string[]): Promise<void> {
    const { inbox, queue, log } = this.parts;
    // Where a batch served several, we cannot tell whose backlog it is.
    const except = [...(served.length === 1 ? served : []), ...this.blocked];
    try {
      const [quoteIds, paused] = await Promise.all([
        inbox.overdue(0, TURN_SIZE, except),
        queue.isPaused().catch(redisOutage),
      ]);
      if (quoteIds.length > 0 && !paused) await this.#decide(quoteIds.map((quoteId) => ({ quoteId })));
    } catch (error) {
      reportUnlessOutage(log, "other counterparties cannot be given a turn", error);
    }
  }

  async #tryAlone(refs: AcceptRef[]): Promise<boolean> {
    const report = await this.#retrier.run(refs).catch(this.#leaveToSweep);
    this.#defer(report?.deferred ?? []);
    return !report?.blocked.length;
  }

  #defer(accepts: AcceptRef[]): void {
    if (accepts.length === 0) return;
    if (this.#deferred.size === 0) {
      setTimeout(() => {
        this.#putBack([...this.#deferred.values()]);
        this.#deferred.clear();
      }, DEFERRED_MS);
    }
    for (const { quoteId, counterpartyId } of accepts) this.#deferred.set(quoteId, { quoteId, counterpartyId });
  }

  /** A batch at a time, so that jobs get their turns in between. */
  async #putBack(refs: AcceptRef[]): Promise<void> {
    for (let start = 0; start < refs.length && !this.#closed; start += MAX_BATCH) {
      await this.process(refs.slice(start, start + MAX_BATCH)).catch(this.#leaveToSweep);
    }
  }

  readonly #leaveToSweep = (error: unknown) => {
    reportUnlessOutage(this.parts.log, "accepts that were put off cannot be decided", error);
    return undefined;
  };
}
