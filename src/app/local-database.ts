import { existsSync } from "node:fs";
import { join } from "node:path";
import { Lock, lockOrFind, type RunningDev } from "../dev/lock.ts";
import { startPostgres } from "../dev/postgres.ts";
import { startRedis } from "../dev/redis.ts";
import { SetupError } from "../platform/errors.ts";
import { DatabaseSettings, dataFolder, type Env, readSettings, ServiceSettings } from "./settings.ts";

/** Gives `work` DATABASE_URL, or else the database of `dev`, which is started for the purpose if it is not running. */
export async function withDatabase<T>(
  env: Env,
  work: (databaseUrl: string, dev?: RunningDev) => Promise<T>,
): Promise<T> {
  if (env.DATABASE_URL) return work(readSettings(env, DatabaseSettings).DATABASE_URL);

  const dir = dataFolder(env);
  const postgresDir = join(dir, "postgres");
  if (!existsSync(postgresDir)) {
    throw new SetupError(
      `DATABASE_URL is not set, and ${dir} holds no database. Set it, or run \`firmquote dev\` first.`,
    );
  }

  const lock = await lockOrFind(dir);
  if (!(lock instanceof Lock)) {
    if (lock.databaseUrl) return work(lock.databaseUrl, lock);
    throw new SetupError(`The \`firmquote dev\` on ${dir} was given a DATABASE_URL. Set the same one here.`);
  }
  try {
    const postgres = await startPostgres({ dir: postgresDir });
    return await work(postgres.url).finally(() => postgres.stop());
  } finally {
    lock.release();
  }
}

/** The same, with REDIS_URL or else the Redis of `dev`. */
export function withStoreUrls<T>(env: Env, work: (databaseUrl: string, redisUrl: string) => Promise<T>): Promise<T> {
  return withDatabase(env, async (databaseUrl, dev) => {
    if (env.DATABASE_URL || env.REDIS_URL || dev) {
      const settings = { REDIS_URL: dev?.redisUrl, ...env };
      return work(databaseUrl, readSettings(settings, ServiceSettings.pick({ REDIS_URL: true })).REDIS_URL);
    }
    const redis = await startRedis({ dir: join(dataFolder(env), "redis") });
    return work(databaseUrl, redis.url).finally(() => redis.stop());
  });
}
