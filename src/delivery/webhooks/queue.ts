import type { Queue } from "bullmq";
import { z } from "zod";
import { UUID } from "../../platform/ids.ts";
import { type Keyspace, openQueue } from "../../platform/redis.ts";
import { MAX_IN_FLIGHT } from "./policy.ts";

export const WEBHOOK_QUEUE = "webhooks";

const id = z.string().regex(UUID, "must be a UUID");

/** A job only names deliveries. Postgres says whether they are to be sent, what they hold and where they go. */
export const WebhookJob = z.object({ webhookId: id, eventIds: z.array(id).min(1).max(MAX_IN_FLIGHT) });

export type WebhookJob = z.output<typeof WebhookJob>;
export type WebhookQueue = Queue<WebhookJob>;

export const openWebhookQueue = (keyspace: Keyspace): WebhookQueue =>
  openQueue<WebhookJob>(WEBHOOK_QUEUE, keyspace, { removeOnComplete: 100, removeOnFail: 100, stackTraceLimit: 1 });
