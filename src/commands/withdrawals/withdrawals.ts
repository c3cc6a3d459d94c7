import { hash } from "node:crypto";
import { goodUntil } from "../../access/revocations.ts";
import type { ArrivalClock } from "../../arrival/clock.ts";
import { firstAcceptsIn } from "../../arrival/inbox/first-accepts.ts";
import { type Inbox, MAX_BATCH } from "../../arrival/inbox/inbox.ts";
import { STAMP_AFTER_SAVED } from "../../arrival/inbox/saved.ts";
import { type Cover, DEADLINE_MS, type Stamped, type WithdrawalRecords } from "../../arrival/withdrawals/records.ts";
import { findHalt } from "../../books/quotes/halts.ts";
import { finishMassCancel, type Tally } from "../../books/quotes/mass-cancel.ts";
import type { Replacement } from "../../books/quotes/quote.ts";
import { lockQuotes } from "../../books/quotes/store.ts";
import { type Arrival, type FirstAccepts, withdrawLocked } from "../../books/quotes/withdraw.ts";
import { Outage } from "../../platform/errors.ts";
import { reportUnlessOutage } from "../../platform/internal-errors.ts";
import type { Log } from "../../platform/log.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { array, sql, where } from "../../platform/postgres/sql.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { Refusal } from "../../platform/refusal.ts";
import type { Signer } from "../../platform/signer.ts";
import { instant } from "../../platform/time.ts";
import { Turns } from "../../platform/turns.ts";
import type { Claim } from "../idempotency.ts";
import { type Change, type ChangeResult, runChange } from "../run.ts";
import { type Begun, type Kind, type Kinds, type Sent, withdrawalKinds } from "./kinds.ts";
import { sharedReplaces } from "./shared-replaces.ts";

/** A withdrawal waits this long for a lock, so that one locked row cannot use up the connections of all. */
export const WITHDRAWAL_LOCK_WAIT_MS = 2000;

/** Replaces that go alone can wait for a counterparty's row, so they get no more connections than this. */
const LONE_REPLACES = 3;

/** As it is recorded, so that a worker can run it under the same key. */
interface Request extends Sent<unknown, unknown> {
  kind: keyof Kinds;
  claim: Claim | null;
}

/** `late` once its edge's time is up. */
type Late = Stamped & { late: boolean };

interface Needs {
  /** Connections of their own, which reads cannot use up. */
  postgres: Postgres;
  records: WithdrawalRecords;
  inbox: Inbox;
  signer: Signer;
  log: Log;
}

/** Carries withdrawals out in their place in the order of arrival. */
export class Withdrawals {
  readonly #kinds: Kinds;
  readonly #finishing = new Map<number, Promise<Tally>>();
  readonly #share: ReturnType<typeof sharedReplaces>;
  /** One withdrawal of a quote at a time, so that retries of one that is locked take one connection. */
  readonly #byQuote = new Turns(1);
  readonly #loneReplaces = new Turns(LONE_REPLACES);

  constructor(private readonly needs: Needs) {
    this.#kinds = withdrawalKinds(needs.signer);
    this.#share = sharedReplaces(needs.postgres, needs.signer);
  }

  /** On an edge: stamps a withdrawal, applies it, and gives its answer. */
  async submit<Name extends keyof Kinds>(
    kind: Name,
    { caller, params, body }: Parameters<Kinds[Name]["cover"]>[0],
    claim: Claim | null,
    clock: ArrivalClock,
  ): Promise<ChangeResult> {
    const { records, log } = this.needs;
    const request: Request = { kind, caller, params, body, claim };
    // Only the same request under the same key and credential is a copy. A mended one gets a stamp of its own.
    const id = hash("sha256", JSON.stringify([kind, params, caller.credentialId, claim?.key, claim?.fingerprint]));
    const cover = this.#kindOf(request).cover(request);
    const stamped = await records.record(id, cover, request, clock).catch((error) => {
      reportUnlessOutage(log, "a withdrawal cannot be recorded", error);
      return undefined;
    });
    // If either fails, the record falls due by itself.
    const tidy = (step: Promise<void>) =>
      step.catch((error) => reportUnlessOutage(log, "a withdrawal's record cannot be changed", error));

    const result = await this.#applyInTurn(request, cover, stamped).catch(async (error) => {
      if (!stamped?.recorded) throw error;
      await tidy(error instanceof Refusal ? records.forget(id) : records.abandon(id));
      throw error instanceof Outage ? stillToCome(error) : error;
    });
    if (stamped?.recorded) void tidy(records.forget(id));
    return cover.ids ? result : this.#complete(result, stamped !== undefined);
  }

  /** On a worker: finishes one that its edge could not. */
  async finish(id: string): Promise<void> {
    const { records, log } = this.needs;
    const record = await records.read<Request>(id);
    if (!record) return;
    const { request, ...stamped } = record;
    const result = await this.#apply(request, { ...stamped, late: true }).then(
      ({ status }) => status,
      (error) => (error instanceof Refusal ? error.code : Promise.reject(error)),
    );
    await records.forget(id);
    log.info({ kind: request.kind, params: request.params, result }, "finished a withdrawal for an edge");
  }

  /** Ends the quotes of a mass cancel that has begun. Callers in one process share the work, and a connection. */
  finishMassCancel(serial: number, withRedis = true): Promise<Tally> {
    const finishing =
      this.#finishing.get(serial) ??
      finishMassCancel(this.needs.postgres, serial, this.#firstAccepts(withRedis)).finally(() =>
        this.#finishing.delete(serial),
      );
    this.#finishing.set(serial, finishing);
    return finishing;
  }

  /** Cancels some closing quotes whose earlier accept has since been dropped or lost. Gives the last id looked at. */
  async cancelDeserted(after: string | undefined): Promise<string | undefined> {
    const { postgres, inbox } = this.needs;
    const closed = await postgres.query<{ id: string }>(
      sql`select id from quotes
        ${where(sql`ended_at is null and closed_stamp is not null`, after && sql`id > ${after}`)}
          and not exists (select from pending_accepts where quote_id = id)
        order by id limit ${MAX_BATCH}`,
      "prepared",
    );
    const deserted = new Set(closed.map(({ id }) => id));
    for (const { quoteId } of await inbox.read([...deserted], (id) => deserted.delete(id))) deserted.delete(quoteId);
    if (deserted.size > 0)
      await postgres.transaction((tx) => withdrawLocked(tx, lockQuotes([...deserted]), null, this.#firstAccepts(true)));
    return closed[MAX_BATCH - 1]?.id;
  }

  #kindOf({ kind }: Request): Kind<unknown, unknown> {
    return this.#kinds[kind];
  }

  #applyInTurn(request: Request, { ids }: Cover, stamped: Late | undefined): Promise<ChangeResult> {
    const queuedAt = performance.now();
    function checkTime() {
      if (performance.now() - queuedAt > DEADLINE_MS)
        throw new Outage("Postgres", "earlier withdrawals are still waiting");
    }
    const alone = () => {
      checkTime();
      return this.#apply(request, stamped);
    };
    const replace = async () => {
      checkTime();
      const shared = await this.#tryShared(request, stamped);
      if (shared instanceof Refusal) throw shared;
      return shared ?? this.#loneReplaces.take("", alone);
    };
    const apply = request.kind.startsWith("replace") ? replace : alone;
    return ids?.length === 1 ? this.#byQuote.take(`${request.caller.counterpartyId} ${ids[0]}`, apply) : apply();
  }

  #tryShared({ kind, caller, params, body, claim }: Request, stamped: Late | undefined) {
    if (kind !== "replaceQuote" || !claim || !stamped || stamped.late) return null;
    const arrival = {
      stamp: stamped.stamp,
      actor: caller.credentialId,
      lateSince: null,
      firstAccepts: this.#firstAccepts(true),
    };
    return this.#share({ id: (params as { id: string }).id, changes: body as Replacement, arrival, claim });
  }

  /** With no stamp, Redis is out of reach: the withdrawal yields to saved accepts, and precedes all others. */
  #apply(request: Request, stamped: Late | undefined): Promise<ChangeResult> {
    const kind = this.#kindOf(request);
    const actor = request.caller.credentialId;
    const firstAccepts = this.#firstAccepts(stamped !== undefined);

    async function arrivalIn(tx: Transaction): Promise<Arrival> {
      if (!stamped) return { stamp: await tx.run(STAMP_AFTER_SAVED), actor, lateSince: null, firstAccepts };
      const { stamp, receivedAt, late } = stamped;
      // An edge that was cut off from Postgres may not have heard that the key was revoked.
      if (late && receivedAt > ((await tx.run(goodUntil(array("text", [actor])))).get(actor) ?? Infinity)) {
        throw new Refusal("unauthorized", "This key was revoked.");
      }
      return { stamp, actor, lateSince: late ? instant(receivedAt) : null, firstAccepts };
    }

    const apply = async (tx: Transaction) => kind.apply(tx, { ...request, arrival: await arrivalIn(tx) });
    return runChange(
      this.needs.postgres,
      { ...kind, apply } as Change<Request, unknown, unknown>,
      request,
      kind.status,
      request.claim,
    );
  }

  /** A mass cancel or a halt is answered only once it has ended all its quotes. */
  async #complete(result: ChangeResult, withRedis: boolean): Promise<ChangeResult> {
    const { massCancel, id }: Partial<Begun> = JSON.parse(result.json);
    if (massCancel === undefined) return result;
    try {
      const tally = await this.finishMassCancel(massCancel, withRedis);
      return { ...result, json: JSON.stringify(id ? await this.needs.postgres.run(findHalt(id)) : tally) };
    } catch (error) {
      throw error instanceof Outage ? stillToCome(error) : error;
    }
  }

  #firstAccepts(withRedis: boolean): FirstAccepts {
    return firstAcceptsIn(withRedis ? this.needs.inbox : null);
  }
}

const stillToCome = ({ store }: Outage) =>
  new Refusal(
    "unavailable",
    `${store} did not answer. This is recorded, and will take effect as of its arrival. Send it again for the answer.`,
    { recorded: true },
  );
