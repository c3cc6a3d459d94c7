import { BOUNDS } from "../../platform/bounds.ts";
import { type Sql, sql, table } from "../../platform/postgres/sql.ts";
import { allRows } from "../../platform/postgres/statement.ts";
import { timeOfRequestId } from "../../platform/request-id.ts";
import { type Instant, instant } from "../../platform/time.ts";
import type { NewOutcome } from "./outcome-store.ts";

// Finding accepts in Postgres by their request's id. Nearly every accept has an id that an edge made, and is decided
// within seconds of the time in that id, so the index of outcomes by time finds it. Only the others pay for an entry
// in `outcomes_by_request`.

/** The outcomes that a search reads, from the time in an id. An edge's clock may be ahead of Postgres's. */
const WINDOW_MS = { before: 1000, after: 10_000 };
/** Saved accepts have no index by request id. A search reads this many, newest first. */
const MAX_SAVED = 100 * BOUNDS.batch;

function windowOf(requestId: string): [from: number, to: number] {
  const time = timeOfRequestId(requestId);
  return time === undefined ? [0, 0] : [time - WINDOW_MS.before, time + WINDOW_MS.after];
}

const entries = table<NewOutcome>("entry", {
  http_request_id: ["text", ({ attempt }) => attempt.rid ?? null],
  quote_id: ["uuid", ({ quoteId }) => quoteId],
});

/** The write, if any is needed, by which these outcomes can be found. */
export function indexRequestIds(outcomes: NewOutcome[], decidedAt: Instant): Sql[] {
  const time = Date.parse(decidedAt);
  const outside = outcomes.filter(({ attempt: { rid } }) => {
    if (!rid) return false;
    const [from, to] = windowOf(rid);
    return time < from || time >= to;
  });
  if (outside.length === 0) return [];
  return [sql`insert into outcomes_by_request select * from ${entries(outside)} on conflict do nothing`];
}

/** The newest quotes whose saved or decided accept came in this request: up to `most` from each place that it may be. */
export function findByRequestId(requestId: string, most: number) {
  const [from, to] = windowOf(requestId);
  return allRows<{ quoteId: string }>(sql`
    with decided_then as materialized (
      select quote_id from outcomes
      where decided_at >= ${instant(from)} and decided_at < ${instant(to)} and http_request_id = ${requestId}
    ), saved as (select quote_id, attempt from pending_accepts order by received_at desc limit ${MAX_SAVED})
    (select quote_id as "quoteId" from decided_then order by 1 desc limit ${most})
    union (select quote_id from outcomes_by_request where http_request_id = ${requestId} order by 1 desc limit ${most})
    union (
      select quote_id from saved where strpos(attempt::text, ${`"rid":"${requestId}"`}) > 0 order by 1 desc limit ${most}
    )`);
}
