import { readSince, restored } from "../ops/restored.ts";
import { messageOf } from "../platform/errors.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { createRedis } from "../platform/redis.ts";
import { WitnessStore } from "../platform/witness-store.ts";
import { withBooks } from "./check-database.ts";
import { withDatabase } from "./local-database.ts";
import { type Env, readSettings, ServiceSettings } from "./settings.ts";
import { connectRedis, readDeployment } from "./stores.ts";

export async function restoredCommand(env: Env, options: { since?: string }): Promise<void> {
  const lostSince = readSince(options.since);
  const { REDIS_URL } = env.REDIS_URL ? readSettings(env, ServiceSettings.pick({ REDIS_URL: true })) : {};
  await withDatabase(env, (url) =>
    withBooks(url, async (postgres) => {
      await restored(postgres, lostSince);
      if (REDIS_URL) await tellRedis(postgres, REDIS_URL);
    }),
  );
}

/** Every process on this database does the same as it starts, so a Redis that is down fails nothing. */
async function tellRedis(postgres: Postgres, url: string): Promise<void> {
  const deployment = await readDeployment(postgres);
  const redis = createRedis(url);
  try {
    await connectRedis(redis);
    await new WitnessStore(redis, deployment).noteRestore(deployment.restoredAt);
  } catch (error) {
    console.log(`\nThe old database is not refused until an edge or a worker has started here. ${messageOf(error)}`);
  } finally {
    redis.disconnect();
  }
}
