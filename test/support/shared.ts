import { randomBytes } from "node:crypto";
import pg from "pg";
import { inject } from "vitest";
import { Deployment } from "./deployment.ts";
import { runCli } from "./processes.ts";
import { withDatabaseName } from "./stores.ts";

/** A new database on the shared server: a clone of the migrated one, or with `template0` an empty one. */
export async function newDatabase(template = "postgres") {
  const { databaseUrl } = inject("shared");
  const name = `test_${randomBytes(6).toString("hex")}`;
  const admin = new pg.Client(withDatabaseName(databaseUrl, "template1"));
  await admin.connect();
  await admin.query(`create database ${name} template ${template}`).finally(() => admin.end());
  const url = withDatabaseName(databaseUrl, name);
  if (template === "template0") return url;
  // Clones that kept one id would demand each other's commits, as copies of one database do.
  const clone = new pg.Client(url);
  await clone.connect();
  await clone.query("update deployment set id = gen_random_uuid()").finally(() => clone.end());
  return url;
}

/**
 * Timings whose time-outs no stall reaches, with these changes. On a busy machine any call could otherwise get a 503,
 * whatever its test is about.
 */
export const patient = ({ waits, ...timings } = {}) => ({
  abandonedMs: 20_000,
  statementMs: 30_000,
  relayWaitMs: 30_000,
  alarmProbeMs: 30_000,
  ...timings,
  waits: {
    turnMs: 90_000,
    redisMs: 30_000,
    connectMs: 30_000,
    lookupMs: 30_000,
    unknownKeyMs: 30_000,
    saveMs: 30_000,
    reachMs: 30_000,
    withdrawalLockMs: 20_000,
    withdrawalMs: 30_000,
    ...waits,
  },
});

/** Options for a deployment whose time-outs are under test, since a store of it falls silent. */
export const AS_SHIPPED = { timings: null };

/** A command of the programs that start quickly. */
export const runCommand = (args, env, cwd) => runCli(args, env, cwd, inject("programs"));

/** A patient deployment on the shared servers. A test that stops, freezes or empties a store needs `deployOn` instead. */
export async function deploy(options = {}) {
  const databaseUrl = options.databaseUrl ?? (await newDatabase());
  return Deployment.start({
    redisUrl: inject("shared").redisUrl,
    programs: inject("programs"),
    timings: patient(),
    ...options,
    databaseUrl,
  });
}

/** A deployment on the servers that `startStores` gave. */
export function deployOn({ postgres, redis }, options = {}) {
  return deploy({ databaseUrl: postgres.url, redisUrl: redis.url, ...options });
}
