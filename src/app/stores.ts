import type { Redis } from "ioredis";
import { signingKey } from "../books/receipts/keys.ts";
import { encryptStoredSecrets } from "../delivery/stored-secrets.ts";
import { announceProcess, type Process } from "../ops/processes.ts";
import type { Timings } from "../platform/bounds.ts";
import { Cipher } from "../platform/cipher.ts";
import { assertDefined, messageOf, Outage, SetupError } from "../platform/errors.ts";
import { closeAll, type Running } from "../platform/every.ts";
import type { Log } from "../platform/log.ts";
import { notAbandonedAt } from "../platform/postgres/abandoned.ts";
import { isRewound, isUnfit } from "../platform/postgres/errors.ts";
import { Guard, STANDBY_ANSWERS } from "../platform/postgres/guard.ts";
import { Postgres } from "../platform/postgres/pool.ts";
import { sql } from "../platform/postgres/sql.ts";
import type { Queryable } from "../platform/postgres/statement.ts";
import { connectToPrimary, createRedis, infoField, type Keyspace, logOutages, redisOutage } from "../platform/redis.ts";
import { RedisMemory } from "../platform/redis-memory.ts";
import { Signer } from "../platform/signer.ts";
import type { Instant } from "../platform/time.ts";
import { WitnessStore, witnessesIn } from "../platform/witness-store.ts";
import { checkDatabase } from "./check-database.ts";
import { lastMigration } from "./migration-files.ts";
import { tryRedis } from "./redis-trial.ts";
import { checkGrants, tooNew } from "./schema.ts";
import type { ServiceSettings } from "./settings.ts";
import { upgradeRedis } from "./upgrade-redis.ts";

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

export async function openStores(
  role: Process["role"],
  settings: ServiceSettings,
  log: Log,
  timings: Timings,
): Promise<Stores> {
  const { statementMs: timeoutMs, abandonedMs } = timings;
  const deployment = await inspectDatabase(settings.DATABASE_URL);
  const { id, prefix, cursorKey } = deployment;
  const signer = new Signer(settings.FIRMQUOTE_SECRET);
  const cipher = new Cipher(settings.FIRMQUOTE_SECRET);
  const redis = createRedis(settings.REDIS_URL);
  const memory = new RedisMemory(redis);
  const witnesses = new WitnessStore(redis, deployment);
  const guard = new Guard(settings.DATABASE_URL, witnesses, {
    deploymentId: id,
    lastMigration: lastMigration(),
    join,
    onSchemaTooNew: (migration) => refuseToServe(new SetupError(tooNew(migration))),
  });
  const postgres = new Postgres(settings.DATABASE_URL, { timeoutMs, abandonedMs }, guard);
  let hasStarted = false;

  /** A process that finds out late what would have kept it from starting ends, with the same line. */
  function refuseToServe(error: unknown): never {
    if (!(hasStarted && error instanceof SetupError)) throw error;
    log.fatal(error.message);
    process.exit(1);
  }
  async function join(db: Postgres) {
    // This is after the start if the database was rewound then, and has come right.
    await joinDeployment(db, signer).catch(refuseToServe);
    await encryptStoredSecrets(db, cipher, log);
    // Made now, so that every backup from here on has the key that checks the receipts of the trades that it lacks.
    await signingKey(db, cipher);
  }
  const parts: Running[] = [memory, guard, postgres];
  async function close() {
    redis.disconnect();
    await closeAll(parts);
  }
  try {
    for (const warning of checkRedis(await connectRedis(redis))) log.warn(warning);
    await tryRedis(settings.REDIS_URL).catch(unlessOutage);
    logOutages(redis, log);
    await upgradeRedis({ redis, prefix }).catch(redisOutage);
    await memory.start(log);
    await guard.start(log).catch(cannotCheckBooks);
    if (guard.rewound) log.error({ err: guard.rewound }, "nothing is served until `firmquote restored` has run");
    await witnesses.noteRestore(deployment.restoredAt).catch(unlessOutage);
    parts.push(announceProcess(postgres, role, log));
    hasStarted = true;
    return { postgres, keyspace: { redis, prefix }, memory, signer, cipher, cursorKey, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** A Redis that is full takes no writes, and needs a worker to start and drain it. */
function unlessOutage(error: unknown): void {
  if (!(error instanceof Outage)) throw error;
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

/** Writes nothing, so a process that keeps being restarted adds no session to those waiting for a standby. */
export async function checkCanCommit(db: Queryable): Promise<void> {
  const readOnly = await db.query(sql`select where current_setting('transaction_read_only')::boolean`);
  if (readOnly.length > 0) throw new SetupError("Postgres is read-only. Point DATABASE_URL at the primary.");
  await db.run(STANDBY_ANSWERS).catch((error) => {
    if (!isUnfit(error)) throw error;
    throw new SetupError("Postgres's commits are waiting for a synchronous standby. Bring that standby back.");
  });
}

export async function readDeployment(db: Queryable) {
  type Row = { id: string; originId: string; restoredAt: Instant | null; database: string; cursorKey: Buffer };
  const [row] = await db.query<Row>(sql`
    select id, coalesce(origin_id, id) as "originId", (select max(restored_at) from restores) as "restoredAt",
      current_database() as database, cursor_key as "cursorKey"
    from deployment`);
  const { database, ...deployment } = assertDefined(row);
  // The braces are a hash tag: they keep all keys in one slot of a cluster.
  return { ...deployment, prefix: `{firmquote-${encodeURIComponent(database)}-${deployment.id.slice(0, 8)}}` };
}

/** Gives Redis's answer to INFO, and in cluster mode to CLUSTER INFO. */
export async function connectRedis(redis: Redis): Promise<string> {
  try {
    await connectToPrimary(redis);
    const info = await redis.info();
    return infoField(info, "cluster_enabled") === "1" ? `${info}\n${await redis.cluster("INFO")}` : info;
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
  const shards = Number(infoField(info, "cluster_size"));
  if (shards > 1) {
    throw new SetupError(
      `Redis is a cluster of ${shards} shards. Use one shard with replicas, or turn cluster mode off.`,
    );
  }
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
  const deployment = await readDeployment(db);
  const store = new WitnessStore(redis, deployment);
  const [known, restoredAt] = [witnessesIn(await store.read()), await store.lastRestore()];
  try {
    if (restoredAt) await db.run(notAbandonedAt(restoredAt));
    await db.query(sql`select check_books(${deployment.id}, server_run(), ${known}, ${lastMigration()})`);
  } catch (error) {
    if (!isRewound(error)) throw error;
    throw new SetupError(
      `Postgres has gone back in time: ${messageOf(error.cause)}. Correct DATABASE_URL, or run \`firmquote restored\`.`,
    );
  }
}

function cannotCheckBooks(error: unknown): never {
  if (error instanceof SetupError) throw error;
  throw new SetupError(
    `Cannot check the books against their witnesses (${messageOf(error)}). See "What the stores must do" in docs/deploy.md.`,
  );
}

/** A process with a wrong secret would refuse every token, so each process must share a secret with the last. */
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
