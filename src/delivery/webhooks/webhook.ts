import { z } from "@hono/zod-openapi";
import { EVENT_TYPES } from "../../books/events/event.ts";
import { counterpartyId, defaulted, list, object, optional, text, word } from "../../platform/schema/fields.ts";
import * as shape from "../../platform/schema/shapes.ts";
import { privateReason } from "./address.ts";

const EXAMPLE_URL = "https://books.example/firmquote";
const LOCALHOST = /(^|\.)localhost\.?$/;

const url = text()
  .trim()
  .pipe(z.url({ protocol: /^https?$/, normalize: true, error: `must be an http or https URL, such as ${EXAMPLE_URL}` }))
  .openapi({ description: "A user name and password in it are sent as HTTP Basic, and never shown." });

export const NewWebhookRequest = object({
  url,
  counterpartyId: optional(counterpartyId).openapi({
    description: "Sends this counterparty's events only, as it sees them: with the token in `quote.issued`.",
  }),
  types: optional(list(word(EVENT_TYPES), 100).transform((types) => [...new Set(types)].sort())),
  allowPrivate: defaulted(z.boolean(), false).openapi({
    description: "Allows plain http, and addresses that are not public. Only the desk may set it.",
  }),
})
  .superRefine(({ url, allowPrivate }, context) => {
    if (allowPrivate || !URL.canParse(url)) return;
    const target = new URL(url);
    const reason = privateReason(target) ?? (LOCALHOST.test(target.hostname) && "is not a public address");
    if (reason) context.addIssue({ code: "custom", path: ["url"], message: `${reason}, which needs allowPrivate` });
  })
  .openapi("NewWebhook", { example: { url: EXAMPLE_URL, types: ["trade.booked"] } });

export const WebhookSchema = z
  .object({
    id: shape.id,
    url: z.string().openapi({ example: EXAMPLE_URL }),
    counterpartyId: shape.counterpartyId.nullable(),
    types: z.array(z.enum(EVENT_TYPES)).nullable().openapi({ description: "Null for all." }),
    allowPrivate: z.boolean(),
    status: z.enum(["active", "disabled"]),
    failingSince: shape.time.nullable().openapi({ description: "Every attempt since then has failed." }),
    createdAt: shape.time,
    deletedAt: shape.time.nullable(),
  })
  .openapi("Webhook");

export const DELIVERY_STATUSES = ["pending", "delivered", "failed"] as const;

export const DeliverySchema = z
  .object({
    eventId: shape.id.openapi({ description: "Sent as `webhook-id`." }),
    type: z.enum(EVENT_TYPES),
    status: z.enum(DELIVERY_STATUSES).openapi({ description: "`failed` means given up, after three days." }),
    attempts: z.int(),
    lastAttemptAt: shape.time.nullable(),
    nextAttemptAt: shape.time.nullable(),
    responseStatus: z.int().nullable().openapi({ description: "Of the last attempt.", example: 200 }),
    error: z.string().nullable().openapi({ description: "Why the last attempt failed." }),
  })
  .openapi("Delivery");

export type NewWebhook = z.output<typeof NewWebhookRequest>;
export type Webhook = z.output<typeof WebhookSchema>;
export type Delivery = z.output<typeof DeliverySchema>;
