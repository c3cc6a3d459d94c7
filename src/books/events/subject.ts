import { firstIdAt, timeOf, UUID } from "../../platform/ids.ts";
import { join, type Sql, sql } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import { type Instant, instant } from "../../platform/time.ts";

// Finding one subject's events. Nearly all events are of a few types, and indexing those by subject would tax every
// quote and accept. They need no index: each has the very millisecond of its subject's id, or of its quote's end, and
// events' ids are in the order of their times. `firmquote verify` checks that this holds.

/** As in the condition of the index `events_by_subject`. */
const UNINDEXED = sql`('quote.issued', 'quote.cancelled', 'quote.replaced', 'quote.expired', 'trade.booked')`;

const UUID_V7 = /^.{14}7/;

/** The rows of `events` that are about a subject, for a `from` clause. */
export async function eventsAbout(db: Queryable, subjectId: string): Promise<Sql> {
  const about = sql`select * from events where subject_id = ${subjectId}`;
  const at = (time: Instant) => sql`
    ${about} and type in ${UNINDEXED} and id >= ${firstIdAt(time)} and id < ${firstIdAt(instant(Date.parse(time) + 1))}`;
  const times = UUID.test(subjectId) && UUID_V7.test(subjectId) ? await timesOf(db, subjectId) : [];
  return sql`(${join([sql`${about} and type not in ${UNINDEXED}`, ...times.map(at)], " union all ")}) events`;
}

/** When a quote or a trade was made, and when a quote ended. */
async function timesOf(db: Queryable, id: string): Promise<Instant[]> {
  const [quote] = await db.query<{ endedAt: Instant | null }>(
    sql`select ended_at as "endedAt" from quotes where id = ${id}`,
  );
  return [...new Set([timeOf(id), quote?.endedAt ?? timeOf(id)])];
}

/** Versions of one trade, each with who made it, and when. */
export async function withMakers<Version extends { id: string; version: number; updatedAt: Instant }>(
  db: Queryable,
  versions: Version[],
) {
  if (!versions[0]) return [];
  const rows = await db.query<{ version: number; actor: string | null; changedAt: Instant }>(sql`
    select case type when 'trade.booked' then 1 else (data::json ->> 'version')::int end as version, actor,
      occurred_at as "changedAt"
    from ${await eventsAbout(db, versions[0].id)}
    where type like 'trade.%' and type not in ('trade.affirmed', 'trade.disputed')`);
  const makers = new Map(rows.map((row) => [row.version, row]));
  return versions.map((trade) => {
    const { changedAt = trade.updatedAt, actor = null } = makers.get(trade.version) ?? {};
    return { ...trade, changedAt, actor };
  });
}
