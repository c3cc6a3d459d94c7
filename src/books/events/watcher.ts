import { every, type Running } from "../../platform/every.ts";
import type { Log } from "../../platform/log.ts";
import { sql } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import { EVERYONE } from "./append.ts";
import { type Advance, DESK_ONLY } from "./channel.ts";

/** If the feed has grown by more between two looks, everyone is woken. */
const PLACES_PER_LOOK = 20_000;

/** One reader's interest in the feed. It holds nothing between its waits, so it needs no closing. */
export interface FeedWatch {
  /**
   * Resolves with true once there is an event that the reader may see, which is at once if one has come since the last
   * call or the making of the watch. It gives false when the time is up, the signal aborts, or the edge stops.
   */
  next(ms: number, signal?: AbortSignal): Promise<boolean>;
}

/** Lets an edge's requests wait for events. However many wait, it makes one query between rests. */
export class FeedWatcher implements Running {
  /** The last position that was heard of, by audience. Under null is the last of all. */
  readonly #latest = new Map<string | null, number>();
  /** By counterparty, with the desk and ops under null. */
  readonly #waiting = new Map<string | null, Set<() => void>>();
  readonly #looks: Running;
  #lookedUpTo = 0;

  constructor(
    private readonly db: Queryable,
    private readonly stopping: AbortSignal,
    /** Between its own looks at the feed, and so the longest that a lost wake-up delays anyone. */
    restMs: number,
    log: Log,
  ) {
    this.#looks = every(restMs, "looking for events", log, () => this.#look());
    stopping.addEventListener("abort", () => this.#wake(this.#waiting.keys()));
  }

  /** Watch before you read, and nothing that is committed in between is missed. With null, it is for every event. */
  watch(counterpartyId: string | null): FeedWatch {
    const latest = () => Math.max(this.#latest.get(counterpartyId) ?? 0, this.#latest.get(EVERYONE) ?? 0);
    let seen = latest();
    return {
      next: async (ms, signal) => {
        if (latest() === seen) await this.#wait(counterpartyId, ms, signal);
        const before = seen;
        seen = latest();
        return seen > before;
      },
    };
  }

  /** Takes advances in any order, and any number of times: whoever reads after one sees all that came before it. */
  hear = (advances: Advance[]): void => {
    const woken = new Set<string | null>();
    for (const { audience, position } of advances) {
      for (const reader of [audience, null]) {
        if (!(position > (this.#latest.get(reader) ?? 0))) continue;
        this.#latest.set(reader, position);
        if (reader === EVERYONE || position > (this.#latest.get(EVERYONE) ?? 0)) woken.add(reader);
      }
    }
    this.#wake(woken.has(EVERYONE) ? this.#waiting.keys() : woken);
  };

  close(): Promise<void> {
    return this.#looks.close();
  }

  #wake(readers: Iterable<string | null>): void {
    for (const reader of readers) for (const end of this.#waiting.get(reader) ?? []) end();
  }

  async #wait(reader: string | null, ms: number, signal?: AbortSignal): Promise<void> {
    if (ms <= 0 || signal?.aborted || this.stopping.aborted) return;
    const waiting = this.#waiting.get(reader) ?? new Set();
    this.#waiting.set(reader, waiting);
    return new Promise((resolve) => {
      const timer = setTimeout(end, ms);
      waiting.add(end);
      signal?.addEventListener("abort", end);
      function end() {
        clearTimeout(timer);
        waiting.delete(end);
        signal?.removeEventListener("abort", end);
        resolve();
      }
    });
  }

  async #look(): Promise<void> {
    const advances = await this.db.query<Advance & { places: number }>(sql`
      select coalesce(counterparty_id, ${DESK_ONLY}) as audience, max(position)::float8 as position, count(*)::int as places
      from (
        select position, counterparty_id from feed where position > ${this.#lookedUpTo}
        order by position desc limit ${PLACES_PER_LOOK}
      ) recent group by counterparty_id`);
    const position = Math.max(this.#lookedUpTo, ...advances.map((advance) => advance.position));
    const sawAll = advances.reduce((sum, { places }) => sum + places, 0) < PLACES_PER_LOOK;
    this.#lookedUpTo = position;
    this.hear(sawAll ? advances : [{ audience: EVERYONE, position }]);
  }
}
