import type { Postgres } from "../../platform/postgres/pool.ts";
import { array, sql, where } from "../../platform/postgres/sql.ts";
import { allRows, type Queryable } from "../../platform/postgres/statement.ts";
import { MAX_IN_FLIGHT } from "./policy.ts";
import type { WebhookJob } from "./queue.ts";
import { ACTIVE, unread } from "./unread.ts";

// The first half of a delivery: events in the feed become rows, and rows that are due are claimed for jobs.

/** These two limits keep a transaction small. */
export const WEBHOOKS_PER_RUN = 50;
const EVENTS_PER_RUN = 500;
/** A job that has not started by then counts as lost, and its deliveries go to another. */
const QUEUED_SECONDS = 5;

const READY = sql`${ACTIVE} and (resting_until is null or resting_until <= now())`;

const DUE = sql`
  select position from webhook_deliveries where webhook_id = webhooks.id and due_at <= now() order by due_at, position`;

const ROOM = sql`greatest(0, ${MAX_IN_FLIGHT} - (
  select count(*) from webhook_deliveries where webhook_id = webhooks.id and stage is not null and due_at > now()))`;

/** Where there may be something to send. */
export interface Hints {
  /** Counterparties that have new events. The desk's webhooks get everyone's. */
  counterpartyIds: string[];
  webhookIds: string[];
}

/**
 * Whether any webhook is active, and those that have something to send and room to send it. It locks nothing. With
 * hints it looks only where they point, so an event costs the same however many other webhooks are quiet.
 */
export async function findWork(
  db: Queryable,
  hints: Hints | null,
): Promise<{ anyActive: boolean; webhookIds: string[] }> {
  const hinted =
    hints &&
    sql`(counterparty_id is null or counterparty_id = any(${array("text", hints.counterpartyIds)})
      or id = any(${array("uuid", hints.webhookIds)}))`;
  const [row] = await db.query<{ anyActive: boolean; webhookIds: string[] }>(sql`
    with ready as materialized (select id, counterparty_id, position from webhooks ${where(READY, hinted)})
    select exists (select from webhooks where ${ACTIVE}) as "anyActive", array(
      select id::text from ready webhooks
      where ${ROOM} > 0 and coalesce((${DUE} limit 1), (select position from ${unread(1)} next)) is not null
      order by random() limit ${WEBHOOKS_PER_RUN}
    ) as "webhookIds"`);
  return row ?? { anyActive: false, webhookIds: [] };
}

/** Claims what these webhooks can send now, as one job each. Whoever holds a webhook's row is its only dispatcher. */
export function claimJobs(postgres: Postgres, webhookIds: string[]): Promise<(WebhookJob & { url: string })[]> {
  return postgres.transaction(async (tx) => {
    const locked = await tx.query<{ id: string }>(sql`
      select id from webhooks where id = any(${array("uuid", webhookIds)}) and ${READY} for no key update skip locked`);
    const ids = locked.map(({ id }) => id);
    const [, jobs] = await tx.commit(fanOut(ids), claim(ids));
    return jobs;
  });
}

/** Delivery rows are made only as the due rows run out, so a slow receiver's backlog stays in the feed. */
function fanOut(webhookIds: string[]) {
  return sql`
    with seen as (
      select webhooks.id as webhook_id, next.position, next.event_id, (
        -- The sequencer may place an event from before the webhook was made after it.
        select occurred_at >= webhooks.created_at and (types is null or type = any(types))
          -- Its receiver cannot have the secret yet.
          and (type, subject_id) <> ('webhook.created', webhooks.id::text)
        from events where events.id = next.event_id
      ) as wanted
      from webhooks, lateral ${unread(EVENTS_PER_RUN)} next
      where webhooks.id = any(${array("uuid", webhookIds)}) and (${DUE} offset ${MAX_IN_FLIGHT} limit 1) is null
    ), made as (
      insert into webhook_deliveries (webhook_id, position, event_id)
      select webhook_id, position, event_id from seen where wanted
    )
    update webhooks set position = reached.position
    from (select webhook_id, max(position) as position from seen group by 1) reached where id = reached.webhook_id`;
}

function claim(webhookIds: string[]) {
  return allRows<WebhookJob & { url: string }>(sql`
    with claimed as (
      update webhook_deliveries set stage = 'queued', due_at = now() + make_interval(secs => ${QUEUED_SECONDS})
      where ctid = any(array(
        select due.ctid from webhooks, lateral (
          select ctid from webhook_deliveries where webhook_id = webhooks.id and due_at <= now()
          order by due_at, position limit ${ROOM} for no key update skip locked
        ) due
        where webhooks.id = any(${array("uuid", webhookIds)})
      ))
      returning webhook_id, event_id, position
    )
    select webhook_id as "webhookId", array_agg(event_id::text order by position) as "eventIds",
      (select url from webhooks where id = webhook_id)
    from claimed group by webhook_id`);
}
