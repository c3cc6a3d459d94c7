import { type Sql, sql } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import { secondsBetween } from "../../platform/time.ts";
import { summedUntil } from "../activity.ts";
import {
  type Cadence,
  type Count,
  countOver,
  DAY,
  DROPPED_SHARE,
  type History,
  HOUR,
  judgeCadence,
  WEEK,
  WEEKS_COMPARED,
} from "./cadence.ts";

/** Summaries that are further behind than this say nothing of the present. */
const STALE_SECONDS = 120;
/**
 * Around the same time of each week, the rule reads a day, the quotes of a day before that, and a change of clocks. The
 * rule for one counterparty also looks an hour ahead.
 */
const [BEFORE, AFTER] = [2 * DAY + 2 * HOUR, 2 * HOUR];

/** For a `from` clause: those rows of a table that the rule reads at the minute `end`, by their `starts_at`. */
export const weeksUpTo = (end: number, table: Sql, condition = sql`true`) => sql`
  generate_series(${end}::bigint, ${end - WEEKS_COMPARED * WEEK}::bigint, ${-WEEK}::bigint) as minute,
  lateral (
    select * from ${table} where ${condition}
      and starts_at >= to_timestamp(60 * (minute - ${BEFORE})) and starts_at < to_timestamp(60 * (minute + ${AFTER}))
    offset 0
  ) summary`;

/** A `Count` of those minutes. `fill` is given a function that sets the amount of one. */
export function countUpTo(end: number, fill: (set: (minute: number, amount: number) => void) => void): Count {
  const first = end - WEEKS_COMPARED * WEEK - BEFORE;
  const amounts = new Int32Array(end + AFTER - first);
  fill((minute, amount) => {
    amounts[minute - first] = amount;
  });
  return countOver(first, amounts);
}

/** The whole desk's history, as far as the rule reads it at the minute `end`. */
export async function readHistory(db: Queryable, end: number): Promise<History> {
  const [read] = await db.query<{ start: number | null; rows: [number, number, number][] | null }>(sql`
    select (select date_part('epoch', min(starts_at)) / 60 from activity_minutes) as start,
      json_agg(array[(date_part('epoch', starts_at) / 60)::int, accepted, quotes]) as rows
    from ${weeksUpTo(end, sql`activity_minutes`)}`);
  const countOf = (column: 1 | 2) =>
    countUpTo(end, (set) => {
      for (const row of read?.rows ?? []) set(row[0], row[column]);
    });
  return { start: read?.start ?? end, trades: countOf(1), quotes: countOf(2) };
}

/** Judges the cadence as of the last whole minute that has been summed up. */
export async function readCadence(db: Queryable): Promise<Cadence> {
  const { until, now } = await summedUntil(db);
  if (secondsBetween(until, now) > STALE_SECONDS) return { kind: "unclear" };
  const end = Math.floor(Date.parse(until) / 60_000);
  const history = await readHistory(db, end);
  const cadence = judgeCadence(history, end);
  if (cadence.kind === "dropped" && (await isHalted(db, cadence.minutes))) return { kind: "unclear" };
  // When workers come back, the whole backlog is decided in the minute under way, which the rule leaves out.
  const isEnding = cadence.kind === "dropped" && history.trades(end, end + 1) >= DROPPED_SHARE * cadence.usual;
  return isEnding ? { kind: "unclear" } : cadence;
}

/**
 * Whether a halt explains a drop in these last minutes. An old halt of only some trading does not: it shows in the
 * number of quotes, which the rule allows for.
 */
async function isHalted(db: Queryable, minutes: number): Promise<boolean> {
  const since = sql`now() - make_interval(mins => ${minutes + HOUR})`;
  const halts = await db.query(sql`
    select from halts join mass_cancels on serial = mass_cancel
    where coalesce(lifted_at, now()) > now() - make_interval(mins => ${minutes})
      and (created_at > ${since} or (counterparty_id is null and instrument is null))`);
  return halts.length > 0;
}
