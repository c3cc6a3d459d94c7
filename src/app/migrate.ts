import pg from "pg";
import { assertDefined, messageOf, Outage, SetupError } from "../platform/errors.ts";
import { type Postgres, withPostgres } from "../platform/postgres/pool.ts";
import { sql } from "../platform/postgres/sql.ts";
import { explainDenial, MIGRATIONS_DIRECTORY, MIGRATIONS_TABLE, readSchema, type Schema } from "./schema.ts";

/** One lock for the whole database, which earlier releases take too. */
const LOCK = 7_146_835_202_601;

/** Brings the schema up to date, and gives the names of the migrations that it ran. */
export async function migrate(databaseUrl: string): Promise<string[]> {
  const schema = await withPostgres(databaseUrl, async (postgres) => {
    await checkServer(postgres);
    return readSchema(postgres);
  });
  if (schema.missing.length === 0) return [];
  const { runner } = await import("node-pg-migrate");
  const quiet = () => {};
  const client = new pg.Client(databaseUrl).on("error", quiet);
  try {
    await client.connect();
    // The runner goes on in this transaction, so a failure undoes the take-over too, and a pooler keeps the lock.
    await client.query(`begin isolation level read committed; select pg_advisory_xact_lock(${LOCK})`);
    if (schema.inOldTable) await takeOverOldTable(client, schema);
    const ran = await runner({
      dbClient: client,
      dir: MIGRATIONS_DIRECTORY,
      direction: "up",
      migrationsSchema: schema.name,
      migrationsTable: MIGRATIONS_TABLE,
      singleTransaction: true,
      noLock: true,
      logger: { info: quiet, warn: quiet, error: quiet },
    });
    return ran.map(({ name }) => name);
  } catch (error) {
    // The runner puts a whole stack into some of its messages.
    const [cause = ""] = messageOf(error).split("\n");
    throw new SetupError(`The migration failed and changed nothing: ${cause}. ${mendFor(cause, schema)}`);
  } finally {
    await client.end();
  }
}

function mendFor(cause: string, { name, role }: Schema): string {
  if (/permission denied|must be owner/.test(cause)) {
    return `Run it as the role that owns firmquote's tables, with CREATE on schema ${name}. This is ${role}.`;
  }
  if (/already exists/.test(cause)) return "Give firmquote a schema or a database of its own.";
  return "Check DATABASE_URL's database.";
}

/**
 * Format 1 listed its migrations in `public.migrations`, a name that other programs use too. That table stays, with
 * one more row: without it the old program would take the database for empty, and with it that says "upgrade".
 */
async function takeOverOldTable(client: pg.Client, { applied }: Schema): Promise<void> {
  // Another `migrate` may have held the lock first.
  const done = await client.query(`select where to_regclass('${MIGRATIONS_TABLE}') is not null`);
  if (done.rowCount) return;
  await client.query(
    `create table ${MIGRATIONS_TABLE} (id serial primary key, name varchar(255) not null, run_on timestamp not null)`,
  );
  await client.query(
    `insert into ${MIGRATIONS_TABLE} (name, run_on)
     select name, run_on from public.migrations where name = any($1) order by id`,
    [applied],
  );
  await client.query(`insert into public.migrations (name, run_on) values ('moved to ${MIGRATIONS_TABLE}', now())`);
}

/** Refuses a database that could lose a commit, or whose schema is not the one that this code was written for. */
export async function checkDatabase(postgres: Postgres): Promise<void> {
  await checkServer(postgres);
  const { name, missing } = await readSchema(postgres);
  if (missing.length > 0) {
    throw new SetupError(`The database's schema (${name}) is older than this program. Run \`firmquote migrate\`.`);
  }
}

/** For commands that need the books and no Redis. */
export function withBooks<T>(databaseUrl: string, work: (postgres: Postgres) => Promise<T>): Promise<T> {
  return withPostgres(databaseUrl, async (postgres) => {
    await checkDatabase(postgres);
    return work(postgres).catch(explainDenial);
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
