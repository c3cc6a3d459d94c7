import { sql } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import { secondsBetween } from "../../platform/time.ts";
import { summedUntil } from "../activity.ts";
import { type Cadence, countOver, DAY, DROPPED_SHARE, HOUR, judgeCadence, WEEK, WEEKS_COMPARED } from "./cadence.ts";

/** Summaries that are further behind than this say nothing of the present. */
const STALE_SECONDS = 120;
/** Around the same time of each week, the rule reads a day, the quotes of a day before that, and a change of clocks. */
const [BEFORE, AFTER] = [2 * DAY + 2 * HOUR, HOUR];

/** Judges the cadence as of the last whole minute that has been summed up. */
export async function readCadence(db: Queryable): Promise<Cadence> {
  const { until, now } = await summedUntil(db);
  if (secondsBetween(until, now) > STALE_SECONDS) return { kind: "unclear" };
  const end = Math.floor(Date.parse(until) / 60_000);
  const [read] = await db.query<{ start: number | null; rows: [number, number, number][] | null }>(sql`
    select (select date_part('epoch', min(starts_at)) / 60 from activity_minutes) as start,
      json_agg(array[(date_part('epoch', starts_at) / 60)::int, accepted, quotes]) as rows
    from generate_series(${end}::bigint, ${end - WEEKS_COMPARED * WEEK}::bigint, ${-WEEK}::bigint) as minute
    join activity_minutes
      on starts_at >= to_timestamp(60 * (minute - ${BEFORE})) and starts_at < to_timestamp(60 * (minute + ${AFTER}))`);

  const first = end - WEEKS_COMPARED * WEEK - BEFORE;
  const [trades, quotes] = [new Int32Array(end + AFTER - first), new Int32Array(end + AFTER - first)];
  for (const [minute, accepted, issued] of read?.rows ?? []) {
    trades[minute - first] = accepted;
    quotes[minute - first] = issued;
  }
  const history = { start: read?.start ?? end, trades: countOver(first, trades), quotes: countOver(first, quotes) };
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
