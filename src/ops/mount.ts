import type { Queue } from "bullmq";
import type { Edge } from "../edge-parts.ts";
import type { Api } from "../http/api.ts";
import type { Running } from "../lib/every.ts";
import { boardRoutes } from "./board.ts";
import { guardOps } from "./guard.ts";
import { healthRoutes } from "./health.ts";

export function mountOps(api: Api, edge: Edge, queues: Queue[]): Running {
  // With Redis alone an edge queues accepts, and with Postgres alone it does all the rest.
  healthRoutes(api.app, edge.lookups, edge.stores.redis, ({ postgres, redis }) => postgres || redis);
  guardOps(api, edge.settings);
  boardRoutes(api, queues);
  return { close: async () => {} };
}
