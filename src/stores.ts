import type { Redis } from "ioredis";
import type { ServiceSettings } from "./config.ts";
import { messageOf, SetupError } from "./lib/errors.ts";
import type { Running } from "./lib/every.ts";
import type { Log } from "./lib/log.ts";
import { Postgres } from "./lib/postgres.ts";
import { createRedis, infoField, logOutages } from "./lib/redis.ts";
import { Signer } from "./lib/signer.ts";
import { sql } from "./lib/sql.ts";
import { checkDatabase } from "./migrate.ts";

/** What an edge or a worker has of its deployment, once that has been found fit to hold trades. */
export interface Stores extends Running {
  postgres: Postgres;
  /** It fails fast in an outage. */
  redis: Redis;
  /** Starts every Redis key and channel of this deployment. */
  prefix: string;
  signer: Signer;
  cursorKey: Buffer;
}

export async function openStores(settings: ServiceSettings, log: Log): Promise<Stores> {
  const postgres = new Postgres(settings.DATABASE_URL);
  const redis = createRedis(settings.REDIS_URL);
  const signer = new Signer(settings.FIRMQUOTE_SECRET);
  async function close() {
    redis.disconnect();
    await postgres.close();
  }
  try {
    await checkDatabase(postgres);
    await connectRedis(redis, log);
    return { postgres, redis, signer, close, ...(await joinDeployment(postgres, signer)) };
  } catch (error) {
    await close();
    throw error;
  }
}

async function connectRedis(redis: Redis, log: Log): Promise<void> {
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
async function joinDeployment(postgres: Postgres, signer: Signer) {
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
