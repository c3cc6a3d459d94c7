import { randomUUID } from "node:crypto";
import { serveWorker } from "../src/api/worker.ts";
import { rollUpActivity } from "../src/ops/activity.ts";
import { shareInternalError } from "../src/ops/alarms/recent-error.ts";
import { BEAT_MS, beat } from "../src/ops/heartbeat.ts";
import type { DecisionMetrics } from "../src/ops/metrics/decisions.ts";
import { closeAll, every, type Running } from "../src/platform/every.ts";
import type { Log } from "../src/platform/log.ts";
import type { Postgres } from "../src/platform/postgres/pool.ts";
import type { Keyspace } from "../src/platform/redis.ts";

const ROLL_UP_REST_MS = 1000;

interface Needs {
  postgres: Postgres;
  keyspace: Keyspace;
  metrics: DecisionMetrics;
  /** Where to serve probes and metrics, if anywhere. */
  host: string;
  port: number | undefined;
  log: Log;
}

/** Shows that this worker lives and what it has decided, and sums the books up for charts and alarms. */
export async function workOps(needs: Needs): Promise<Running> {
  const { postgres, keyspace, metrics, port, log } = needs;
  const servers = port === undefined ? [] : [await serveWorker({ ...needs, port })];

  const workerId = randomUUID();
  const loops = [
    every(BEAT_MS, "the heartbeat", log, () => Promise.all([beat(keyspace, workerId), metrics.share(keyspace)])),
    every(BEAT_MS, "sharing internal errors", log, () => shareInternalError(keyspace)),
    every(ROLL_UP_REST_MS, "summing up activity", log, () => rollUpActivity(postgres)),
  ];
  return {
    async close() {
      await closeAll([...servers, ...loops]);
      await metrics
        .share(keyspace)
        .catch((err) => log.warn({ err }, "the last decisions are missing from the metrics"));
    },
  };
}
