import { assertDefined } from "../../platform/errors.ts";
import { sql } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import type { Instant } from "../../platform/time.ts";
import { ACTIVE, unread } from "./unread.ts";

/** Counting stops here for each webhook, so that a backlog of millions costs no more than one of this size. */
const MAX_COUNTED = 10_000;

export interface WebhookHealth {
  /** The age of the oldest event that an active webhook is still to get. An unsequenced one counts for every webhook. */
  lagSeconds: number;
  /** Undelivered sequenced events, up to 10,000 a webhook. Events still in the feed count whatever their type. */
  outstanding: number;
  /** Webhooks that are disabled or whose last attempt failed. `url` has no credentials and no query. */
  failing: { id: string; url: string; since: Instant; disabled: boolean }[];
}

const pending = (limit: number) => sql`(
  select event_id from webhook_deliveries where webhook_id = webhooks.id and status = 'pending'
  order by position limit ${limit}
)`;

const owed = (limit: number) =>
  sql`(select event_id from ${pending(limit)} p union all select event_id from ${unread(limit)} u limit ${limit})`;

const OLDEST_UNSEQUENCED = sql`(
  select occurred_at from events where id = (select event_ids[1] from unsequenced_events order by serial limit 1)
)`;

/** It leaves out the webhooks that counterparties made, which the desk cannot mend. */
export async function webhookHealth(db: Queryable): Promise<WebhookHealth> {
  const [backlog] = await db.query<Omit<WebhookHealth, "failing">>(sql`
    select greatest(0, extract(epoch from now() - min(oldest)))::float8 as "lagSeconds",
      coalesce(sum(count), 0)::float8 as outstanding
    from (
      select (select count(*) from ${owed(MAX_COUNTED)} owed),
        least(
          (select (select occurred_at from events where id = event_id) from ${owed(1)} owed), ${OLDEST_UNSEQUENCED}
        ) as oldest
      from webhooks where ${ACTIVE} and not self_service
    ) each`);
  const failing = await db.query<WebhookHealth["failing"][number]>(sql`
    select id, split_part(url, '?', 1) as url, coalesce(failing_since, disabled_at) as since,
      disabled_at is not null as disabled
    from webhooks
    where deleted_at is null and not self_service and coalesce(failing_since, disabled_at) is not null order by since, id`);
  return { ...assertDefined(backlog), failing };
}
