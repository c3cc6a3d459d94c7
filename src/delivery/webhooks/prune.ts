import { sql } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";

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
