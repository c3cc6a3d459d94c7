import { batched } from "../../platform/batch.ts";
import { reportUnlessOutage } from "../../platform/internal-errors.ts";
import type { Log } from "../../platform/log.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { within } from "../../platform/time.ts";
import { type Inbox, MAX_BATCH } from "./inbox.ts";
import type { PendingAccept } from "./record.ts";
import { saveAttempts } from "./saved.ts";

/** How long saving may take before we go on without Postgres. */
export const SAVE_MS = 1500;

/** `safe`: saved in Postgres, or with Postgres out of reach, in a Redis that keeps it. `no_quote`: its quote is gone. */
type Fate = "safe" | "no_quote";

interface Needs {
  inbox: Inbox;
  /** Connections of its own, so that reads of outcomes never wait behind a commit. */
  postgres: Postgres;
  log: Log;
}

/** Makes recorded accepts safe to answer with a 202, which is a promise that they will be decided. */
export class Saver {
  readonly #save = batched((accepts: PendingAccept[]) => this.#insert(accepts), 2 * MAX_BATCH);
  readonly #read = batched((quoteIds: string[]) => this.#readRecords(quoteIds), MAX_BATCH);
  readonly #isDurable = batched(async (asks: null[]) => {
    const durable = await this.needs.inbox.isDurable();
    return asks.map(() => durable);
  });

  constructor(private readonly needs: Needs) {}

  /** By quote. One that could not be made safe is left out. */
  async makeSafe(quoteIds: string[]): Promise<Map<string, Fate | undefined>> {
    try {
      const accepts = (await this.#read(quoteIds)).filter((accept) => accept !== undefined);
      if (accepts.length === 0) return new Map();
      const recorded = accepts.map(({ quoteId }) => quoteId);
      const fates = await within(SAVE_MS, this.#save(accepts));
      if (fates?.[0]) return new Map(recorded.map((id, i) => [id, fates[i]]));
      if (!(await this.#isDurable([null]))[0]) return new Map();
      this.needs.log.warn({ quoteIds: recorded }, "accepts rest on Redis alone");
      return new Map(recorded.map((id) => [id, "safe"]));
    } catch (error) {
      reportUnlessOutage(this.needs.log, "accepts cannot be saved", error);
      return new Map();
    }
  }

  async #readRecords(quoteIds: string[]): Promise<(PendingAccept | undefined)[]> {
    // The worker that meets an unreadable record raises the alarm.
    const accepts = await this.needs.inbox.read([...new Set(quoteIds)], () => {});
    const byQuote = new Map(accepts.map((accept) => [accept.quoteId, accept]));
    return quoteIds.map((id) => byQuote.get(id));
  }

  async #insert(accepts: PendingAccept[]): Promise<(Fate | undefined)[]> {
    const known = await this.needs.postgres.run(saveAttempts(accepts), "prepared").catch((error) => {
      reportUnlessOutage(this.needs.log, "accepts cannot be saved", error);
    });
    return accepts.map(({ quoteId }) => (known ? (known.has(quoteId) ? "safe" : "no_quote") : undefined));
  }
}
