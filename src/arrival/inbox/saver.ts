import { batched } from "../../platform/batch.ts";
import { BOUNDS, WAITS } from "../../platform/bounds.ts";
import { Outage } from "../../platform/errors.ts";
import { reportUnlessOutage } from "../../platform/internal-errors.ts";
import { Lanes } from "../../platform/lanes.ts";
import type { Log } from "../../platform/log.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { within } from "../../platform/time.ts";
import type { Inbox } from "./inbox.ts";
import type { PendingAccept } from "./record.ts";
import { saveAttempts } from "./saved.ts";

/** `safe`: saved in Postgres, or with Postgres out of reach, in a Redis that keeps it. `no_quote`: its quote is gone. */
export type Saved = "safe" | "no_quote";

interface Needs {
  inbox: Inbox;
  /** A connection of its own, so that reads of outcomes never wait behind a commit. */
  postgres: Postgres;
  log: Log;
}

/** Makes recorded accepts safe to answer with a 202, which is a promise that they will be decided. */
export class Saver {
  readonly #lanes = new Lanes({
    seats: 2 * BOUNDS.batch,
    timeoutMs: WAITS.turnMs,
    timedOut: () => new Outage("Postgres", "other accepts are still being saved"),
  });
  readonly #save = batched((accepts: PendingAccept[]) => this.#insert(accepts));
  readonly #read = batched((quoteIds: string[]) => this.#readRecords(quoteIds), BOUNDS.batch);
  readonly #isDurable = batched(async (asks: null[]) => {
    const durable = await this.needs.inbox.isDurable();
    return asks.map(() => durable);
  });

  constructor(private readonly needs: Needs) {}

  /** By quote. An accept that has no record, or could not be made safe, is left out. */
  async makeSafe(lane: string, quoteIds: string[]): Promise<Map<string, Saved | undefined>> {
    const report = (error: unknown) => reportUnlessOutage(this.needs.log, "accepts cannot be saved", error);
    try {
      const accepts = (await this.#read(quoteIds)).filter((accept) => accept !== undefined);
      if (accepts.length === 0) return new Map();
      const recorded = accepts.map(({ quoteId }) => quoteId);
      const save = () => within(WAITS.saveMs, this.#save(accepts));
      const saved = await this.#lanes.run(lane, accepts.length, save).catch(report);
      if (saved) return new Map(recorded.map((id, i) => [id, saved[i]]));
      if (!(await this.#isDurable([null]))[0]) return new Map();
      this.needs.log.warn({ quoteIds: recorded }, "accepts rest on Redis alone");
      return new Map(recorded.map((id) => [id, "safe"]));
    } catch (error) {
      report(error);
      return new Map();
    }
  }

  async #readRecords(quoteIds: string[]): Promise<(PendingAccept | undefined)[]> {
    const accepts = await this.needs.inbox.read([...new Set(quoteIds)]);
    const byQuote = new Map(accepts.map((accept) => [accept.quoteId, accept]));
    return quoteIds.map((id) => byQuote.get(id));
  }

  async #insert(accepts: PendingAccept[]): Promise<Saved[]> {
    const known = await this.needs.postgres.run(saveAttempts(accepts), "prepared");
    return accepts.map(({ quoteId }) => (known.has(quoteId) ? "safe" : "no_quote"));
  }
}
