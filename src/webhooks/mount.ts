import type { Queue } from "bullmq";
import type { Edge } from "../edge-parts.ts";
import type { Api } from "../http/api.ts";
import type { Running } from "../lib/every.ts";
import { openWebhookQueue } from "./queue.ts";
import { webhookRoutes } from "./routes.ts";

/** `queues` are for Bull Board. */
export function mountWebhooks(api: Api, { stores }: Edge): Running & { queues: Queue[] } {
  webhookRoutes(api, stores);
  const queue = openWebhookQueue(stores);
  return { queues: [queue], close: () => queue.close() };
}
