import { z } from "@hono/zod-openapi";
import type { Cipher } from "../../platform/cipher.ts";
import type { Api } from "../../platform/http/api.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { found } from "../../platform/refusal.ts";
import { object, uuid, word } from "../../platform/schema/fields.ts";
import { page, paging, pagingById } from "../../platform/schema/paging.ts";
import { pageOf } from "../../platform/schema/shapes.ts";
import {
  createWebhook,
  deleteWebhook,
  findWebhook,
  listDeliveries,
  listWebhooks,
  replayWebhook,
  retryWebhook,
} from "./store.ts";
import { DELIVERY_STATUSES, DeliverySchema, NewWebhookRequest, WebhookSchema } from "./webhook.ts";

const tag = "Webhooks";
const params = object({ id: uuid });

export function webhookRoutes(api: Api, { postgres, cipher }: { postgres: Postgres; cipher: Cipher }): void {
  api.change(
    {
      name: "createWebhook",
      tag,
      summary: "Create a webhook",
      description: "It gets each event from now on at least once, signed with `secret` as in Standard Webhooks.",
      method: "post",
      path: "/v1/webhooks",
      roles: ["desk"],
      idempotencyKey: "required",
      body: NewWebhookRequest,
      answers: {
        201: WebhookSchema.extend({
          secret: z.string().nullable().openapi({ description: "Null in a repeat after the webhook was deleted." }),
        }).openapi("WebhookWithSecret"),
      },
    },
    {
      apply: (tx, { body }) => createWebhook(tx, cipher, body),
      toStored: (webhook) => webhook.id,
      replay: (tx, id) => replayWebhook(tx, cipher, id),
    },
  );

  api.read(
    {
      name: "listWebhooks",
      tag,
      summary: "List webhooks",
      method: "get",
      path: "/v1/webhooks",
      roles: ["desk", "ops"],
      query: object(pagingById),
      answers: { 200: pageOf(WebhookSchema) },
    },
    async ({ query }) => page(await listWebhooks(postgres, query), query.limit, ({ id }) => id),
  );

  api.read(
    {
      name: "getWebhook",
      tag,
      summary: "Read a webhook, without its secret",
      method: "get",
      path: "/v1/webhooks/{id}",
      roles: ["desk", "ops"],
      params,
      answers: { 200: WebhookSchema },
    },
    async ({ params }) => found(await findWebhook(postgres, params.id), "webhook"),
  );

  api.change(
    {
      name: "deleteWebhook",
      tag,
      summary: "Delete a webhook",
      description: "What is outstanding is not sent.",
      method: "delete",
      path: "/v1/webhooks/{id}",
      roles: ["desk"],
      idempotencyKey: "honoured",
      params,
      answers: { 200: WebhookSchema },
    },
    { apply: async (tx, { params }) => found(await deleteWebhook(tx, params.id), "webhook") },
  );

  api.read(
    {
      name: "listDeliveries",
      tag,
      summary: "List a webhook's deliveries, oldest first",
      description: "An event is listed once its turn is near. Of those delivered, the latest 10,000 are kept.",
      method: "get",
      path: "/v1/webhooks/{id}/deliveries",
      roles: ["desk", "ops"],
      params,
      query: object({ status: word(DELIVERY_STATUSES).optional(), ...paging(z.string().regex(/^\d{1,18}$/)) }),
      answers: { 200: pageOf(DeliverySchema) },
    },
    async ({ params, query }) => {
      const { id } = found(await findWebhook(postgres, params.id), "webhook");
      const { data, next } = page(await listDeliveries(postgres, id, query), query.limit, (row) => row.position);
      return { data: data.map(({ position: _, ...delivery }) => delivery), next };
    },
  );

  api.change(
    {
      name: "retryWebhook",
      tag,
      summary: "Enable a webhook, and send what is outstanding now",
      method: "post",
      path: "/v1/webhooks/{id}/retry",
      roles: ["desk"],
      idempotencyKey: "honoured",
      params,
      answers: { 200: WebhookSchema },
    },
    { apply: async (tx, { params }) => found(await retryWebhook(tx, params.id), "webhook") },
  );
}
