import type { Keyspace } from "../platform/redis.ts";
import { redisOutage } from "../platform/redis.ts";

export const BEAT_MS = 1000;
/** A worker counts as running for this long after its last beat. */
const ALIVE_MS = 5000;

/** By Redis's clock, so that no host's own matters. */
export async function redisTime({ redis }: Pick<Keyspace, "redis">): Promise<number> {
  const [seconds, micros] = await redis.time().catch(redisOutage);
  return Number(seconds) * 1000 + Number(micros) / 1000;
}

export async function beat({ redis, prefix }: Keyspace, workerId: string): Promise<void> {
  const [key, now] = [`${prefix}:workers`, await redisTime({ redis })];
  await Promise.all([redis.zremrangebyscore(key, "-inf", now - ALIVE_MS), redis.zadd(key, now, workerId)]).catch(
    redisOutage,
  );
}

export function countWorkers({ redis, prefix }: Keyspace, now: number): Promise<number> {
  return redis.zcount(`${prefix}:workers`, now - ALIVE_MS, "+inf");
}
