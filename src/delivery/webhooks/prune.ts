import { type Sql, sql } from "../../platform/postgres/sql.ts";
import { type Queryable, reading } from "../../platform/postgres/statement.ts";

/** For each webhook. The events themselves stay in the feed. */
const DELIVERED_KEPT = 10_000;
/** Until then, a retry of the webhook sends them again. */
const FAILED_KEPT_DAYS = 30;
const ROWS_PER_RUN = 5000;

/** Deletes old deliveries, and those of deleted webhooks. It says whether there are more. */
export async function pruneDeliveries(db: Queryable): Promise<boolean> {
  const own = sql`select ctid from webhook_deliveries where webhook_id = webhooks.id`;
  const pruned = await db.query(sql`
    delete from webhook_deliveries where ctid = any(array(
      select old.ctid from webhooks, lateral (
        (${own} and status = 'delivered' and position <= (
          select position from webhook_deliveries where webhook_id = webhooks.id and status = 'delivered'
          order by position desc offset ${DELIVERED_KEPT} limit 1
        ) order by position)
        union all
        (${own} and status = 'failed' and last_attempt_at < now() - make_interval(days => ${FAILED_KEPT_DAYS}))
        union all
        (${own} and webhooks.deleted_at is not null order by position)
      ) old
      limit ${ROWS_PER_RUN}
    ))
    returning true`);
  return pruned.length === ROWS_PER_RUN;
}

const ownedBy = (webhooks: Sql) => sql`webhook_id = any(array(select id from ${webhooks}))`;

/**
 * Of these feed positions of quotes' events, those that a webhook is still to get, or would get on a retry. A disabled
 * webhook counts, since a retry enables it. It is one statement, so it misses no event on its way from feed to delivery.
 */
export const owedAmong = (positions: number[]) =>
  reading(
    sql`select feed.position::float8 from webhooks, feed join events on events.id = event_id
      where deleted_at is null and feed.position = any(${positions}::bigint[]) and feed.position > webhooks.position
        and coalesce(webhooks.counterparty_id, feed.counterparty_id) = feed.counterparty_id
        and occurred_at >= webhooks.created_at and (types is null or type = any(types))
      union select position from webhook_deliveries
      where ${ownedBy(sql`webhooks where deleted_at is null`)} and status in ('pending', 'failed')
        and position = any(${positions}::bigint[])`,
    (rows: { position: number }[]) => new Set(rows.map(({ position }) => position)),
  );

/** The write that deletes the deliveries of events that are being deleted. `pruneDeliveries` has any that it skips. */
export const forgetDeliveries = (positions: number[]) => sql`
  delete from webhook_deliveries where ctid = any(array(
    select ctid from webhook_deliveries where ${ownedBy(sql`webhooks`)} and position = any(${positions}::bigint[])
    for update skip locked
  ))`;
