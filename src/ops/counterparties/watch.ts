import type { Postgres } from "../../platform/postgres/pool.ts";
import { sql, table } from "../../platform/postgres/sql.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { type Instant, instant } from "../../platform/time.ts";
import { MINUTES_KEPT } from "../activity.ts";
import type { History } from "../alarms/cadence.ts";
import { countUpTo, readHistory, weeksUpTo } from "../alarms/history.ts";
import { judgeSilence, REST_AFTER_TRADE } from "../alarms/silence.ts";
import { REFUSALS_SPAN } from "./activity.ts";
import { stoppedAt } from "./trouble.ts";

/** A step judges at most this many counterparties, and then rests. So its cost is bounded, however many are due. */
const JUDGED_PER_STEP = 10;
/** Summaries that are further behind than this say nothing of the present. */
const STALE = sql`interval '5 minutes'`;

const minuteOf = (time: Instant) => Math.floor(Date.parse(time) / 60_000);
const timeOf = (minute: number) => instant(60_000 * minute);

/** Sums up each counterparty's trades by the minute, and judges whether it is silent. Safe in several workers at once. */
export class SilenceWatch {
  /** As read for one minute. */
  #desk: { minute: number; history: History } | undefined;

  constructor(private readonly postgres: Postgres) {}

  /** Sums up a minute, or else judges some of those that are due. It says whether there may be more to sum up. */
  step(): Promise<boolean> {
    return this.postgres.transaction(async (tx) => {
      const [watch] = await tx.query<{ from: Instant; to: Instant }>(sql`
        select greatest(summed_until, date_trunc('minute', now() - ${MINUTES_KEPT}::interval)) as "from", "to"
        from activity_watch, (select date_trunc('minute', done_until) as "to" from activity_passes where name = 'final') pass
        where summed_until < "to"
          or summed_until > now() - ${STALE} and summed_until >= (select min(judge_at) from activity_cadences)
        for update of activity_watch skip locked`);
      if (!watch) return false;
      if (watch.from < watch.to) return sumUp(tx, watch.from, watch.to);
      if (watch.from === watch.to) await this.#judge(tx, minuteOf(watch.to));
      return false;
    });
  }

  async #judge(tx: Transaction, now: number): Promise<void> {
    if (this.#desk?.minute !== now) this.#desk = { minute: now, history: await readHistory(tx, now) };
    const { history } = this.#desk;
    const due = await tx.query<{ id: string; silentAt: Instant | null; stoppedAt: Instant; trades: Buffer }>(sql`
      select due.counterparty_id as id, last_silent_at as "silentAt", ${stoppedAt(sql`due.counterparty_id`)} as "stoppedAt", (
        select coalesce(string_agg(trades, ''), '')
        from ${weeksUpTo(now, sql`activity_hours`, sql`counterparty_id = due.counterparty_id`)}
      ) as trades
      from (select * from activity_cadences where judge_at <= ${timeOf(now)} order by judge_at limit ${JUDGED_PER_STEP}) due`);
    const verdicts = due.map(({ id, silentAt, stoppedAt, trades: bytes }) => {
      const trades = countUpTo(now, (set) => {
        for (let at = 0; at < bytes.length; at += 8) set(bytes.readInt32BE(at), bytes.readInt32BE(at + 4));
      });
      const standing = { trades, stoppedAt: minuteOf(stoppedAt), silentAt: silentAt ? minuteOf(silentAt) : null };
      return { id, ...judgeSilence(history, standing, now) };
    });
    tx.write(sql`
      update activity_cadences set judge_at = verdict.judge_at, last_silent_at = silent_at,
        first_silent_at = case when silent_at is not null then coalesce(first_silent_at, silent_at) end
      from ${verdictTable(verdicts)} where counterparty_id = id`);
  }
}

const verdictTable = table<{ id: string } & ReturnType<typeof judgeSilence>>("verdict", {
  id: ["text", ({ id }) => id],
  judge_at: ["timestamptz", ({ judgeAt }) => timeOf(judgeAt)],
  silent_at: ["timestamptz", ({ silentAt }) => (silentAt === null ? null : timeOf(silentAt))],
});

/** Sums up the first minute between two times that has trades. The final pass has been over it, so it is complete. */
async function sumUp(tx: Transaction, from: Instant, to: Instant): Promise<true> {
  const [next] = await tx.query<{ start: Instant }>(sql`
    select starts_at as start from activity_minutes where starts_at >= ${from} and starts_at < ${to} and accepted > 0
    order by starts_at limit 1`);
  const until = next ? timeOf(minuteOf(next.start) + 1) : to;
  if (next) {
    const { start } = next;
    await tx.query(sql`
      with traded as (
        select counterparty_id, count(*)::int from outcomes
        where decided_at >= ${start} and decided_at < ${until} and reason is null group by 1
      ), summed as (
        insert into activity_hours as old (counterparty_id, starts_at, trades)
        select counterparty_id, date_trunc('hour', ${start}::timestamptz, 'UTC'), int4send(${minuteOf(start)}) || int4send(count)
        from traded on conflict (counterparty_id, starts_at) do update set trades = old.trades || excluded.trades
      )
      insert into activity_cadences as old (counterparty_id, judge_at)
      select counterparty_id, ${timeOf(minuteOf(until) + REST_AFTER_TRADE)}::timestamptz from traded
      on conflict (counterparty_id) do update
      set judge_at = case when old.first_silent_at is null then excluded.judge_at else ${until} end
      where old.first_silent_at is not null or old.judge_at < excluded.judge_at`);
  }
  tx.write(
    sql`update activity_watch set summed_until = ${until}`,
    sql`delete from activity_hours where starts_at < now() - ${MINUTES_KEPT}::interval`,
    sql`delete from activity_refusals where hour < now() - ${REFUSALS_SPAN} - interval '1 hour'`,
  );
  return true;
}
