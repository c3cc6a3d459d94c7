import { revocationIdOf } from "../../access/link-secret.ts";
import { checkRevocations } from "../../access/revocations.ts";
import { isNewer, LEFT_TO_NEWER } from "../../arrival/format.ts";
import { firstAcceptsIn } from "../../arrival/inbox/first-accepts.ts";
import type { Inbox } from "../../arrival/inbox/inbox.ts";
import { STAMP_AFTER_SAVED } from "../../arrival/inbox/saved.ts";
import type { Stamped, WithdrawalRecords } from "../../arrival/withdrawals/records.ts";
import type { Arrival, FirstAccepts } from "../../books/quotes/withdraw.ts";
import { batched } from "../../platform/batch.ts";
import { WAITS } from "../../platform/bounds.ts";
import { assertDefined, messageOf, Outage } from "../../platform/errors.ts";
import type { Log } from "../../platform/log.ts";
import type { LockedRows } from "../../platform/postgres/locked-rows.ts";
import type { Postgres, TransactionOptions } from "../../platform/postgres/pool.ts";
import { array } from "../../platform/postgres/sql.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { Refusal } from "../../platform/refusal.ts";
import type { Signer } from "../../platform/signer.ts";
import { instant } from "../../platform/time.ts";
import { traceCommand } from "../../platform/tracing.ts";
import type { AnyInput } from "../command.ts";
import type { Claim } from "../idempotency.ts";
import type { CommandResult } from "../run.ts";
import { runOnce } from "../run.ts";
import { LatePrices } from "./late-prices.ts";
import { cancelQuote, cancelRequest, declineQuote, declineRequest } from "./named.ts";
import { replaceQuote, replaceQuotes } from "./replaces.ts";
import { cancelQuotes, startHalt } from "./scopes.ts";
import { setPrices } from "./ticks.ts";

const BY_NAME = new Map(
  [
    cancelQuote,
    declineQuote,
    replaceQuote,
    replaceQuotes,
    declineRequest,
    cancelRequest,
    cancelQuotes,
    startHalt,
    setPrices,
  ].map((command) => [command.name, command]),
);

/** As it is recorded, so that any process can run it under the same key. */
export interface WithdrawalRequest extends AnyInput {
  command: string;
  claim: Claim | null;
  traceparent?: string | undefined;
}

interface Needs {
  postgres: Postgres;
  lockedRows: LockedRows;
  records: WithdrawalRecords;
  inbox: Inbox;
  signer: Signer;
  log: Log;
}

/** Carries withdrawals out in their place in the order of arrival, on an edge or a worker. */
export class Withdrawals {
  /** A command that makes a deal calls this first, so that it neither slips past a halt nor falls to an older mass cancel. */
  readonly finishHaltsAndMassCancels = () => this.#catchUp([null]);
  readonly #catchUp = batched<null, never>(() => this.#finishDueScopes());

  readonly latePrices: LatePrices;

  constructor(private readonly needs: Needs) {
    this.latePrices = new LatePrices(needs);
  }

  /** With no stamp, Redis is out of reach: the withdrawal yields to saved accepts, and precedes all others. */
  async run(tx: Transaction, request: WithdrawalRequest, stamped: Stamped | undefined): Promise<CommandResult> {
    const command = assertDefined(BY_NAME.get(request.command), `withdrawal named ${request.command}`);
    const { caller } = request;
    const actor = caller.credentialId;
    // An edge that was cut off from Postgres may not have heard that the key was revoked.
    if (stamped?.late) {
      const id = caller.role === "link" ? revocationIdOf(actor, caller.quoteId) : actor;
      const cameTooLate = await tx.run(checkRevocations(array("text", [id])));
      if (cameTooLate(id, stamped.receivedAt)) throw new Refusal("unauthorized", "This key was revoked.");
    }
    const arrival: Arrival = {
      stamp: stamped?.stamp ?? (await tx.run(STAMP_AFTER_SAVED)),
      actor,
      receivedAt: stamped ? instant(stamped.receivedAt) : null,
      lateSince: stamped?.late ? instant(stamped.receivedAt) : null,
      firstAccepts: this.firstAccepts(stamped),
    };
    return runOnce(tx, command, { ...request, arrival, signer: this.needs.signer }, request.claim);
  }

  firstAccepts(stamped: Stamped | undefined): FirstAccepts {
    return firstAcceptsIn(stamped ? this.needs.inbox : null);
  }

  /** Finishes one that its edge could not. If that fails, the record stays and says why. */
  async finish(id: string): Promise<void> {
    const { postgres, lockedRows, records, log } = this.needs;
    try {
      const record = await records.read<WithdrawalRequest>(id);
      if (!record) return;
      if (isNewer(record)) return await records.noteFailure(id, LEFT_TO_NEWER);
      if (record.cover.tick) return await records.abandon(record, record.request.caller);
      const { request } = record;
      const run = (tx: Transaction) => this.run(tx, request, { ...record, late: true });
      const attempt = (options: TransactionOptions) =>
        traceCommand(request.traceparent, request.command, () => postgres.transaction(run, "default", options));
      const result = await lockedRows.retrying(WAITS.maxLockMs, attempt, { waitForRows: false }).then(
        ({ refused }) => (refused ? "conflict" : "done"),
        (error) => (error instanceof Refusal ? error.code : Promise.reject(error)),
      );
      await records.forget(id);
      log.info({ command: request.command, params: request.params, result }, "finished a withdrawal for an edge");
    } catch (error) {
      await records.noteFailure(id, messageOf(error));
      throw error;
    }
  }

  async #finishDueScopes(): Promise<never[]> {
    const { records } = this.needs;
    // Without Redis nothing is known of them. A record that cannot be applied is the workers' to report.
    for (const id of await records.due("scopes").catch(() => [])) {
      if (isNewer((await records.read(id).catch(() => undefined)) ?? {})) {
        throw new Outage("Redis", `a halt or a mass cancel is not done, because ${LEFT_TO_NEWER}`);
      }
      await this.finish(id).catch((error) => error instanceof Outage && Promise.reject(error));
    }
    return [];
  }
}
