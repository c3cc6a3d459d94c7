import type { Hono } from "hono";
import type { Redis } from "ioredis";
import type { HttpEnv } from "../http/route.ts";
import { pack } from "../lib/pack.ts";
import type { Queryable } from "../lib/postgres.ts";
import { sql } from "../lib/sql.ts";
import { within } from "../lib/time.ts";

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
export function healthRoutes(app: Hono<HttpEnv>, db: Queryable, client: Redis, isUseful: (has: Readiness) => boolean) {
  // Anyone can ask, and accepts need the connections, so all who ask share one probe at a time.
  const probePostgres = pack((asks: null[]) => db.query(sql`select`).then(() => asks), {
    maxItems: Number.POSITIVE_INFINITY,
  });
  app.get("/healthz", (c) => c.json({ status: "ok" }));
  app.get("/readyz", async (c) => {
    const [postgres, redis] = await Promise.all([works(probePostgres([null])), works(client.ping())]);
    return c.json({ postgres, redis }, isUseful({ postgres, redis }) ? 200 : 503);
  });
}
