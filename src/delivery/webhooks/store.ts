import { unescape as percentDecode } from "node:querystring";
import { v7 } from "uuid";
import type { Caller } from "../../access/caller.ts";
import type { Cipher } from "../../platform/cipher.ts";
import { equals, sql, where } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { invalid } from "../../platform/refusal.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import { newSecret } from "./signature.ts";
import type { Delivery, NewWebhook, Webhook } from "./webhook.ts";

const COLUMNS = sql`
  id, url, counterparty_id as "counterpartyId", types, allow_private as "allowPrivate",
  case when disabled_at is null and deleted_at is null then 'active' else 'disabled' end as status,
  failing_since as "failingSince", created_at as "createdAt", deleted_at as "deletedAt"`;

/** Its secret is null once it is deleted, and if it cannot be decrypted. */
type WithSecret = Webhook & { secret: string | null };

/** It gets the events that happen from now on. */
export async function createWebhook(
  db: Queryable,
  cipher: Cipher,
  request: NewWebhook,
  maker: Caller,
): Promise<WithSecret> {
  const { counterpartyId, types, allowPrivate } = request;
  const url = new URL(request.url);
  const basicAuth = url.username || url.password ? percentDecode(`${url.username}:${url.password}`) : null;
  Object.assign(url, { username: "", password: "", hash: "" });
  const [id, secret] = [v7(), newSecret()];
  const storedAuth = basicAuth && cipher.encrypt(Buffer.from(basicAuth).toString("base64"), id);
  const [webhook] = await db.query<Webhook>(sql`
    insert into webhooks
      (id, url, basic_auth, secret, counterparty_id, types, allow_private, position, created_by, self_service)
    select ${id}::uuid, ${url.href}, ${storedAuth}, ${cipher.encrypt(secret, id)},
      ${counterpartyId}, ${types}::text[], ${allowPrivate}::boolean, (select coalesce(max(position), 0) from feed),
      ${maker.credentialId}, ${maker.role === "counterparty"}::boolean
    where ${counterpartyId}::text is null or exists (select from counterparties where id = ${counterpartyId})
    returning ${COLUMNS}`);
  if (webhook) return { ...webhook, secret };
  throw invalid({ path: "counterpartyId", message: "names no counterparty" });
}

export async function replayWebhook(db: Queryable, cipher: Cipher, id: string): Promise<WithSecret | undefined> {
  const [webhook] = await db.query<WithSecret>(sql`select ${COLUMNS}, secret from webhooks where id = ${id}`);
  return webhook && { ...webhook, secret: webhook.secret && cipher.decrypt(webhook.secret, webhook.id) };
}

/** A counterparty sees the webhooks that get its events, unless they may reach the desk's private addresses. */
const knownTo = (readerId: string | null) =>
  readerId === null ? sql`true` : sql`counterparty_id = ${readerId} and not allow_private`;

/** `readerId`, here and below, is the counterparty that asks, or null for the desk and ops. */
export async function findWebhook(db: Queryable, id: string, readerId: string | null): Promise<Webhook | undefined> {
  const [webhook] = await db.query<Webhook>(sql`
    select ${COLUMNS} from webhooks where id = ${id} and deleted_at is null and ${knownTo(readerId)}`);
  return webhook;
}

/** Finds a deleted webhook too. */
export async function lockWebhook(tx: Transaction, id: string, readerId: string | null): Promise<Webhook | undefined> {
  const [webhook] = await tx.query<Webhook>(sql`
    select ${COLUMNS} from webhooks where id = ${id} and ${knownTo(readerId)} for no key update`);
  return webhook;
}

export function listWebhooks(db: Queryable, { after, limit }: PageQuery, readerId: string | null): Promise<Webhook[]> {
  return db.query(sql`
    select ${COLUMNS} from webhooks ${where(sql`deleted_at is null`, knownTo(readerId), after && sql`id > ${after}`)}
    order by id limit ${limit + 1}`);
}

/** Its deliveries are left for `pruneDeliveries`. */
export async function deleteWebhook(db: Queryable, id: string): Promise<Webhook | undefined> {
  const [webhook] = await db.query<Webhook>(sql`
    update webhooks set deleted_at = coalesce(deleted_at, now()), secret = null, basic_auth = null
    where id = ${id} returning ${COLUMNS}`);
  return webhook;
}

/**
 * Enables a locked webhook, and gives each delivery that is waiting or was given up a fresh three days, starting now.
 * It says whether there was anything to change.
 */
export async function retryWebhook(tx: Transaction, id: string): Promise<boolean> {
  const changed = await tx.query(sql`
    with enabled as (
      update webhooks set disabled_at = null, resting_until = null, failures = 0, failing_since = null
      where id = ${id} and coalesce(disabled_at, resting_until, failing_since) is not null returning true
    ), due as (
      update webhook_deliveries set status = 'pending', stage = null, due_at = now(), first_attempt_at = null
      where webhook_id = ${id} and status in ('pending', 'failed') and (stage is null or due_at <= now()) returning true
    )
    table enabled union table due`);
  return changed.length > 0;
}

export function listDeliveries(db: Queryable, id: string, query: PageQuery & { status?: string | undefined }) {
  const { after, limit, status } = query;
  return db.query<Delivery & { position: string }>(sql`
    select position, event_id as "eventId", (select type from events where id = event_id), status, attempts,
      last_attempt_at as "lastAttemptAt", case when stage is null then due_at end as "nextAttemptAt",
      response_status as "responseStatus", error
    from webhook_deliveries
    ${where(sql`webhook_id = ${id}`, equals("status", status), after && sql`position > ${after}`)}
    order by position limit ${limit + 1}`);
}
