import type { Reason } from "../arrival/accepts/outcome.ts";
import { assertDefined } from "../platform/errors.ts";
import { firstIdAt } from "../platform/ids.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { sql } from "../platform/postgres/sql.ts";
import type { Queryable } from "../platform/postgres/statement.ts";
import type { Transaction } from "../platform/postgres/transaction.ts";
import { addSeconds, type Instant, instant } from "../platform/time.ts";

export const TICK_SECONDS = 10;
/** A step reads at most this much of the books, so that catching up never runs into the statement time-out. */
const STEP_SECONDS = 30;
/** The longest chart shows a day. */
const TICKS_KEPT = "25 hours";
/** The cadence rule looks back five weeks and a little over two days. */
export const MINUTES_KEPT = "38 days";

const tickOf = (time: Instant) => instant(Math.floor(Date.parse(time) / 1000 / TICK_SECONDS) * TICK_SECONDS * 1000);

/** Takes one step of the pass that is due, and says whether any was due. Safe in several workers at once. */
export function rollUpActivity(postgres: Postgres): Promise<boolean> {
  return postgres.transaction(async (tx) => {
    const [pass] = await tx.query<{ name: string; doneUntil: Instant; dueUntil: Instant }>(sql`
      select name, greatest(done_until, now() - ${MINUTES_KEPT}::interval) as "doneUntil", now() - delay as "dueUntil"
      from activity_passes where done_until + make_interval(secs => ${TICK_SECONDS}) <= now() - delay
      order by delay limit 1 for update skip locked`);
    if (!pass) return false;

    const due = tickOf(pass.dueUntil);
    const from = tickOf((await nextActivity(tx, tickOf(pass.doneUntil))) ?? due);
    const to = assertDefined([addSeconds(from, STEP_SECONDS), due].sort()[0]);
    if (from < to) await sumUp(tx, from, to);
    await tx.query(sql`update activity_passes set done_until = ${to} where name = ${pass.name}`);
    prune(tx);
    return true;
  }, "prepared");
}

async function nextActivity(tx: Transaction, from: Instant): Promise<Instant | null> {
  const [row] = await tx.query<{ time: Instant | null }>(sql`
    select least(
      (select min(decided_at) from outcomes where decided_at >= ${from}),
      (select created_at from quotes where id >= ${firstIdAt(from)} order by id limit 1)
    ) as time`);
  return assertDefined(row).time;
}

async function sumUp(tx: Transaction, from: Instant, to: Instant): Promise<void> {
  for (let start = from; start < to; start = addSeconds(start, TICK_SECONDS)) {
    const end = addSeconds(start, TICK_SECONDS);
    // A quote's id carries the time at which it was issued.
    await tx.query(sql`
      insert into activity_ticks (starts_at, quotes, accepted, rejected, median_ms, p99_ms, rejections)
      select ${start}::timestamptz, quotes, decided - rejected, rejected, waits[1], waits[2], (
        select jsonb_object_agg(reason, count) from (
          select reason, count(*) from outcomes
          where reason is not null and decided_at >= ${start} and decided_at < ${end} group by reason
        ) reasons
      )
      from (select count(*) as quotes from quotes where id >= ${firstIdAt(start)} and id < ${firstIdAt(end)}) issued, (
        select count(*) as decided, count(reason) as rejected,
          percentile_disc('{0.5, 0.99}'::float8[])
            within group (order by 1000 * date_part('epoch', decided_at - received_at)) as waits
        from outcomes where decided_at >= ${start} and decided_at < ${end}
      ) outcomes
      where quotes + decided > 0
      on conflict (starts_at) do update set (quotes, accepted, rejected, median_ms, p99_ms, rejections)
        = (excluded.quotes, excluded.accepted, excluded.rejected, excluded.median_ms, excluded.p99_ms,
          excluded.rejections)`);
  }
  await tx.query(sql`
    insert into activity_minutes (starts_at, quotes, accepted)
    select date_trunc('minute', starts_at), sum(quotes), sum(accepted) from activity_ticks
    where starts_at >= date_trunc('minute', ${from}::timestamptz)
      and starts_at < date_trunc('minute', ${to}::timestamptz) + interval '1 minute'
    group by 1 order by 1
    on conflict (starts_at) do update set (quotes, accepted) = (excluded.quotes, excluded.accepted)`);
}

/** A minute is summed from its ticks, so those must stay until both passes are well past them. */
function prune(tx: Transaction): void {
  tx.write(
    sql`delete from activity_ticks where starts_at < (select min(done_until) from activity_passes) - ${TICKS_KEPT}::interval`,
    sql`delete from activity_minutes where starts_at < now() - ${MINUTES_KEPT}::interval`,
  );
}

/** The time up to which the summaries are complete but for late commits. It stands still while no worker runs. */
export async function summedUntil(db: Queryable): Promise<{ until: Instant; now: Instant }> {
  const [row] = await db.query<{ until: Instant; now: Instant }>(
    sql`select done_until as until, now() from activity_passes where name = 'draft'`,
  );
  return assertDefined(row);
}

/** The rejections from a time on, by reason, the most frequent first. */
export function readRejections(db: Queryable, from: Instant): Promise<{ reason: Reason; count: number }[]> {
  return db.query(sql`
    select key as reason, sum(value::int)::float8 as count from activity_ticks, jsonb_each_text(rejections)
    where starts_at >= ${from} group by 1 order by 2 desc, 1`);
}

export interface Bar {
  /** Its place, from 0. */
  index: number;
  accepted: number;
  rejected: number;
  /** Both are of the bar's slowest tick. */
  medianMs: number | null;
  p99Ms: number | null;
}

/** The decisions from a time on, in bars of so many seconds. */
export function readBars(db: Queryable, from: Instant, seconds: number): Promise<Bar[]> {
  return db.query(sql`
    select floor(date_part('epoch', starts_at - ${from}::timestamptz) / ${seconds})::int as index,
      sum(accepted)::float8 as accepted, sum(rejected)::float8 as rejected,
      max(median_ms) as "medianMs", max(p99_ms) as "p99Ms"
    from activity_ticks where starts_at >= ${from} and accepted + rejected > 0 group by 1 order by 1`);
}
