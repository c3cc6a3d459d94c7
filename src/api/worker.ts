import { Hono } from "hono";
import type { DecisionMetrics } from "../ops/metrics/decisions.ts";
import { exposition, processRegistry } from "../ops/metrics/registry.ts";
import type { Running } from "../platform/every.ts";
import type { Log } from "../platform/log.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import type { Keyspace } from "../platform/redis.ts";
import { healthRoutes } from "./health.ts";
import type { HttpEnv } from "./http/route.ts";
import { listen } from "./http/server.ts";

interface Needs {
  postgres: Postgres;
  keyspace: Keyspace;
  metrics: DecisionMetrics;
  host: string;
  port: number;
  log: Log;
}

/** Serves a worker's probes and metrics. */
export async function serveWorker({ postgres, keyspace, metrics, host, port, log }: Needs): Promise<Running> {
  const app = new Hono<HttpEnv>();
  const registry = processRegistry();
  healthRoutes(app, postgres, keyspace.redis, ({ postgres, redis }) => postgres && redis);
  app.get("/metrics", () => exposition(metrics.registry, registry));
  const server = await listen(app.fetch, host, port, "WORKER_PORT");
  log.info({ url: server.url }, "worker is listening");
  return server;
}
