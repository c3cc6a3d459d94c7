import { z } from "@hono/zod-openapi";
import type { Queue } from "bullmq";
import type { Edge } from "../edge-parts.ts";
import type { Api } from "../http/api.ts";
import type { Running } from "../lib/every.ts";
import { AlarmSchema } from "./alarms/alarm.ts";
import { Monitor } from "./alarms/monitor.ts";
import { boardRoutes } from "./board.ts";
import { guardOps } from "./guard.ts";
import { healthRoutes } from "./health.ts";
import { metricsRoute } from "./metrics/edge.ts";
import { overviewRoutes } from "./page/routes.ts";

/** `queues` are for Bull Board. */
export function mountOps(api: Api, edge: Edge, queues: Queue[]): Running {
  const monitor = new Monitor(edge);
  // With Redis alone an edge queues accepts, and with Postgres alone it does all the rest.
  healthRoutes(api.app, edge.lookups, edge.stores.redis, ({ postgres, redis }) => postgres || redis);
  metricsRoute(api, edge, monitor);
  api.read(
    {
      name: "listAlarms",
      tag: "Ops",
      summary: "List the alarms that are raised",
      description: "Causes come before their effects. It answers while the stores are down.",
      method: "get",
      path: "/v1/alarms",
      roles: ["desk", "ops"],
      answers: { 200: z.object({ data: z.array(AlarmSchema) }) },
    },
    () => ({ data: monitor.alarms }),
  );

  guardOps(api, edge.settings);
  overviewRoutes(api, edge, monitor);
  boardRoutes(api, queues);
  return monitor;
}
