import { existsSync } from "node:fs";
import { join } from "node:path";
import { Lock, lockOrFind } from "../dev/lock.ts";
import { startPostgres } from "../dev/postgres.ts";
import { SetupError } from "../platform/errors.ts";
import { DatabaseSettings, dataFolder, type Env, readSettings } from "./settings.ts";

/** Gives `work` DATABASE_URL, or else the database of `dev`, which is started for the purpose if it is not running. */
export async function withDatabase<T>(env: Env, work: (databaseUrl: string) => Promise<T>): Promise<T> {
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
    if (lock.databaseUrl) return work(lock.databaseUrl);
    throw new SetupError(`The \`firmquote dev\` on ${dir} was given a DATABASE_URL. Set the same one here.`);
  }
  try {
    const postgres = await startPostgres({ dir: postgresDir });
    return await work(postgres.url).finally(() => postgres.stop());
  } finally {
    lock.release();
  }
}
