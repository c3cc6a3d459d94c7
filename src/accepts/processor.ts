import { setTimeout as sleep } from "node:timers/promises";
import { batched } from "../platform/batch.ts";
import { messageOf, Outage } from "../platform/errors.ts";
import { noteUnlessOutage, reportUnlessOutage } from "../platform/internal-errors.ts";
import type { Log } from "../platform/log.ts";
import { isUniqueViolation } from "../platform/postgres/errors.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { type Applied, applyAccepts } from "./apply.ts";
import { MAX_BATCH, type Pending } from "./pending.ts";
import { type AcceptQueue, STUCK, stuckJobId } from "./queue.ts";
import type { PendingAccept } from "./record.ts";
import { lateRepeats } from "./repeats.ts";

// Step 3 of an accept: a worker reads its record, has it applied, and publishes the result.

/** The pause between tries while a store is down starts at the first, and doubles up to the second. */
const [FIRST_BACKOFF_MS, MAX_BACKOFF_MS] = [50, 1000];

export interface ProcessorParts {
  postgres: Postgres;
  pending: Pending;
  queue: AcceptQueue;
  log: Log;
  /** Hears of each batch once it is committed. */
  onApplied(applied: Applied): void;
}

/** The worker's half of an accept: whatever jobs and the sweep name is applied in shared transactions. */
export class Processor {
  /** Resolves when these accepts are done with, and gives for each the cause if it cannot be applied. */
  readonly process = batched((quoteIds: string[]) => this.#process(quoteIds), MAX_BATCH);

  constructor(private readonly parts: ProcessorParts) {}

  async #process(quoteIds: string[]): Promise<(string | undefined)[]> {
    const unreadable = new Map<string, Error>();
    const accepts = await this.#retryDuringOutage(() =>
      this.parts.pending.read([...new Set(quoteIds)], (quoteId, error) => unreadable.set(quoteId, error)),
    );
    const causes = new Map<string, string>();
    if (accepts.length > 0) await this.#isolate(accepts, causes);
    for (const [quoteId, error] of unreadable) {
      causes.set(quoteId, error.message);
      noteUnlessOutage("an accept cannot be applied", error);
      await this.#markStuck({ quoteId }, error);
    }
    return quoteIds.map((id) => causes.get(id));
  }

  /** When a batch fails for a reason other than an outage, it is halved until the culprit is alone. */
  async #isolate(accepts: PendingAccept[], causes: Map<string, string>): Promise<void> {
    try {
      await this.#apply(accepts);
    } catch (error) {
      const [culprit, other] = accepts;
      if (other) {
        await this.#isolate(accepts.slice(0, accepts.length >> 1), causes);
        await this.#isolate(accepts.slice(accepts.length >> 1), causes);
      } else if (culprit) {
        causes.set(culprit.quoteId, messageOf(error));
        await this.#markStuck(culprit, error);
      }
    }
  }

  async #apply(accepts: PendingAccept[]): Promise<void> {
    const { pending, log, onApplied } = this.parts;
    const attempt = () => this.#retryDuringOutage(() => applyAccepts(this.parts.postgres, accepts));
    // If someone else stored an outcome first, a second try reads it.
    const applied = await attempt().catch((error) => (isUniqueViolation(error) ? attempt() : Promise.reject(error)));
    const { decided, repeated, unknown, dropped } = applied;
    const results = [...decided, ...repeated, ...unknown];
    // If this process dies first, the records stay, and the sweep publishes these results.
    await this.#retryDuringOutage(() =>
      pending.publishAndClear(results, dropped, lateRepeats(accepts, repeated)),
    ).catch((error) => reportUnlessOutage(log, "decided accepts cannot be cleared", error));

    const quoteIds: Record<string, string[]> = {};
    function note(what: string, quoteId: string) {
      quoteIds[what] ??= [];
      quoteIds[what].push(quoteId);
    }
    for (const { reason, quoteId } of decided) note(reason ?? "accepted", quoteId);
    for (const [what, accepts] of Object.entries({ repeated, unknown, dropped })) {
      for (const { quoteId } of accepts) note(what, quoteId);
    }
    log.info(quoteIds, "accepts decided");
    onApplied(applied);
  }

  /** Its record stays, so the sweep keeps trying it. Ops get one failed job to look at. */
  async #markStuck(
    { quoteId, counterpartyId }: { quoteId: string; counterpartyId?: string },
    err: unknown,
  ): Promise<void> {
    const { pending, queue, log } = this.parts;
    log.error({ err, quoteId }, "an accept cannot be applied");
    await Promise.allSettled([
      pending.postpone(quoteId, counterpartyId),
      queue.add(STUCK, { accepts: [{ quoteId, counterpartyId }] }, { jobId: stuckJobId(quoteId) }),
    ]);
  }

  /** An outage is waited out here, however long it lasts, so that no job fails for one. */
  async #retryDuringOutage<T>(work: () => Promise<T>): Promise<T> {
    for (let backoff = FIRST_BACKOFF_MS; ; backoff = Math.min(2 * backoff, MAX_BACKOFF_MS)) {
      try {
        return await work();
      } catch (err) {
        if (!(err instanceof Outage)) throw err;
        if (backoff === FIRST_BACKOFF_MS) this.parts.log.warn({ err }, "accepts are waiting for a store");
        await sleep(backoff * (0.5 + Math.random() / 2));
      }
    }
  }
}
