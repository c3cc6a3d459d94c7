import { randomUUID } from "node:crypto";
import { WAITS } from "../../platform/bounds.ts";
import { messageOf, Outage } from "../../platform/errors.ts";
import type { Loop, Running } from "../../platform/every.ts";
import { every } from "../../platform/every.ts";
import { noteUnlessOutage, reportUnlessOutage } from "../../platform/internal-errors.ts";
import type { Log } from "../../platform/log.ts";
import type { LockTimeout } from "../../platform/postgres/errors.ts";
import { isLockTimeout, isUniqueViolation } from "../../platform/postgres/errors.ts";
import type { LockedRows } from "../../platform/postgres/locked-rows.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { redisOutage } from "../../platform/redis.ts";
import { isNewer, LEFT_TO_NEWER } from "../format.ts";
import { firstAcceptsIn } from "../inbox/first-accepts.ts";
import type { Inbox, Postponement } from "../inbox/inbox.ts";
import type { PendingAccept, Wait } from "../inbox/record.ts";
import { lateRepeats } from "../inbox/repeats.ts";
import type { Outstanding } from "../withdrawals/cover.ts";
import type { WithdrawalRecords } from "../withdrawals/records.ts";
import { applyAccepts } from "./apply.ts";
import type { Applied } from "./batch.ts";
import { findLockedOut } from "./locks.ts";
import type { AcceptQueue } from "./queue.ts";
import { STUCK, stuckJobId } from "./queue.ts";
import { logBatch, type Timing, traceBatch } from "./report.ts";
import type { Obstruction } from "./retry.ts";
import { retryDelayMs } from "./retry.ts";
import { Stall, withWait } from "./waits.ts";

// Step 3 of an accept: a worker's one loop takes a fair batch, decides it, and publishes the results.

export interface DeciderParts {
  postgres: Postgres;
  lockedRows: LockedRows;
  inbox: Inbox;
  withdrawals: WithdrawalRecords;
  queue: AcceptQueue;
  log: Log;
  /** Hears of each batch once it is committed. */
  onApplied(applied: Applied): void;
}

/** What one pass of the loop knows, and the accepts that it has put off. */
interface Pass {
  now: number;
  /** How far this machine's clock is ahead of `now`. */
  skewMs: number;
  withdrawals: Outstanding;
  postponed: Postponement[];
}

/**
 * The one way from the inbox into a transaction. A notice from Redis, a job and a timer only wake it. An accept that
 * cannot be decided yet is put off, with the reason, and comes back by the same way. So does every accept of a pass
 * that fails, since records are cleared only after the commit.
 */
export class Decider implements Running {
  readonly #workerId = randomUUID();
  readonly #loop: Loop;
  readonly #stall = new Stall();
  #awaitingPass: (() => void)[] = [];
  #smallSharesUntil = 0;
  #nextDue: NodeJS.Timeout | undefined;

  constructor(private readonly parts: DeciderParts) {
    this.#loop = every(WAITS.pollMs, "deciding accepts", parts.log, async () => {
      const awaiting = this.#awaitingPass.splice(0);
      try {
        return await this.#pass();
      } catch (error) {
        if (error instanceof Outage) this.#stall.begin(`${error.store} is unavailable`);
        // Another worker may be able to reach Postgres.
        await this.#release();
        throw error;
      } finally {
        for (const done of awaiting) done();
      }
    });
  }

  wake(): void {
    this.#loop.wake();
  }

  /** Wakes it, and resolves when a pass that began after this call has ended, well or badly. */
  nextPass(): Promise<void> {
    return new Promise((done) => {
      this.#awaitingPass.push(done);
      this.wake();
    });
  }

  async close(): Promise<void> {
    await this.#loop.close();
    clearTimeout(this.#nextDue);
    await this.#release();
  }

  /** Says whether more accepts are ready. */
  async #pass(): Promise<boolean> {
    const { inbox, queue, postgres, lockedRows } = this.parts;
    // Withdrawals are read after the accepts. One that arrived before them is then either listed, or committed already.
    const [taken, withdrawals, paused] = await Promise.all([
      inbox.take(this.#workerId, performance.now() < this.#smallSharesUntil),
      this.parts.withdrawals.outstanding(),
      queue.isPaused().catch(redisOutage),
    ]);
    this.#stall.notePass(taken.now);
    if (paused) {
      this.#stall.begin("the queue is paused");
      return false;
    }
    const senders = new Set(taken.accepts.map(({ counterpartyId }) => counterpartyId));
    if (senders.size > 1) this.#smallSharesUntil = performance.now() + WAITS.smallSharesMs;
    clearTimeout(this.#nextDue);
    if (taken.dueInMs !== undefined) this.#nextDue = setTimeout(() => this.wake(), taken.dueInMs);

    const pass: Pass = { now: taken.now, skewMs: Date.now() - taken.now, withdrawals, postponed: [] };
    for (const { error, ...accept } of taken.unreadable) {
      noteUnlessOutage("an accept cannot be applied", error);
      await this.#markStuck(pass, { ...accept, attempts: [], record: "" }, error);
    }
    const lockedOut = await findLockedOut(
      postgres,
      taken.accepts.map(({ quoteId }) => quoteId),
      lockedRows,
    );
    const accepts = taken.accepts.map((accept) => this.#stall.addTo(accept));
    const ready = accepts.filter((accept) => {
      const row = lockedOut.get(accept.quoteId);
      if (accept.attempts.some(isNewer)) postpone(pass, accept, "earlier_arrival", LEFT_TO_NEWER);
      else if (row) postpone(pass, accept, "lock", `the ${row} is locked`);
      else return true;
      return false;
    });
    await this.#decide(pass, ready);
    await inbox.postpone(pass.postponed);
    this.#stall.end();
    return taken.more || pass.postponed.length > 0;
  }

  /** When a batch fails for a reason other than an outage, it is halved until the culprit is alone. */
  async #decide(pass: Pass, accepts: PendingAccept[]): Promise<void> {
    const [first, second] = accepts;
    if (!first) return;
    const began = Date.now();
    const applied = await this.#apply(pass, accepts).catch(async (error) => {
      if (isLockTimeout(error)) await this.#postponeForLock(pass, accepts, error);
      else if (error instanceof Outage) throw error;
      else if (!second) await this.#markStuck(pass, first, error);
      else {
        await this.#decide(pass, accepts.slice(0, accepts.length >> 1));
        await this.#decide(pass, accepts.slice(accepts.length >> 1));
      }
    });
    if (!applied) return;
    for (const { accept, reason, rivals } of applied.deferred) {
      postpone(pass, accept, "earlier_arrival", reason);
      // A rival may be deep in its own counterparty's queue. Being due at once takes it to the front.
      pass.postponed.push(...rivals.map((rival) => ({ ...rival, delayMs: 0, reason: "" })));
    }
    this.#publish(accepts, applied, { began, committed: Date.now(), skewMs: pass.skewMs });
  }

  #apply({ withdrawals }: Pass, accepts: PendingAccept[]): Promise<Applied> {
    const { postgres, inbox } = this.parts;
    const attempt = () => applyAccepts(postgres, accepts, { withdrawals, firstAccepts: firstAcceptsIn(inbox) });
    // If someone else stored an outcome first, a second try reads it.
    return attempt().catch((error) => (isUniqueViolation(error) ? attempt() : Promise.reject(error)));
  }

  /** It does not wait: the next pass follows on the same connection, and so finds these records gone. */
  #publish(accepts: PendingAccept[], applied: Applied, timing: Timing): void {
    const { decided, repeated, unknown, dropped } = applied;
    const results = [...decided, ...repeated, ...unknown];
    if (results.length + dropped.length === 0) return;
    // If this fails, the records stay, and a later pass publishes these results.
    this.parts.inbox
      .publishAndClear(results, dropped, lateRepeats(accepts, repeated))
      .catch((error) => reportUnlessOutage(this.parts.log, "decided accepts cannot be cleared", error));
    // This can be done while Redis fetches the next batch.
    setImmediate(() => {
      logBatch(this.parts.log, applied);
      traceBatch(accepts, applied, timing);
      this.parts.onApplied(applied);
    });
  }

  /** The batch comes back at once. By then the row is known, and only the accepts that need it are put off again. */
  async #postponeForLock(pass: Pass, accepts: PendingAccept[], timeout: LockTimeout): Promise<void> {
    const key = await this.parts.lockedRows.note(timeout);
    const reason = key ? `its batch waited for the ${timeout.rows?.table.noun} ${key}` : "its batch waited for a lock";
    for (const accept of accepts) {
      const { quoteId, counterpartyId } = accept;
      pass.postponed.push({ quoteId, counterpartyId, delayMs: 0, reason, waits: changedWaits(pass, accept, reason) });
    }
  }

  /** Ops get one failed job to look at. */
  async #markStuck(pass: Pass, accept: PendingAccept, err: unknown): Promise<void> {
    const { quoteId, counterpartyId } = accept;
    this.parts.log.error({ err, quoteId }, "an accept cannot be applied");
    // An error's message can quote what the caller sent.
    postpone(pass, accept, "failure", messageOf(err), "it cannot be applied, and the worker's log says why");
    // Postponed first, because the job fails with the reason that it finds.
    await this.parts.inbox.postpone(pass.postponed.splice(-1));
    const job = { accepts: [{ quoteId, counterpartyId }] };
    await this.parts.queue.add(STUCK, job, { jobId: stuckJobId(quoteId) }).catch(() => {});
  }

  /** If this fails, the leases run out by themselves. */
  #release(): Promise<void> {
    return this.parts.inbox.release(this.#workerId).catch(() => {});
  }
}

/** `lasting` is the reason as traces and the outcome's story keep it. */
function postpone(pass: Pass, accept: PendingAccept, obstruction: Obstruction, reason: string, lasting = reason): void {
  const { quoteId, counterpartyId, attempts } = accept;
  const delayMs = retryDelayMs(obstruction, pass.now - (attempts[0]?.receivedAt ?? 0));
  pass.postponed.push({ quoteId, counterpartyId, delayMs, reason, waits: changedWaits(pass, accept, lasting) });
}

function changedWaits({ now }: Pass, accept: PendingAccept, reason: string): Wait[] | undefined {
  const waits = withWait(accept.waits, { since: now, reason });
  return waits === accept.waits ? undefined : waits;
}
