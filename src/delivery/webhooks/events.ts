import { z } from "@hono/zod-openapi";
import { eventOf, recordEvent } from "../../books/events/append.ts";
import type { EventType } from "../../books/events/event.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { type Webhook, WebhookSchema } from "./webhook.ts";

export const WebhookSummarySchema = z
  .object({ ...WebhookSchema.shape, origin: z.string().openapi({ example: "https://books.example" }) })
  .omit({ url: true })
  .openapi("WebhookSummary", { description: "A webhook with only the origin of its URL: a path can be a secret." });

/** A webhook that may reach private addresses belongs to the desk, whoever's events it gets. */
export function recordWebhookEvent(
  tx: Transaction,
  type: Extract<EventType, `webhook.${string}`>,
  webhook: Webhook,
  actor: string,
): Promise<void> {
  const summary = WebhookSummarySchema.parse({ ...webhook, origin: new URL(webhook.url).origin });
  const counterpartyId = webhook.allowPrivate ? null : webhook.counterpartyId;
  return recordEvent(tx, { ...eventOf(type, summary, actor), counterpartyId });
}
