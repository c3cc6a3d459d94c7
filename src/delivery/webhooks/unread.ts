import { sql } from "../../platform/postgres/sql.ts";

/** For a row of `webhooks`: that it is to be sent its events. */
export const ACTIVE = sql`webhooks.deleted_at is null and webhooks.disabled_at is null`;

/**
 * For a row of `webhooks`: the next places in the feed that it may see, of any type.
 *
 * The counterparty is matched as a range, which only its own index can put in order. Given an equality, the planner
 * may walk the whole feed in search of a quiet counterparty's next event.
 */
export const unread = (limit: number) => sql`(
  (select position, event_id from feed
    where webhooks.counterparty_id is null and feed.position > webhooks.position
    order by position limit ${limit})
  union all
  (select position, event_id from feed
    where (feed.counterparty_id, feed.position) > (webhooks.counterparty_id, webhooks.position)
      and feed.counterparty_id <= webhooks.counterparty_id
    order by feed.counterparty_id, position limit ${limit})
)`;
