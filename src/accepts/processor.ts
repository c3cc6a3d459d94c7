import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, Outage } from "../lib/errors.ts";
import { noteUnlessOutage, reportUnlessOutage } from "../lib/internal-errors.ts";
import type { Log } from "../lib/log.ts";
import { pack } from "../lib/pack.ts";
import { isUniqueViolation, type Postgres } from "../lib/postgres.ts";
import { Standby } from "../lib/standby.ts";
import { type Applied, applyIntents } from "./apply.ts";
import type { Intent } from "./intent.ts";
import { MAX_PACK, type Pending } from "./pending.ts";
import { type AcceptQueue, STUCK, stuckJobId } from "./queue.ts";
import { lateRepeats } from "./repeats.ts";

const FIRST_BACKOFF_MS = 50;
const MAX_BACKOFF_MS = 1000;
/** While one full pack commits, the next is read and its quotes are locked. */
const LANES = 2;
/** After a lone accept there is time to spare, so the next one's transaction is opened ahead, for this long. */
const STANDBY_MS = 50;

export interface ProcessorParts {
  postgres: Postgres;
  pending: Pending;
  queue: AcceptQueue;
  log: Log;
  /** Hears of each pack once it is committed. */
  onApplied(applied: Applied): void;
}

/** The worker's half of an accept: whatever jobs and the sweep name is applied in shared transactions. */
export class Processor {
  /** Resolves when these accepts are done with, and gives for each the cause if it cannot be applied. */
  readonly process = pack((quoteIds: string[]) => this.#process(quoteIds), { maxItems: MAX_PACK, lanes: LANES });

  readonly #standby: Standby;
  #settled = Promise.resolve();

  constructor(private readonly parts: ProcessorParts) {
    this.#standby = new Standby(parts.postgres);
  }

  /** Waits for the last results to be published. */
  close(): Promise<void> {
    return this.#settled;
  }

  async #process(quoteIds: string[]): Promise<(string | undefined)[]> {
    const unreadable = new Map<string, Error>();
    const intents = await this.#outlast(() =>
      this.parts.pending.read([...new Set(quoteIds)], (quoteId, error) => unreadable.set(quoteId, error)),
    );
    const causes = new Map<string, string>();
    if (intents.length > 0) await this.#isolate(intents, causes);
    for (const [quoteId, error] of unreadable) {
      causes.set(quoteId, error.message);
      noteUnlessOutage("an accept cannot be applied", error);
      await this.#setAside({ quoteId }, error);
    }
    return quoteIds.map((id) => causes.get(id));
  }

  /** When a pack fails for a reason other than an outage, it is halved until the culprit is alone. */
  async #isolate(intents: Intent[], causes: Map<string, string>): Promise<void> {
    try {
      await this.#apply(intents);
    } catch (error) {
      const [culprit, other] = intents;
      if (other) {
        await this.#isolate(intents.slice(0, intents.length >> 1), causes);
        await this.#isolate(intents.slice(intents.length >> 1), causes);
      } else if (culprit) {
        causes.set(culprit.quoteId, messageOf(error));
        await this.#setAside(culprit, error);
      }
    }
  }

  async #apply(intents: Intent[]): Promise<void> {
    const { pending, log, onApplied } = this.parts;
    const attempt = () => this.#outlast(() => applyIntents(this.#standby, intents));
    // If someone else stored an outcome first, a second try reads it.
    const applied = await attempt().catch((error) => (isUniqueViolation(error) ? attempt() : Promise.reject(error)));
    const { decided, repeated, unknown, dropped } = applied;
    // Only the one before is waited for. If this process dies before it is done, the sweep publishes these results.
    await this.#settled;
    this.#settled = this.#outlast(async () => {
      await pending.settle([...decided, ...repeated, ...unknown], dropped, lateRepeats(intents, repeated));
      if (intents.length === 1) this.#standby.open(STANDBY_MS);
    }).catch((error) => reportUnlessOutage(log, "decided accepts cannot be cleared", error));

    const quoteIds: Record<string, string[]> = {};
    function note(what: string, quoteId: string) {
      quoteIds[what] ??= [];
      quoteIds[what].push(quoteId);
    }
    for (const { reason, quoteId } of decided) note(reason ?? "accepted", quoteId);
    for (const [what, intents] of Object.entries({ repeated, unknown, dropped })) {
      for (const { quoteId } of intents) note(what, quoteId);
    }
    log.info(quoteIds, "accepts decided");
    onApplied(applied);
  }

  /** Its record stays, so the sweep keeps trying it. Ops get one failed job to look at. */
  async #setAside(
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
  async #outlast<T>(work: () => Promise<T>): Promise<T> {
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
