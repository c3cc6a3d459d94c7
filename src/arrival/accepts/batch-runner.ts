import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, Outage } from "../../platform/errors.ts";
import { noteUnlessOutage, reportUnlessOutage } from "../../platform/internal-errors.ts";
import type { Log } from "../../platform/log.ts";
import { isLockTimeout, isUniqueViolation } from "../../platform/postgres/errors.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { firstAcceptsIn } from "../inbox/first-accepts.ts";
import type { Inbox } from "../inbox/inbox.ts";
import type { PendingAccept } from "../inbox/record.ts";
import { lateRepeats } from "../inbox/repeats.ts";
import type { Outstanding, WithdrawalRecords } from "../withdrawals/records.ts";
import { applyAccepts } from "./apply.ts";
import type { Applied } from "./decisions.ts";
import { type AcceptQueue, STUCK, stuckJobId } from "./queue.ts";
import type { AcceptRef } from "./set-aside.ts";

// Step 3 of an accept, continued: from a chosen batch to its transaction, and from the commit back to the edge.

/** The pause between tries while a store is down starts at the first, and doubles up to the second. */
const [FIRST_BACKOFF_MS, MAX_BACKOFF_MS] = [50, 1000];

export interface BatchRunnerParts {
  postgres: Postgres;
  inbox: Inbox;
  withdrawals: WithdrawalRecords;
  queue: AcceptQueue;
  log: Log;
  /** Hears of each batch once it is committed. */
  onApplied(applied: Applied): void;
}

export interface BatchReport {
  /** The counterparties whose accepts were decided, and how long the oldest of those had waited. */
  served: Set<string>;
  waitedMs: number;
  /** Not decided, for want of a lock. */
  blocked: PendingAccept[];
  /** Not decided, because something that arrived earlier must be finished first. */
  deferred: AcceptRef[];
  /** By quote, why an accept cannot be applied. */
  causes: Map<string, string>;
}

/** Takes one batch from its records to its published results, through outages and past accepts that fail. */
export class BatchRunner {
  constructor(private readonly parts: BatchRunnerParts) {}

  /** Accepts that `isBlocked` picks are not tried. */
  async run(refs: AcceptRef[], isBlocked = (_: PendingAccept) => false): Promise<BatchReport> {
    const report: BatchReport = { served: new Set(), waitedMs: 0, blocked: [], deferred: [], causes: new Map() };
    const unreadable = new Map<string, Error>();
    const { accepts, withdrawals } = await this.#retryDuringOutage(() => this.#read(refs, unreadable));
    report.blocked = accepts.filter(isBlocked);
    await this.#isolate(
      accepts.filter((accept) => !isBlocked(accept)),
      withdrawals,
      report,
    );
    for (const [quoteId, error] of unreadable) {
      noteUnlessOutage("an accept cannot be applied", error);
      await this.#markStuck({ quoteId }, error, report);
    }
    return report;
  }

  async #read(refs: AcceptRef[], unreadable: Map<string, Error>) {
    const quoteIds = [...new Set(refs.map(({ quoteId }) => quoteId))];
    // Withdrawals last. One that arrived before these accepts is then either among them, or committed already.
    const [recorded, withdrawals] = await Promise.all([
      this.parts.inbox.read(quoteIds, (quoteId, error) => unreadable.set(quoteId, error)),
      this.parts.withdrawals.outstanding(),
    ]);
    const accepts = new Map(recorded.map((accept) => [accept.quoteId, accept]));
    for (const { quoteId, counterpartyId } of refs) {
      if (!counterpartyId || accepts.has(quoteId) || unreadable.has(quoteId)) continue;
      accepts.set(quoteId, { quoteId, counterpartyId, attempts: [], record: "" });
    }
    return { accepts: [...accepts.values()], withdrawals };
  }

  /** When a batch fails for a reason other than an outage or a lock, it is halved until the culprit is alone. */
  async #isolate(accepts: PendingAccept[], withdrawals: Outstanding, report: BatchReport): Promise<void> {
    const [first, second] = accepts;
    if (!first) return;
    try {
      const { decided, deferred, decidedAt } = await this.#apply(accepts, withdrawals);
      report.deferred.push(...deferred);
      for (const { counterpartyId } of decided) report.served.add(counterpartyId);
      const waitedMs = Date.parse(decidedAt) - Date.parse(decided[0]?.receivedAt ?? decidedAt);
      report.waitedMs = Math.max(report.waitedMs, waitedMs);
    } catch (error) {
      if (isLockTimeout(error)) report.blocked.push(...accepts);
      else if (!second) await this.#markStuck(first, error, report);
      else {
        await this.#isolate(accepts.slice(0, accepts.length >> 1), withdrawals, report);
        await this.#isolate(accepts.slice(accepts.length >> 1), withdrawals, report);
      }
    }
  }

  async #apply(accepts: PendingAccept[], withdrawals: Outstanding): Promise<Applied> {
    const { postgres, inbox, log, onApplied } = this.parts;
    const readWithdrawals = () => this.parts.withdrawals.outstanding();
    const arrivals = { withdrawals, readWithdrawals, firstAccepts: firstAcceptsIn(inbox) };
    const attempt = () => this.#retryDuringOutage(() => applyAccepts(postgres, accepts, arrivals));
    // If someone else stored an outcome first, a second try reads it.
    const applied = await attempt().catch((error) => (isUniqueViolation(error) ? attempt() : Promise.reject(error)));
    const { decided, repeated, unknown, dropped } = applied;
    const results = [...decided, ...repeated, ...unknown];
    if (results.length + dropped.length === 0) return applied;
    // If this process dies first, the records stay, and the sweep publishes these results.
    await this.#retryDuringOutage(() => inbox.publishAndClear(results, dropped, lateRepeats(accepts, repeated))).catch(
      (error) => reportUnlessOutage(log, "decided accepts cannot be cleared", error),
    );
    log.info(idsByFate(applied), "accepts decided");
    onApplied(applied);
    return applied;
  }

  /** Its record stays, so the sweep keeps trying it. Ops get one failed job to look at. */
  async #markStuck({ quoteId, counterpartyId }: AcceptRef, err: unknown, { causes }: BatchReport): Promise<void> {
    const { inbox, queue, log } = this.parts;
    log.error({ err, quoteId }, "an accept cannot be applied");
    causes.set(quoteId, messageOf(err));
    await Promise.allSettled([
      inbox.postpone(quoteId, counterpartyId),
      queue.add(STUCK, { accepts: [{ quoteId, counterpartyId }] }, { jobId: stuckJobId(quoteId) }),
    ]);
  }

  /** An outage is waited out here, however long it lasts, so that no job fails for one. */
  async #retryDuringOutage<T>(work: () => Promise<T>): Promise<T> {
    for (let backoff = FIRST_BACKOFF_MS; ; backoff = Math.min(2 * backoff, MAX_BACKOFF_MS)) {
      try {
        return await work();
      } catch (err) {
        if (!(err instanceof Outage) || isLockTimeout(err)) throw err;
        if (backoff === FIRST_BACKOFF_MS) this.parts.log.warn({ err }, "accepts are waiting for a store");
        await sleep(backoff * (0.5 + Math.random() / 2));
      }
    }
  }
}

function idsByFate({ decided, repeated, unknown, dropped }: Applied): Record<string, string[]> {
  const quoteIds: Record<string, string[]> = {};
  function note(fate: string, quoteId: string) {
    quoteIds[fate] ??= [];
    quoteIds[fate].push(quoteId);
  }
  for (const { reason, quoteId } of decided) note(reason ?? "accepted", quoteId);
  for (const [fate, accepts] of Object.entries({ repeated, unknown, dropped })) {
    for (const { quoteId } of accepts) note(fate, quoteId);
  }
  return quoteIds;
}
