import type { Queue } from "bullmq";
import type { Edge } from "../edge-parts.ts";
import type { Api } from "../http/api.ts";
import type { Running } from "../lib/every.ts";
import { sql } from "../lib/sql.ts";

export function mountOps({ app }: Api, { stores, lookups }: Edge, _queues: Queue[]): Running {
  const works = (probe: Promise<unknown>) =>
    probe.then(
      () => true,
      () => false,
    );
  app.get("/healthz", (c) => c.json({ status: "ok" }));
  app.get("/readyz", async (c) => {
    const [postgres, redis] = await Promise.all([works(lookups.query(sql`select`)), works(stores.redis.ping())]);
    return c.json({ postgres, redis }, postgres || redis ? 200 : 503);
  });
  return { close: async () => {} };
}
