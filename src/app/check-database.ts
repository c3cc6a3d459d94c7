import { WAITS } from "../platform/bounds.ts";
import { assertDefined, messageOf, Outage, SetupError } from "../platform/errors.ts";
import { isLockTimeout } from "../platform/postgres/errors.ts";
import { type Postgres, withPostgres } from "../platform/postgres/pool.ts";
import { sql } from "../platform/postgres/sql.ts";
import { explainDenial, readSchema, type Schema } from "./schema.ts";

/** Refuses a database that could lose a commit, or whose schema this release cannot serve. */
export async function checkDatabase(postgres: Postgres): Promise<Schema> {
  await checkServer(postgres);
  const schema = await postgres.transaction(readSchema, "default", { lockWaitMs: WAITS.connectMs }).catch((error) => {
    if (!isLockTimeout(error)) throw error;
    throw new SetupError("`firmquote migrate` is changing the database's schema. Start again when it has finished.");
  });
  const { name, missing, applied } = schema;
  if (missing.length === 0) return schema;
  const advice = missing.some(({ breaking }) => breaking)
    ? "Stop every edge and worker first, since the change is breaking."
    : "Edges and workers can go on serving meanwhile.";
  throw new SetupError(
    `The database's schema (${name}) is older than this program. Run \`firmquote migrate\`.${applied.length > 0 ? ` ${advice}` : ""}`,
  );
}

/** For commands that need the books and no Redis. */
export function withBooks<T>(databaseUrl: string, work: (postgres: Postgres) => Promise<T>): Promise<T> {
  return withPostgres(databaseUrl, async (postgres) => {
    await checkDatabase(postgres);
    return work(postgres).catch(explainDenial);
  });
}

export async function checkServer(postgres: Postgres): Promise<void> {
  const [row] = await postgres
    .query<{ fsync: string; encoding: string; version: number }>(sql`
      select current_setting('fsync') as fsync, current_setting('server_encoding') as encoding,
        current_setting('server_version_num')::int / 10000 as version`)
    .catch((error) => {
      const cause = messageOf(error instanceof Outage ? error.cause : error);
      throw new SetupError(`Cannot reach Postgres (${cause}). Start it, or correct DATABASE_URL.`);
    });
  const { fsync, encoding, version } = assertDefined(row);
  if (version < 15) throw new SetupError(`Postgres ${version} is too old. Point DATABASE_URL at version 15 or later.`);
  if (fsync !== "on") throw new SetupError("Postgres has fsync off, so it can lose trades. Set fsync = on.");
  if (encoding !== "UTF8") throw new SetupError(`The database is in ${encoding}. Create one with encoding UTF8.`);
}
