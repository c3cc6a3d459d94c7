import type { Postgres } from "../../platform/postgres/pool.ts";
import { advisoryLock, sql } from "../../platform/postgres/sql.ts";
import { allRows } from "../../platform/postgres/statement.ts";
import { type Advance, DESK_ONLY } from "./channel.ts";

/** Each is what one statement appended, so up to a few thousand events. */
const APPENDS_PER_RUN = 50;

/**
 * Gives committed events their places in the feed, and says whether more are waiting. Places are handed out after
 * the commit and by one sequencer at a time, so a slow transaction can neither be skipped nor hold others up.
 */
export function sequenceEvents(postgres: Postgres): Promise<{ advances: Advance[]; more: boolean }> {
  return postgres.transaction(async (tx) => {
    const [, advances] = await tx.commit(
      advisoryLock("sequencer"),
      // A statement of its own, so that it sees what the sequencer before it committed.
      allRows<Advance & { appends: number }>(sql`
        with taken as (
          delete from unsequenced_events
          where serial = any(array(select serial from unsequenced_events order by serial limit ${APPENDS_PER_RUN}))
          returning *
        ), placed as (
          insert into feed (position, event_id, counterparty_id)
          select (select greatest(feed_floor, (select max(position) from feed)) from deployment)
              + row_number() over (order by taken.serial, event.n),
            event.id, event.counterparty_id
          from taken, unnest(event_ids, counterparty_ids) with ordinality as event (id, counterparty_id, n)
          returning position, counterparty_id
        )
        select coalesce(counterparty_id, ${DESK_ONLY}) as audience, max(position)::float8 as position,
          (select count(*)::int from taken) as appends
        from placed group by counterparty_id`),
    );
    return { advances, more: advances[0]?.appends === APPENDS_PER_RUN };
  }, "prepared");
}
