import { markShared, unsharedError } from "../../platform/internal-errors.ts";
import { type Keyspace, redisOutage } from "../../platform/redis.ts";

// The latest internal error of any edge or worker is kept in Redis for a while, so that every edge raises the alarm.

/** `internal_errors` clears after this long without another. */
const RECENT_MS = 60_000;

export async function shareInternalError({ redis, prefix }: Keyspace): Promise<void> {
  const error = unsharedError();
  if (!error) return;
  await redis.set(`${prefix}:internal-error`, error.summary, "PX", RECENT_MS).catch(redisOutage);
  markShared(error);
}

/** Null if there is none. If Redis cannot be used, it is this process's own, or else undefined for not known. */
export async function readRecentError(where: Keyspace): Promise<string | null | undefined> {
  try {
    await shareInternalError(where);
    return await where.redis.get(`${where.prefix}:internal-error`);
  } catch {
    const own = unsharedError();
    return own && Date.now() - own.at < RECENT_MS ? own.summary : undefined;
  }
}
