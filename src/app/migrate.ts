import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { assertDefined, messageOf, Outage, SetupError } from "../platform/errors.ts";
import { type Postgres, withPostgres } from "../platform/postgres/pool.ts";
import { sql } from "../platform/postgres/sql.ts";

const DIRECTORY = fileURLToPath(new URL("../../../migrations", import.meta.url));
/** The library's default lock is shared by every application that uses it. */
const LOCK = 7_146_835_202_601;

/** Brings the schema up to date, and gives the names of the migrations that it ran. */
export async function migrate(databaseUrl: string): Promise<string[]> {
  await withPostgres(databaseUrl, async (postgres) => {
    await checkServer(postgres);
    await missingMigrations(postgres);
  });
  const { runner } = await import("node-pg-migrate");
  const quiet = () => {};
  try {
    const ran = await runner({
      databaseUrl,
      dir: DIRECTORY,
      direction: "up",
      migrationsTable: "migrations",
      singleTransaction: true,
      advisoryLockMode: "wait",
      lockValue: LOCK,
      logger: { info: quiet, warn: quiet, error: quiet },
    });
    return ran.map(({ name }) => name);
  } catch (error) {
    throw new SetupError(
      `The migration failed and changed nothing: ${messageOf(error)}. Check DATABASE_URL's database.`,
    );
  }
}

/** Refuses a database that could lose a commit, or whose schema is not the one that this code was written for. */
export async function checkDatabase(postgres: Postgres): Promise<void> {
  await checkServer(postgres);
  if ((await missingMigrations(postgres)).length > 0) {
    throw new SetupError("The database's schema is older than this program. Run `firmquote migrate`.");
  }
}

/** For commands that need the books and no Redis. */
export function withBooks<T>(databaseUrl: string, work: (postgres: Postgres) => Promise<T>): Promise<T> {
  return withPostgres(databaseUrl, async (postgres) => {
    await checkDatabase(postgres);
    return work(postgres);
  });
}

async function checkServer(postgres: Postgres): Promise<void> {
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

async function missingMigrations(postgres: Postgres): Promise<string[]> {
  const ours = readdirSync(DIRECTORY).flatMap((file) => /^(.*)\.sql$/.exec(file)?.[1] ?? []);
  const migrated = await postgres.query(sql`select where to_regclass('migrations') is not null`);
  const rows = migrated.length > 0 ? await postgres.query<{ name: string }>(sql`select name from migrations`) : [];
  const unknown = rows.find(({ name }) => !ours.includes(name));
  if (unknown) {
    throw new SetupError(
      `The database's schema is newer than this program (it has ${unknown.name}). Upgrade firmquote.`,
    );
  }
  return ours.filter((name) => !rows.some((row) => row.name === name));
}
