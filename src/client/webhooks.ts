import { Webhook } from "standardwebhooks";
import type { FirmquoteEvent } from "./types.ts";

/** Node's `request.headers`, or the `Headers` of a fetch request. */
export type WebhookHeaders = Record<string, string | string[] | undefined> | { get(name: string): string | null };

const SIGNED = ["webhook-id", "webhook-timestamp", "webhook-signature"];

/**
 * Gives the event of a delivery, or throws if it is not signed with this secret within five minutes of now.
 * `body` must be the bytes as they arrived. An event can come more than once, always with the same `id`.
 */
export function verifyWebhook(secret: string, body: string | Uint8Array, headers: WebhookHeaders): FirmquoteEvent {
  const { get } = headers;
  const plain =
    typeof get === "function" ? Object.fromEntries(SIGNED.map((name) => [name, get.call(headers, name)])) : headers;
  return new Webhook(secret.trim()).verify(body, plain as Record<string, string>) as FirmquoteEvent;
}
