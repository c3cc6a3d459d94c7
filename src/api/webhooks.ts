import { z } from "@hono/zod-openapi";
import { INSPECTING } from "../access/makers.ts";
import { createWebhook, deleteWebhook, retryWebhook } from "../commands/webhooks.ts";
import { DeliveriesQuery, deliveriesPage } from "../delivery/webhooks/deliveries-page.ts";
import { findWebhook, listWebhooks } from "../delivery/webhooks/store.ts";
import { DeliverySchema, WebhookSchema } from "../delivery/webhooks/webhook.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { found } from "../platform/refusal.ts";
import { object, uuid } from "../platform/schema/fields.ts";
import { page, pagingById } from "../platform/schema/paging.ts";
import { pageOf } from "../platform/schema/shapes.ts";
import type { Api } from "./http/api.ts";

const tag = "Webhooks";
const params = object({ id: uuid });

interface Needs {
  postgres: Postgres;
  cursorKey: Buffer;
}

export function webhookRoutes(api: Api, { postgres, cursorKey }: Needs): void {
  api.command(createWebhook, {
    tag,
    summary: "Create a webhook",
    description: "It gets each event from now on at least once, signed with `secret` as in Standard Webhooks.",
    method: "post",
    path: "/v1/webhooks",
    answers: {
      201: WebhookSchema.extend({
        secret: z.string().nullable().openapi({ description: "Null in a repeat after the webhook was deleted." }),
      }).openapi("WebhookWithSecret"),
    },
    problems: ["quota_exceeded"],
  });

  api.read(
    {
      name: "listWebhooks",
      tag,
      summary: "List webhooks",
      method: "get",
      path: "/v1/webhooks",
      ...INSPECTING,
      query: object(pagingById),
      answers: { 200: pageOf(WebhookSchema) },
    },
    async ({ query, caller }) =>
      page(await listWebhooks(postgres, query, caller.counterpartyId), query.limit, ({ id }) => id),
  );

  api.read(
    {
      name: "getWebhook",
      tag,
      summary: "Read a webhook, without its secret",
      method: "get",
      path: "/v1/webhooks/{id}",
      ...INSPECTING,
      params,
      answers: { 200: WebhookSchema },
    },
    async ({ params, caller }) => found(await findWebhook(postgres, params.id, caller.counterpartyId), "webhook"),
  );

  api.command(deleteWebhook, {
    tag,
    summary: "Delete a webhook",
    description: "What is outstanding is not sent.",
    method: "delete",
    path: "/v1/webhooks/{id}",
    answers: { 200: WebhookSchema },
  });

  api.read(
    {
      name: "listDeliveries",
      tag,
      summary: "List a webhook's deliveries, oldest first",
      description: "An event is listed once its turn is near. Of those delivered, the latest 10,000 are kept.",
      method: "get",
      path: "/v1/webhooks/{id}/deliveries",
      ...INSPECTING,
      params,
      query: DeliveriesQuery,
      answers: { 200: pageOf(DeliverySchema) },
    },
    async ({ params, query, caller }) => {
      const { id } = found(await findWebhook(postgres, params.id, caller.counterpartyId), "webhook");
      return deliveriesPage(postgres, id, { caller, query }, cursorKey);
    },
  );

  api.command(retryWebhook, {
    tag,
    summary: "Enable a webhook, and send what is outstanding now",
    method: "post",
    path: "/v1/webhooks/{id}/retry",
    answers: { 200: WebhookSchema },
  });
}
