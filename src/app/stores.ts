import { once } from "node:events";
import type { Redis } from "ioredis";
import { encryptStoredSecrets } from "../delivery/stored-secrets.ts";
import { Cipher } from "../platform/cipher.ts";
import { assertDefined, messageOf, Outage, SetupError } from "../platform/errors.ts";
import { closeAll, type Running } from "../platform/every.ts";
import type { Log } from "../platform/log.ts";
import { isRewound, isUnfit } from "../platform/postgres/errors.ts";
import { Guard, STANDBY_ANSWERS } from "../platform/postgres/guard.ts";
import { Postgres } from "../platform/postgres/pool.ts";
import { sql } from "../platform/postgres/sql.ts";
import type { Queryable } from "../platform/postgres/statement.ts";
import { createRedis, infoField, type Keyspace, logOutages } from "../platform/redis.ts";
import { RedisMemory } from "../platform/redis-memory.ts";
import { Signer } from "../platform/signer.ts";
import type { Timings } from "../platform/timings.ts";
import { WitnessStore, witnessesIn } from "../platform/witness-store.ts";
import { checkDatabase } from "./migrate.ts";
import { tryRedis } from "./redis-trial.ts";
import { checkGrants } from "./schema.ts";
import type { ServiceSettings } from "./settings.ts";

/** What an edge or a worker has of its deployment, once that has been found fit to hold trades. */
export interface Stores extends Running {
  /** Guarded, as is every `separatePool` made from it. */
  postgres: Postgres;
  /** Its client fails fast in an outage. */
  keyspace: Keyspace;
  memory: RedisMemory;
  signer: Signer;
  cipher: Cipher;
  cursorKey: Buffer;
}

export async function openStores(settings: ServiceSettings, log: Log, timings: Timings): Promise<Stores> {
  const { statementMs: timeoutMs, abandonedMs } = timings;
  const { id, prefix, cursorKey } = await inspectDatabase(settings.DATABASE_URL);
  const redis = createRedis(settings.REDIS_URL);
  const memory = new RedisMemory(redis);
  const guard = new Guard(settings.DATABASE_URL, id, new WitnessStore(redis, id));
  const postgres = new Postgres(settings.DATABASE_URL, { timeoutMs, abandonedMs }, guard);
  const signer = new Signer(settings.FIRMQUOTE_SECRET);
  const cipher = new Cipher(settings.FIRMQUOTE_SECRET);
  async function close() {
    redis.disconnect();
    await closeAll([memory, guard, postgres]);
  }
  try {
    for (const warning of checkRedis(await connectRedis(redis))) log.warn(warning);
    // A Redis that is full takes no writes, and needs a worker to start and drain it.
    await tryRedis(settings.REDIS_URL).catch((error) => error instanceof Outage || Promise.reject(error));
    logOutages(redis, log);
    await memory.start(log);
    await guard.start(log).catch(cannotCheckBooks);
    if (guard.rewound) {
      log.error({ err: guard.rewound }, "nothing is served until `firmquote restored` has run");
    } else {
      await joinDeployment(postgres, signer);
      await encryptStoredSecrets(postgres, cipher, log);
    }
    return { postgres, keyspace: { redis, prefix }, memory, signer, cipher, cursorKey, close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function inspectDatabase(url: string) {
  const postgres = new Postgres(url, { connections: 1 });
  try {
    await checkDatabase(postgres);
    await checkGrants(postgres);
    await checkCanCommit(postgres);
    return await readDeployment(postgres);
  } finally {
    await postgres.close();
  }
}

/** It writes nothing, so a supervisor that keeps restarting a process adds no session to those that wait. */
export async function checkCanCommit(db: Queryable): Promise<void> {
  const readOnly = await db.query(sql`select where current_setting('transaction_read_only')::boolean`);
  if (readOnly.length > 0) throw new SetupError("Postgres is read-only. Point DATABASE_URL at the primary.");
  await db.run(STANDBY_ANSWERS).catch((error) => {
    if (!isUnfit(error)) throw error;
    throw new SetupError("Postgres's commits are waiting for a synchronous standby. Bring that standby back.");
  });
}

export async function readDeployment(db: Queryable) {
  const [row] = await db.query<{ id: string; database: string; cursorKey: Buffer }>(sql`
    select id, current_database() as database, cursor_key as "cursorKey" from deployment`);
  const { id, database, cursorKey } = assertDefined(row);
  // The braces are a hash tag: they keep all keys in one slot of a cluster.
  return { id, prefix: `{firmquote-${encodeURIComponent(database)}-${id.slice(0, 8)}}`, cursorKey };
}

/** Gives its answer to INFO. */
export async function connectRedis(redis: Redis): Promise<string> {
  try {
    // `once` rejects with the cause. connect() only says that the connection closed, and asks Sentinels for ever.
    await Promise.all([once(redis, "ready"), redis.connect()]);
    return await redis.info();
  } catch (error) {
    throw new SetupError(`Cannot reach Redis (${messageOf(error)}). Start it, or correct REDIS_URL.`);
  }
}

/** Refuses a Redis that cannot hold accepts, and gives warnings. A hosted one may leave any field out of INFO. */
export function checkRedis(info: string): string[] {
  if ((infoField(info, "redis_mode") ?? infoField(info, "server_mode")) === "sentinel") {
    const name = /^master0:name=([^,]+)/m.exec(info)?.[1] ?? "NAME";
    throw new SetupError(`REDIS_URL names a Sentinel. Write it as redis+sentinel://host:port,host:port/${name}.`);
  }
  const version = infoField(info, "redis_version") ?? "";
  if (Number.parseInt(version, 10) < 7) throw new SetupError(`Redis ${version} is too old. Use version 7.0 or later.`);
  const policy = infoField(info, "maxmemory_policy");
  if (policy && policy !== "noeviction") {
    throw new SetupError(`Redis evicts keys (${policy}), so it can lose accepts. Set maxmemory-policy to noeviction.`);
  }
  const warnings = [];
  if (!policy) warnings.push("Redis does not say whether it evicts keys: make sure that its policy is noeviction");
  if (infoField(info, "aof_enabled") !== "1") {
    warnings.push("Redis will lose undecided accepts if it restarts: set appendonly yes and appendfsync always");
  }
  return warnings;
}

/** What the guard would find, with nothing written. */
export async function checkWitnesses(db: Queryable, redis: Redis): Promise<void> {
  const { id } = await readDeployment(db);
  const known = witnessesIn(await new WitnessStore(redis, id).read());
  await db.query(sql`select check_books(${id}, server_run(), ${known})`).catch((error) => {
    if (!isRewound(error)) throw error;
    throw new SetupError(
      `Postgres has gone back in time: ${messageOf(error.cause)}. Correct DATABASE_URL, or run \`firmquote restored\`.`,
    );
  });
}

function cannotCheckBooks(error: unknown): never {
  throw new SetupError(
    `Cannot check the books against their witnesses (${messageOf(error)}). See "What the stores must do" in docs/deploy.md.`,
  );
}

/** A process with a wrong secret would refuse every token, so each must share one with the process before it. */
export async function joinDeployment(postgres: Queryable, signer: Signer): Promise<void> {
  const ours = signer.fingerprints();
  const joined = await postgres.query(sql`
    update deployment set secret_fingerprints = ${ours}
    where secret_fingerprints = '{}' or secret_fingerprints && ${ours} returning id`);
  if (joined.length > 0) return;
  throw new SetupError(
    "FIRMQUOTE_SECRET shares no secret with this deployment. Use its secret; to change that, set both, as old,new.",
  );
}
