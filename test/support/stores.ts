import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startPostgres } from "../../src/dev/postgres.ts";
import { startRedis } from "../../src/dev/redis.ts";
import { runCli } from "./processes.ts";

/** A Postgres with the schema in it and a Redis, both private and new. Their URLs never come from the environment. */
export async function startStores({ postgresSettings = {}, redisSettings = {} } = {}) {
  const [postgresDir, redisDir] = ["postgres", "redis"].map((name) =>
    mkdtempSync(join(tmpdir(), `firmquote-${name}-`)),
  );
  const [postgres, redis] = await Promise.all([
    startPostgres({ dir: postgresDir, settings: { max_connections: "300", ...postgresSettings } }),
    startRedis({ dir: redisDir, settings: redisSettings }),
  ]);
  const migrated = await runCli(["migrate"], { DATABASE_URL: postgres.url });
  if (migrated.code !== 0) throw new Error(migrated.stderr);
  return {
    postgres,
    redis,
    redisDir,
    async close() {
      await Promise.all([postgres.destroy(), redis.destroy()]);
      rmSync(postgresDir, { recursive: true, force: true });
    },
  };
}

export function withDatabaseName(url, name) {
  return Object.assign(new URL(url), { pathname: name }).href;
}
