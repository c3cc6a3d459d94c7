import { type Keyspace, redisOutage, redisTime } from "../platform/redis.ts";

export const BEAT_MS = 1000;
/** A process counts as running for this long after its last beat. */
export const ALIVE_MS = 5000;

export async function beat({ redis, prefix }: Keyspace, workerId: string): Promise<void> {
  const [key, now] = [`${prefix}:workers`, await redisTime({ redis })];
  await Promise.all([redis.zremrangebyscore(key, "-inf", now - ALIVE_MS), redis.zadd(key, now, workerId)]).catch(
    redisOutage,
  );
}

export function countWorkers({ redis, prefix }: Keyspace, now: number): Promise<number> {
  return redis.zcount(`${prefix}:workers`, now - ALIVE_MS, "+inf");
}
