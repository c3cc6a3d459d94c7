import type { Queue } from "bullmq";
import type { Edge } from "../edge-parts.ts";
import type { Api } from "../http/api.ts";
import type { Running } from "../lib/every.ts";

/** `queues` are for Bull Board. */
export function mountWebhooks(_api: Api, _edge: Edge): Running & { queues: Queue[] } {
  return { queues: [], close: async () => {} };
}
