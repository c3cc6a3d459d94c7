import { randomUUID } from "node:crypto";
import { rollUpActivity } from "../src/ops/activity.ts";
import { shareInternalError } from "../src/ops/alarms/recent-error.ts";
import { SilenceWatch } from "../src/ops/counterparties/watch.ts";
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
  log: Log;
}

/** Shows that this worker lives and what it has decided, and sums the books up for charts and alarms. */
export function workOps({ postgres, keyspace, metrics, log }: Needs): Running {
  const workerId = randomUUID();
  const silence = new SilenceWatch(postgres);
  const loops = [
    every(BEAT_MS, "the heartbeat", log, () => Promise.all([beat(keyspace, workerId), metrics.share(keyspace)])),
    every(BEAT_MS, "sharing internal errors", log, () => shareInternalError(keyspace)),
    every(ROLL_UP_REST_MS, "summing up activity", log, () => rollUpActivity(postgres)),
    every(ROLL_UP_REST_MS, "watching for silent counterparties", log, () => silence.step()),
  ];
  return {
    async close() {
      await closeAll(loops);
      await metrics
        .share(keyspace)
        .catch((err) => log.warn({ err }, "the last decisions are missing from the metrics"));
    },
  };
}
