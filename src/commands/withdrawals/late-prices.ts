import type { Caller } from "../../access/caller.ts";
import { checkRevocations } from "../../access/revocations.ts";
import { isNewer, LEFT_TO_NEWER } from "../../arrival/format.ts";
import { firstAcceptsIn } from "../../arrival/inbox/first-accepts.ts";
import type { Inbox } from "../../arrival/inbox/inbox.ts";
import type { Recorded } from "../../arrival/withdrawals/cover.ts";
import type { WithdrawalRecords } from "../../arrival/withdrawals/records.ts";
import { priceNamed } from "../../books/prices/price.ts";
import { type LateTicks, pullPrices } from "../../books/prices/pull.ts";
import { batched } from "../../platform/batch.ts";
import { BOUNDS, WAITS } from "../../platform/bounds.ts";
import { messageOf, Outage } from "../../platform/errors.ts";
import { isLockTimeout } from "../../platform/postgres/errors.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { array } from "../../platform/postgres/sql.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { instant } from "../../platform/time.ts";

type LatePrice = Recorded & { request: { caller: Caller } };

/** Pulls the prices whose ticks were recorded and not finished. After an outage that is all of them, so it works in bulk. */
export class LatePrices {
  /** A tick calls this first, so that it finds its prices as the ticks before it have left them. */
  readonly catchUp = () => this.#catchUp([null]);
  readonly #catchUp = batched<null, never>(() => this.#pullDue());

  constructor(private readonly needs: { postgres: Postgres; records: WithdrawalRecords; inbox: Inbox }) {}

  async #pullDue(): Promise<never[]> {
    // Without Redis nothing is known of them.
    const ids = await this.needs.records.due("latePrices").catch(() => []);
    for (let start = 0; start < ids.length; start += BOUNDS.batch)
      await this.#pull(ids.slice(start, start + BOUNDS.batch));
    return [];
  }

  /** When that fails for a reason other than an outage, they are halved until the culprit is alone. Its record says why. */
  async #pull(ids: string[]): Promise<void> {
    const { postgres, records } = this.needs;
    try {
      const read = await Promise.all(ids.map((id) => records.read<LatePrice["request"]>(id)));
      const late = read.flatMap((record) => (record && !isNewer(record) ? record : []));
      const newer = read.flatMap((record) => (record && isNewer(record) ? record : []));
      await Promise.all(newer.map(({ id }) => records.noteFailure(id, LEFT_TO_NEWER)));
      await postgres.transaction((tx) => this.#pullIn(tx, late), "default", { lockWaitMs: WAITS.lockMs });
      await Promise.all(late.map((record) => records.forgetLatePrice(record)));
    } catch (error) {
      if (error instanceof Outage && !isLockTimeout(error)) throw error;
      const [id = "", second] = ids;
      if (!second) return records.noteFailure(id, messageOf(error));
      await this.#pull(ids.slice(0, ids.length >> 1));
      await this.#pull(ids.slice(ids.length >> 1));
    }
  }

  async #pullIn(tx: Transaction, late: LatePrice[]): Promise<void> {
    const actors = late.map(({ request }) => request.caller.credentialId);
    // An edge that was cut off from Postgres may not have heard that the key was revoked.
    const cameTooLate = await tx.run(checkRevocations(array("text", [...new Set(actors)])));
    const ticks = late.flatMap(({ stamp, receivedAt, cover: { tick }, request }): LateTicks[] => {
      const actor = request.caller.credentialId;
      if (!tick || cameTooLate(actor, receivedAt)) return [];
      return tick.prices.map((name) => ({ ...priceNamed(name), asOf: instant(tick.asOf), stamp, actor }));
    });
    await pullPrices(tx, ticks, firstAcceptsIn(this.needs.inbox));
  }
}
