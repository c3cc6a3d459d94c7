import { setTimeout as sleep } from "node:timers/promises";
import type pg from "pg";
import { hasCode } from "../platform/postgres/errors.ts";
import type { Migration } from "./migration-files.ts";
import { recordOf } from "./schema.ts";

/** Trading queues behind a migration that waits for a table, so each try waits only this long. */
const LOCK_WAIT_MS = 100;
const REST_MS = 400;
/** A statement that takes longer is scanning or rewriting a table under its lock, unless the server has stalled. */
const STATEMENT_MS = 1000;
const SLOW_TRIES = 3;
const SAY_AFTER_MS = 2000;
const GIVE_UP_MS = 600_000;

/** Runs and records one compatible migration, while edges and workers serve. */
export async function runBesideTrading(client: pg.Client, migration: Migration, say: (line: string) => void) {
  const { name, text, concurrentIndex } = migration;
  if (!concurrentIndex) return runWithShortLocks(client, migration, say);
  say(`${name} changes the index ${concurrentIndex} concurrently. That waits for open transactions, and blocks none.`);
  await changeIndex(client, text, concurrentIndex);
  await client.query(recordOf(migration));
}

async function runWithShortLocks(client: pg.Client, migration: Migration, say: (line: string) => void) {
  // One message, so that no lock is held while Postgres waits for this process.
  const transaction = `begin isolation level read committed;
    set local lock_timeout = ${LOCK_WAIT_MS}; set local statement_timeout = ${STATEMENT_MS};
    ${migration.text}
    ; ${recordOf(migration)}; commit`;
  const startedAt = performance.now();
  let [slowTries, hasSaid] = [0, false];
  for (; ; await sleep(REST_MS)) {
    try {
      return void (await client.query(transaction));
    } catch (error) {
      // A lock time-out, a deadlock, or a statement time-out.
      if (!hasCode(error, "55P03", "40P01", "57014")) throw error;
      await client.query("rollback");
      if (error.code === "57014" && ++slowTries === SLOW_TRIES) {
        throw new Error(`a statement took over ${STATEMENT_MS} ms, which is too long to hold up trading`);
      }
    }
    const waitedMs = performance.now() - startedAt;
    if (waitedMs > GIVE_UP_MS) throw new Error(`a table was never free${await oldestHolder(client)}`);
    if (hasSaid || waitedMs < SAY_AFTER_MS) continue;
    say(`${migration.name} is waiting for a table${await oldestHolder(client)}. Trading goes on.`);
    hasSaid = true;
  }
}

async function oldestHolder(client: pg.Client): Promise<string> {
  const { rows } = await client.query<{ pid: number; program: string }>(`
    select pid, application_name as program from pg_locks join pg_stat_activity using (pid)
    where datname = current_database() and granted
      and relation in (select oid from pg_class where relnamespace = to_regnamespace(quote_ident(current_schema())))
    order by xact_start limit 1`);
  return rows
    .map(({ pid, program }) => ` (the oldest transaction is of pid ${pid}${program && `, ${program}`})`)
    .join();
}

/** Safe to repeat: an earlier run may have been cut off, either in the build or before it could record its success. */
async function changeIndex(client: pg.Client, statement: string, index: string): Promise<void> {
  // A failed build leaves an index that no query uses and every write pays for.
  async function dropIfInvalid() {
    const invalid = await client.query(
      `select from pg_index where indexrelid = to_regclass('${index}') and not indisvalid`,
    );
    if (invalid.rowCount) await client.query(`drop index concurrently ${index}`);
  }
  await dropIfInvalid();
  await client.query(statement).catch(async (error) => {
    await dropIfInvalid().catch(() => {});
    throw error;
  });
}
