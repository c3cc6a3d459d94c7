import type { Caller } from "../../access/caller.ts";
import { admitMaker, ownerFor } from "../../access/makers.ts";
import type { Cipher } from "../../platform/cipher.ts";
import { assertDefined } from "../../platform/errors.ts";
import { sql } from "../../platform/postgres/sql.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { found, Refusal } from "../../platform/refusal.ts";
import { recordWebhookEvent } from "./events.ts";
import { createWebhook, deleteWebhook, findWebhook, lockWebhook, retryWebhook } from "./store.ts";
import type { NewWebhook, Webhook } from "./webhook.ts";

// The changes that the desk makes to any webhook, and a counterparty to its own. Each has its event.

export async function addWebhook(tx: Transaction, cipher: Cipher, request: NewWebhook, caller: Caller) {
  if (caller.role === "counterparty" && request.allowPrivate) {
    throw new Refusal("forbidden", "Only the desk may set allowPrivate. Use https and a public address.");
  }
  const counterpartyId = ownerFor(caller, request.counterpartyId);
  const owned = sql`
    select from webhooks where counterparty_id = ${caller.counterpartyId} and not allow_private and deleted_at is null`;
  await admitMaker(tx, caller, { of: "webhooks", owned });
  const webhook = await createWebhook(tx, cipher, { ...request, counterpartyId }, caller);
  await recordWebhookEvent(tx, "webhook.created", webhook, caller.credentialId);
  return webhook;
}

/** Deleting it again changes nothing, and is no error. */
export async function removeWebhook(
  tx: Transaction,
  id: string,
  caller: Pick<Caller, "counterpartyId" | "credentialId">,
): Promise<Webhook> {
  const webhook = found(await lockWebhook(tx, id, caller.counterpartyId), "webhook");
  if (webhook.deletedAt) return webhook;
  const deleted = assertDefined(await deleteWebhook(tx, id));
  await recordWebhookEvent(tx, "webhook.deleted", deleted, caller.credentialId);
  return deleted;
}

export async function reviveWebhook(tx: Transaction, id: string, caller: Caller): Promise<Webhook> {
  const locked = await lockWebhook(tx, id, caller.counterpartyId);
  const webhook = found(!locked?.deletedAt && locked, "webhook");
  if (!(await retryWebhook(tx, id))) return webhook;
  const revived = assertDefined(await findWebhook(tx, id, null));
  await recordWebhookEvent(tx, "webhook.retried", revived, caller.credentialId);
  return revived;
}
