import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { ProcessWatch } from "../ops/processes.ts";
import { messageOf, SetupError } from "../platform/errors.ts";
import { type Postgres, withPostgres } from "../platform/postgres/pool.ts";
import { checkServer } from "./check-database.ts";
import { runBesideTrading } from "./migrate-compatible.ts";
import { inOneTransaction } from "./migration-files.ts";
import { MIGRATIONS_TABLE, namesOf, readSchema, recordOf, type Schema } from "./schema.ts";

/** One lock for the whole database, which earlier releases take too. */
const LOCK = 7_146_835_202_601;
const LOCK_REST_MS = 100;

/** Brings the schema up to date, and gives the names of the migrations that it ran. `say` hears what it is waiting for. */
export function migrate(databaseUrl: string, say = (_line: string) => {}): Promise<string[]> {
  return withPostgres(databaseUrl, async (postgres) => {
    await checkServer(postgres);
    if ((await readSchema(postgres)).missing.length === 0) return [];
    return asOnlyMigrator(databaseUrl, async () => {
      const schema = await readSchema(postgres);
      checkOrder(schema);
      await withClient(databaseUrl, (client) =>
        schema.missing.some(({ breaking }) => breaking)
          ? runWithNobodyServing(client, postgres, schema).catch((error) => fail(error, schema))
          : runOneByOne(client, schema, say),
      );
      return namesOf(schema.missing);
    });
  });
}

async function withClient<T>(url: string, work: (client: pg.Client) => Promise<T>): Promise<T> {
  const client = new pg.Client(url).on("error", () => {});
  try {
    await client.connect().catch((error) => {
      throw new SetupError(`Cannot reach Postgres (${messageOf(error)}). Run this again.`);
    });
    return await work(client);
  } finally {
    await client.end();
  }
}

/**
 * Holds the lock in a transaction of its own, so that a pooler keeps it. The lock is polled for, because a statement
 * that waited for it would hold a snapshot, and the holder's concurrent build of an index waits for every snapshot.
 */
function asOnlyMigrator<T>(url: string, work: () => Promise<T>): Promise<T> {
  return withClient(url, async (client) => {
    await client.query("begin isolation level read committed; set local idle_in_transaction_session_timeout = 0");
    while (!(await client.query(`select where pg_try_advisory_xact_lock(${LOCK})`)).rowCount) await sleep(LOCK_REST_MS);
    return work();
  });
}

/** A process knows the schema by the name of its last migration, so none may be added before another. */
function checkOrder({ missing: [first], applied, newer }: Schema): void {
  const later = first && [...applied, ...newer].find((name) => name > first.name);
  if (!later) return;
  throw new SetupError(`The database has ${later}, but lacks ${first.name}. Use the release that migrated it.`);
}

/** All in one transaction, which is rolled back when the client ends without having committed it. */
async function runWithNobodyServing(client: pg.Client, postgres: Postgres, schema: Schema): Promise<void> {
  const { missing, applied, inOldTable } = schema;
  const watch = applied.length > 0 ? await ProcessWatch.start(postgres) : undefined;
  async function refuseIfServed() {
    const serving = await watch?.findServing();
    if (!serving) return;
    const breaking = namesOf(missing.filter(({ breaking }) => breaking)).join(", ");
    throw new SetupError(
      `Nothing was changed, because a breaking migration is due (${breaking}) and the database is being served by ${serving}. Stop every edge and worker, and run this again.`,
    );
  }

  // First with no lock, so that a refusal holds up no trade.
  await refuseIfServed();
  await client.query(`begin isolation level read committed;
    create table if not exists ${MIGRATIONS_TABLE} (
      id serial primary key, name varchar(255) not null, run_on timestamp not null)`);
  // Every transaction of an edge or a worker starts by reading these, so none can start or be under way from here on.
  if (watch) await client.query(`lock table ${MIGRATIONS_TABLE}, deployment`);
  await refuseIfServed();
  if (inOldTable) await takeOverOldTable(client, applied);
  for (const migration of missing) await client.query(inOneTransaction(migration));
  await client.query(`${missing.map(recordOf).join(";")}; commit`);
}

async function runOneByOne(client: pg.Client, schema: Schema, say: (line: string) => void): Promise<void> {
  for (const [i, migration] of schema.missing.entries()) {
    await runBesideTrading(client, migration, say).catch((error) => {
      const earlier = i > 0 ? `Ran ${namesOf(schema.missing.slice(0, i)).join(", ")}. ` : "";
      fail(error, schema, `${earlier}The migration ${migration.name}`);
    });
  }
}

function fail(error: unknown, schema: Schema, subject = "The migration"): never {
  if (error instanceof SetupError) throw error;
  const [cause = ""] = messageOf(error).split("\n");
  throw new SetupError(`${subject} failed and changed nothing: ${cause}. ${mendFor(cause, schema)}`);
}

function mendFor(cause: string, { name, role }: Schema): string {
  if (/permission denied|must be owner/.test(cause)) {
    return `Run it as the role that owns firmquote's tables, with CREATE on schema ${name}. This is ${role}.`;
  }
  if (/already exists/.test(cause)) return "Give firmquote a schema or a database of its own.";
  return "Put that right in DATABASE_URL's database, and run this again.";
}

/**
 * Format 1 listed its migrations in `public.migrations`, a name that other programs use too. That table stays, with
 * one more row: without it the old program would take the database for empty, and with it that says "upgrade".
 */
async function takeOverOldTable(client: pg.Client, applied: string[]): Promise<void> {
  await client.query(
    `insert into ${MIGRATIONS_TABLE} (name, run_on)
     select name, run_on from public.migrations where name = any($1) order by id`,
    [applied],
  );
  await client.query(`insert into public.migrations (name, run_on) values ('moved to ${MIGRATIONS_TABLE}', now())`);
}
