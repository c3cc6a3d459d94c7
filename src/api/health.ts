import type { Hono } from "hono";
import type { Redis } from "ioredis";
import { batched } from "../platform/batch.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { sql } from "../platform/postgres/sql.ts";
import { probeRedis } from "../platform/redis.ts";
import { within } from "../platform/time.ts";
import type { HttpEnv } from "./http/route.ts";

/** A probe must be answered before the one who sent it gives up. */
const PROBE_MS = 2000;

export interface Readiness {
  postgres: boolean;
  redis: boolean;
}

async function works(probe: Promise<unknown>): Promise<boolean> {
  return (await within(PROBE_MS, probe).catch(() => undefined)) !== undefined;
}

/** Neither route asks for a key. `isUseful` says whether the process can do any good with the stores that work. */
export function healthRoutes(app: Hono<HttpEnv>, db: Postgres, client: Redis, isUseful: (has: Readiness) => boolean) {
  // Anyone can ask, and accepts need the connections, so all who ask share one probe at a time.
  const probePostgres = batched((asks: null[]) => db.query(sql`select`).then(() => asks));
  app.get("/healthz", (c) => c.json({ status: "ok" }));
  app.get("/readyz", async (c) => {
    const [postgres, redis] = await Promise.all([works(probePostgres([null])), works(probeRedis(client))]);
    return c.json({ postgres, redis }, isUseful({ postgres, redis }) && !db.rewound ? 200 : 503);
  });
}
