import { type Sql, sql } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import type { Instant } from "../../platform/time.ts";
import { ofLastTrade } from "./activity.ts";
import { RUN_LAPSES } from "./tallies.ts";

/** An alarm names at most this many counterparties. */
export const MAX_NAMED = 20;
/** Fewer failures than this may be a person's slips. */
const MIN_FAILURES = 5;

/** The counterparties that an alarm is about: how many, and the latest to join. */
export interface Troubled<Facts = object> {
  count: number;
  named: ({ id: string } & Facts)[];
}

export interface Trouble {
  failing: Troubled<{ failures: number; since: Instant }>;
  silent: Troubled<{ lastTradeAt: Instant | null }>;
}

/**
 * When a counterparty was last suspended or halted, which is now if it still is. A halt of one instrument counts if
 * the counterparty's last trade was in that.
 */
export function stoppedAt(counterpartyId: Sql): Sql {
  const covering = sql`scope_counterparty = party and scope_instrument = symbol`;
  return sql`(
    select greatest(max(case
      when (select true from halts where ${covering} and lifted_at is null limit 1) then now()
      else (select max(lifted_at) from halts where ${covering} and lifted_at is not null)
    end), (select case when suspended then now() else reinstated_at end from counterparties where id = ${counterpartyId}), 'epoch')
    from unnest(array['', ${counterpartyId}]) party, unnest(array['', ${ofLastTrade(sql`instrument`, counterpartyId)}]) symbol
  )`;
}

/** `failingMs` is how long a run of failures must have lasted. */
export async function readTrouble(db: Queryable, failingMs: number): Promise<Trouble> {
  const id = sql`activity.counterparty_id`;
  async function troubled<Facts>(facts: Sql, rest: Sql): Promise<Troubled<Facts>> {
    const named = await db.query<{ id: string; count: number } & Facts>(sql`
      select ${id} as id, count(*) over ()::int as count, ${facts} ${rest} desc, 1 limit ${MAX_NAMED}`);
    return { count: named[0]?.count ?? 0, named };
  }
  return {
    failing: await troubled(
      sql`failures::float8, first_failed_at as since`,
      sql`from activity_counterparties activity
        where failures >= ${MIN_FAILURES} and first_failed_at <= now() - ${failingMs} * interval '1 ms'
          and last_failed_at > now() - ${RUN_LAPSES} and least(last_failed_at, now()) > ${stoppedAt(id)}
        order by first_failed_at`,
    ),
    silent: await troubled(
      sql`${ofLastTrade(sql`booked_at`, id)} as "lastTradeAt"`,
      sql`from activity_cadences activity where first_silent_at is not null and last_silent_at > ${stoppedAt(id)}
        order by first_silent_at`,
    ),
  };
}
