import { TIMINGS } from "../../platform/bounds.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { array, sql, table } from "../../platform/postgres/sql.ts";
import { allRows, type Queryable } from "../../platform/postgres/statement.ts";
import { EVENT_COLUMNS, type StoredEvent, withData } from "../feed/feed.ts";
import { backoffSeconds, DOWN_AFTER_FAILURES, DOWN_REST_SECONDS, GIVE_UP_SECONDS } from "./policy.ts";
import type { WebhookJob } from "./queue.ts";
import type { Reply, Target } from "./send.ts";
import { ACTIVE } from "./unread.ts";

// The second half of a delivery: a job takes its rows, and records what the receiver made of each.

/** An attempt that is not recorded by then died with its worker, and is made again. */
const SENDING_SECONDS = TIMINGS.webhookTimeoutMs / 1000 + 5;

export interface DeliveryAttempt {
  webhookId: string;
  position: string;
  /** 1 for the first. */
  number: number;
}

/** Its `secret` and `basicAuth` are as Postgres holds them: encrypted. */
export interface Taken extends DeliveryAttempt, Target, StoredEvent {
  /** Whose view of the event is sent: a counterparty's, or with null the desk's. */
  readerId: string | null;
}

/** Gives only what was claimed for a job and not taken since, so a job that is copied or edited sends nothing more. */
export async function takeDeliveries(db: Queryable, { webhookId, eventIds }: WebhookJob): Promise<Taken[]> {
  const taken = await db.query<Taken>(sql`
    with taken as (
      update webhook_deliveries set stage = 'sending', due_at = now() + make_interval(secs => ${SENDING_SECONDS}),
        attempts = attempts + 1, first_attempt_at = coalesce(first_attempt_at, now()), last_attempt_at = now()
      where webhook_id = ${webhookId} and stage = 'queued' and event_id = any(${array("uuid", eventIds)})
        and exists (
          select from webhooks where id = ${webhookId} and ${ACTIVE}
            and (resting_until is null or resting_until <= now())
        )
      returning position, event_id, attempts
    )
    select webhooks.id as "webhookId", taken.position, taken.attempts as number, url, basic_auth as "basicAuth", secret,
      allow_private as "allowPrivate", webhooks.counterparty_id as "readerId", ${EVENT_COLUMNS}
    from taken join events on events.id = taken.event_id join webhooks on webhooks.id = ${webhookId}
    order by taken.position`);
  return withData(db, taken);
}

/** Stores replies, and says for each whether its delivery was given up. */
export function recordReplies(postgres: Postgres, replies: (DeliveryAttempt & Reply)[]): Promise<boolean[]> {
  const webhookIds = [...new Set(replies.map((reply) => reply.webhookId))];
  return postgres.transaction(async (tx) => {
    const [, givenUp] = await tx.commit(
      // Webhooks before their deliveries, as everywhere.
      sql`select from webhooks where id = any(${array("uuid", webhookIds)}) order by id for no key update`,
      allRows<Pick<DeliveryAttempt, "webhookId" | "position">>(record(replies)),
    );
    return replies.map((a) => givenUp.some((b) => a.webhookId === b.webhookId && a.position === b.position));
  });
}

const replyTable = table<DeliveryAttempt & Reply>("reply", {
  webhook_id: ["uuid", (reply) => reply.webhookId],
  position: ["bigint", (reply) => reply.position],
  number: ["int", (reply) => String(reply.number)],
  response_status: ["smallint", (reply) => reply.responseStatus?.toString() ?? null],
  error: ["text", (reply) => reply.error],
  asked: ["interval", (reply) => `${reply.retryAfterSeconds.toFixed(3)} s`],
  backoff: ["interval", (reply) => `${backoffSeconds(reply.number, Math.random()).toFixed(3)} s`],
});

function record(replies: (DeliveryAttempt & Reply)[]) {
  const longAgo = sql`now() - make_interval(secs => ${GIVE_UP_SECONDS})`;
  return sql`
    with recorded as (
      update webhook_deliveries delivery set stage = null, response_status = reply.response_status, error = reply.error,
        status = case
          when reply.error is null then 'delivered' when first_attempt_at <= ${longAgo} then 'failed' else 'pending'
        end::delivery_status,
        due_at = case
          when reply.error is not null and first_attempt_at > ${longAgo} then now() + greatest(backoff, asked)
        end
      from ${replyTable(replies)}
      -- The reply of a worker that was frozen comes too late: another attempt has taken its place.
      where (delivery.webhook_id, delivery.position, attempts) = (reply.webhook_id, reply.position, number)
        and stage = 'sending'
      returning delivery.webhook_id, delivery.position, status, reply.response_status, asked
    ), by_webhook as (
      select webhook_id, bool_or(status = 'delivered') as works, count(*) as count, max(asked) as asked,
        bool_or(response_status = 410) as gone
      from recorded group by webhook_id
    ), judged as (
      update webhooks set
        failures = case when works then 0 else failures + count end,
        failing_since = case when not works then coalesce(failing_since, now()) end,
        resting_until = greatest(
          resting_until,
          case when asked > '0' then now() + asked end,
          case when not works and failures + count >= ${DOWN_AFTER_FAILURES}
            then now() + make_interval(secs => ${DOWN_REST_SECONDS}) end
        ),
        disabled_at = coalesce(disabled_at, case when gone or (not works and failing_since <= ${longAgo}) then now() end)
      from by_webhook where id = webhook_id
    )
    select webhook_id as "webhookId", position from recorded where status = 'failed'`;
}
