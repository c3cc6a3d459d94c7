import { randomUUID } from "node:crypto";
import { Hono } from "hono";
import type { HttpEnv } from "../src/http/route.ts";
import { listen } from "../src/http/server.ts";
import { closeAll, every, type Running } from "../src/lib/every.ts";
import { rollUpActivity } from "../src/ops/activity.ts";
import { shareInternalError } from "../src/ops/alarms/recent-error.ts";
import { healthRoutes } from "../src/ops/health.ts";
import { BEAT_MS, beat } from "../src/ops/heartbeat.ts";
import { DecisionMetrics } from "../src/ops/metrics/decisions.ts";
import { exposition, processRegistry } from "../src/ops/metrics/registry.ts";
import type { Work } from "../src/worker-parts.ts";

const ROLL_UP_REST_MS = 1000;

/** Shows that this worker lives and what it has decided, and sums the books up for charts and alarms. */
export async function workOps(work: Work): Promise<Running> {
  const { settings, stores, signals, log } = work;
  const metrics = new DecisionMetrics();
  signals.on("applied", (applied) => metrics.record(applied));
  const servers = settings.WORKER_PORT === undefined ? [] : [await serve(work, settings.WORKER_PORT, metrics)];

  const workerId = randomUUID();
  const loops = [
    every(BEAT_MS, "the heartbeat", log, () => Promise.all([beat(stores, workerId), metrics.share(stores)])),
    every(BEAT_MS, "sharing internal errors", log, () => shareInternalError(stores)),
    every(ROLL_UP_REST_MS, "summing up activity", log, () => rollUpActivity(stores.postgres)),
  ];
  return {
    async close() {
      await closeAll([...servers, ...loops]);
      await metrics.share(stores).catch((err) => log.warn({ err }, "the last decisions are missing from the metrics"));
    },
  };
}

async function serve({ settings, stores, log }: Work, port: number, metrics: DecisionMetrics): Promise<Running> {
  const app = new Hono<HttpEnv>();
  const registry = processRegistry();
  healthRoutes(app, stores.postgres, stores.redis, ({ postgres, redis }) => postgres && redis);
  app.get("/metrics", () => exposition(metrics.registry, registry));
  const server = await listen(app.fetch, settings.HOST, port, "WORKER_PORT");
  log.info({ url: server.url }, "worker is listening");
  return server;
}
