import { hash, randomUUID } from "node:crypto";
import { authorize } from "../access/caller.ts";
import type { ArrivalClock } from "../arrival/clock.ts";
import type { ArrivalOrder } from "../arrival/order.ts";
import type { WithdrawalRecords } from "../arrival/withdrawals/records.ts";
import type { InTransaction } from "../books/quotes/mass-cancel.ts";
import { WAITS } from "../platform/bounds.ts";
import { Outage } from "../platform/errors.ts";
import { reportUnlessOutage } from "../platform/internal-errors.ts";
import type { Turn } from "../platform/lanes.ts";
import type { Log } from "../platform/log.ts";
import type { LockedRows } from "../platform/postgres/locked-rows.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { Refusal } from "../platform/refusal.ts";
import { traceCommand } from "../platform/tracing.ts";
import type { AnyInput, Command, Services, Withdrawal } from "./command.ts";
import { fingerprintOf } from "./fingerprint.ts";
import type { Claim, IdempotencyKey } from "./idempotency.ts";
import { claimOf } from "./idempotency.ts";
import type { CommandResult } from "./run.ts";
import { runOnce } from "./run.ts";
import type { WithdrawalRequest, Withdrawals } from "./withdrawals/withdrawals.ts";

/** A command's input as it reached an edge. */
export interface Submission extends AnyInput {
  /** The body before its schema read it. */
  sent: unknown;
  key: IdempotencyKey | null;
  /** When the edge had read it, by `performance.now()`. */
  arrivedAt: number;
  traceparent: string | undefined;
  /** Its turns at the shared connections, and at those for brakes. */
  turn: Turn;
  brakeTurn: Turn;
}

interface Needs {
  postgres: Postgres;
  brakes: Postgres;
  lockedRows: LockedRows;
  /** How long a command other than a withdrawal waits for its locks. */
  lockTimeoutMs: number;
  services: Services;
  withdrawals: Withdrawals;
  records: WithdrawalRecords;
  order: ArrivalOrder;
  clock: ArrivalClock;
  log: Log;
}

/** Carries out the commands that reach an edge. */
export class Commands {
  constructor(private readonly needs: Needs) {}

  async submit(command: Command, submission: Submission): Promise<CommandResult> {
    const { caller, params, query, body, sent, key } = submission;
    authorize(caller, command);
    const claim =
      key && claimOf(caller, key, fingerprintOf({ command: command.name, params, query, sent, body: body as object }));
    if ("covers" in command) return this.#withdraw(command, submission, claim);

    if (command.makesDeals) await this.needs.withdrawals.finishHaltsAndMassCancels();
    const request = { caller, params, query, body, ...this.needs.services };
    const inTransaction = this.#transactionRunner(command, submission, this.needs.lockTimeoutMs);
    return inTransaction((tx) => runOnce(tx, command, request, claim));
  }

  /** Each try takes a turn and a connection, and gives both up while it waits for a locked row. */
  #transactionRunner(command: Command, submission: Submission, lockTimeoutMs: number): InTransaction {
    const isBrake = submission.caller.role === "desk" && command.isBrake?.(submission);
    const [turn, postgres] = isBrake
      ? [submission.brakeTurn, this.needs.brakes]
      : [submission.turn, this.needs.postgres];
    return (work) =>
      this.needs.lockedRows.retrying(lockTimeoutMs, (options) =>
        turn(() =>
          traceCommand(submission.traceparent, command.name, () => postgres.transaction(work, command.mode, options)),
        ),
      );
  }

  /** A withdrawal is stamped and recorded before it queues for anything, and forgotten once Postgres has answered it. */
  async #withdraw(command: Withdrawal, submission: Submission, claim: Claim | null): Promise<CommandResult> {
    const { withdrawals, records, order, clock, log } = this.needs;
    const { caller, params, body, arrivedAt, traceparent } = submission;
    const request: WithdrawalRequest = { command: command.name, caller, params, body, claim, traceparent };
    const cover = command.covers(request);
    // Only the same request under the same key and credential is a copy. A mended one gets a stamp of its own.
    const id = command.idempotencyKey
      ? hash("sha256", JSON.stringify([command.name, params, caller.credentialId, claim?.key, claim?.fingerprint]))
      : randomUUID();
    const stamped = await order
      .withdrawal(cover, () => records.record(id, cover, request, { clock, arrivedAt }))
      .catch((error) => void reportUnlessOutage(log, "a withdrawal cannot be recorded", error));
    // If the record cannot be forgotten or handed over, a worker takes it up when this edge's time has run out.
    const reportFailure = (step: Promise<void>) =>
      step.catch((error) => reportUnlessOutage(log, "a withdrawal's record cannot be changed", error));

    const inTransaction = this.#transactionRunner(command, submission, WAITS.withdrawalLockMs);
    const isLate = () => performance.now() - arrivedAt > WAITS.withdrawalMs;
    let result: CommandResult;
    try {
      if (command.makesDeals && stamped) await withdrawals.finishHaltsAndMassCancels();
      if (cover.tick && stamped) await withdrawals.latePrices.catchUp();
      result = await inTransaction((tx) =>
        withdrawals.run(tx, request, stamped && { ...stamped, late: stamped.late || isLate() }),
      );
    } catch (error) {
      if (!stamped?.recorded) throw error;
      await reportFailure(
        error instanceof Refusal ? records.forget(id) : records.abandon({ ...stamped, id, cover }, caller),
      );
      throw asRecordedRefusal(error);
    }
    if (stamped?.recorded) void reportFailure(records.forget(id));
    if (!command.complete || result.refused) return result;

    const completing = command.complete(JSON.parse(result.json), inTransaction, withdrawals.firstAccepts(stamped));
    return {
      ...result,
      json: JSON.stringify(await completing.catch((error) => Promise.reject(asRecordedRefusal(error)))),
    };
  }
}

/** Turns an outage into the 503 that tells the caller that the withdrawal will still take effect. */
function asRecordedRefusal(error: unknown): unknown {
  if (!(error instanceof Outage)) return error;
  const detail = `${error.store} did not answer. This is recorded, and will take effect as of its arrival. Send it again for the answer.`;
  return new Refusal("unavailable", detail, { recorded: true });
}
