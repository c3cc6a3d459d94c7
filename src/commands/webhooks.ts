import { MANAGING } from "../access/makers.ts";
import { addWebhook, removeWebhook, reviveWebhook } from "../delivery/webhooks/manage.ts";
import { replayWebhook } from "../delivery/webhooks/store.ts";
import { NewWebhookRequest } from "../delivery/webhooks/webhook.ts";
import { object, uuid } from "../platform/schema/fields.ts";
import { command } from "./command.ts";

const params = object({ id: uuid });

export const createWebhook = command(
  { name: "createWebhook", ...MANAGING, idempotencyKey: "required", body: NewWebhookRequest },
  {
    run: (tx, { body, caller, cipher }) => addWebhook(tx, cipher, body, caller),
    toStored: (webhook) => webhook.id,
    replay: (tx, id, { cipher }) => replayWebhook(tx, cipher, id),
  },
);

export const deleteWebhook = command(
  { name: "deleteWebhook", ...MANAGING, idempotencyKey: "honoured", params },
  { run: (tx, { params, caller }) => removeWebhook(tx, params.id, caller) },
);

export const retryWebhook = command(
  { name: "retryWebhook", ...MANAGING, idempotencyKey: "honoured", params },
  { run: (tx, { params, caller }) => reviveWebhook(tx, params.id, caller) },
);
