import type { Redis } from "ioredis";
import { encryptStoredSecrets } from "../delivery/stored-secrets.ts";
import { Cipher } from "../platform/cipher.ts";
import { messageOf, SetupError } from "../platform/errors.ts";
import type { Running } from "../platform/every.ts";
import type { Log } from "../platform/log.ts";
import { Postgres } from "../platform/postgres/pool.ts";
import { sql } from "../platform/postgres/sql.ts";
import type { Queryable } from "../platform/postgres/statement.ts";
import type { Keyspace } from "../platform/redis.ts";
import { createRedis, infoField, logOutages } from "../platform/redis.ts";
import { Signer } from "../platform/signer.ts";
import type { Timings } from "../platform/timings.ts";
import { checkDatabase } from "./migrate.ts";
import { checkGrants } from "./schema.ts";
import type { ServiceSettings } from "./settings.ts";

/** What an edge or a worker has of its deployment, once that has been found fit to hold trades. */
export interface Stores extends Running {
  postgres: Postgres;
  /** Its client fails fast in an outage. */
  keyspace: Keyspace;
  signer: Signer;
  cipher: Cipher;
  cursorKey: Buffer;
}

export async function openStores(settings: ServiceSettings, log: Log, timings: Timings): Promise<Stores> {
  const { statementMs: timeoutMs, abandonedMs } = timings;
  const postgres = new Postgres(settings.DATABASE_URL, { timeoutMs, abandonedMs });
  const redis = createRedis(settings.REDIS_URL);
  const signer = new Signer(settings.FIRMQUOTE_SECRET);
  const cipher = new Cipher(settings.FIRMQUOTE_SECRET);
  async function close() {
    redis.disconnect();
    await postgres.close();
  }
  try {
    await checkDatabase(postgres);
    await checkGrants(postgres);
    await connectRedis(redis, log);
    const { prefix, cursorKey } = await joinDeployment(postgres, signer);
    await encryptStoredSecrets(postgres, cipher, log);
    return { postgres, keyspace: { redis, prefix }, signer, cipher, cursorKey, close };
  } catch (error) {
    await close();
    throw error;
  }
}

export async function connectRedis(redis: Redis, log: Log): Promise<void> {
  // connect() itself only says that the connection closed.
  let cause: unknown;
  redis.once("error", (error) => {
    cause = error;
  });
  const info = await redis
    .connect()
    .then(() => redis.info())
    .catch((error) => {
      throw new SetupError(`Cannot reach Redis (${messageOf(cause ?? error)}). Start it, or correct REDIS_URL.`);
    });
  const version = infoField(info, "redis_version") ?? "";
  if (Number.parseInt(version, 10) < 7) throw new SetupError(`Redis ${version} is too old. Use version 7.0 or later.`);
  const policy = infoField(info, "maxmemory_policy");
  if (policy !== "noeviction") {
    throw new SetupError(`Redis evicts keys (${policy}), so it can lose accepts. Set maxmemory-policy to noeviction.`);
  }
  if (infoField(info, "aof_enabled") !== "1") {
    log.warn("Redis will lose undecided accepts if it restarts: set appendonly yes and appendfsync always");
  }
  logOutages(redis, log);
}

/** A process with a wrong secret would refuse every token, so each must share one with the process before it. */
export async function joinDeployment(postgres: Queryable, signer: Signer) {
  const ours = signer.fingerprints();
  const [row] = await postgres.query<{ id: string; database: string; cursorKey: Buffer }>(sql`
    update deployment set secret_fingerprints = ${ours}
    where secret_fingerprints = '{}' or secret_fingerprints && ${ours}
    returning id, current_database() as database, cursor_key as "cursorKey"`);
  if (!row) {
    throw new SetupError(
      "FIRMQUOTE_SECRET shares no secret with this deployment. Use its secret; to change that, set both, as old,new.",
    );
  }
  const { id, database, cursorKey } = row;
  // The braces are a hash tag: they keep all keys in one slot of a cluster.
  return { prefix: `{firmquote-${encodeURIComponent(database)}-${id.slice(0, 8)}}`, cursorKey };
}
