import type { Postgres } from "../../platform/postgres/pool.ts";
import { sql } from "../../platform/postgres/sql.ts";
import type { Instant } from "../../platform/time.ts";

// Nothing leads from a quote to its places in the feed, and an index for that would tax every quote. So a prune walks
// the feed, and pairs each quote's two events: its issue and its end.

/** Events in a page. A quote has two, so a page's transaction usually deletes half as many quotes. */
const PAGE = 2000;

export interface FeedEntry {
  position: number;
  eventId: string;
}

/** A quote that ended in time and had no outcome when it was seen. */
export interface Candidate {
  id: string;
  issue: FeedEntry;
  end: FeedEntry;
}

interface Row extends FeedEntry {
  occurredAt: Instant;
  /** Null unless the event is a quote's. */
  quoteId: string | null;
  /** Only for the issue of a quote that has no outcome: whether it ended in time. */
  due: boolean | null;
}

/** Holds in memory only the quotes that were live at the feed position reached so far. */
export class Walk {
  done = false;
  #reached: number;
  #firstLeft = Number.POSITIVE_INFINITY;
  /** The issues whose ends are still to come, oldest first. */
  readonly #issues = new Map<string, FeedEntry>();

  /** It covers the places after `start`, up to and including `last`. */
  constructor(
    private readonly postgres: Postgres,
    private readonly before: Instant,
    start: number,
    private readonly last: number,
  ) {
    this.#reached = start;
  }

  async next(): Promise<Candidate[]> {
    const rows = await this.#readPage();
    const candidates: Candidate[] = [];
    for (const { position, eventId, quoteId: id, due } of rows) {
      if (id === null) continue;
      const issue = this.#issues.get(id);
      if (issue) {
        this.#issues.delete(id);
        candidates.push({ id, issue, end: { position, eventId } });
      } else if (due) this.#issues.set(id, { position, eventId });
      else if (due === false) this.leave(position);
    }
    this.#reached = rows.at(-1)?.position ?? this.#reached;
    // A quote that ended in time was issued ahead of every event that happened after that time.
    const isPast = this.#issues.size === 0 && rows.some(({ occurredAt }) => occurredAt >= this.before);
    this.done = isPast || rows.length < PAGE;
    return candidates;
  }

  /** Notes the issue of a quote that a later run may be able to delete. */
  leave(position: number): void {
    this.#firstLeft = Math.min(this.#firstLeft, position);
  }

  /** Where a later run can start, once the candidates so far are deleted or left. */
  get clearTo(): number {
    const [oldest] = this.#issues.values();
    return Math.min(this.#reached + 1, this.#firstLeft, oldest?.position ?? Number.POSITIVE_INFINITY) - 1;
  }

  #readPage(): Promise<Row[]> {
    const page = sql`
      select position::float8, event_id as "eventId", occurred_at as "occurredAt",
        case when type like 'quote.%' then subject_id end as "quoteId",
        case when type = 'quote.issued' then (
          select coalesce(ended_at < ${this.before}, false) from quotes
          where id = subject_id::uuid and not exists (select from outcomes where quote_id = quotes.id)
        ) end as due
      from (
        select position, event_id from feed where position > ${this.#reached} and position <= ${this.last}
        order by position limit ${PAGE}
      ) page join events on events.id = event_id
      order by page.position`;
    return this.postgres.query(page, "prepared");
  }
}
