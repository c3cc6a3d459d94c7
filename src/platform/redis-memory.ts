import type { Redis } from "ioredis";
import { every, type Running } from "./every.ts";
import type { Log } from "./log.ts";
import { infoField, redisOutage } from "./redis.ts";

const MEASURE_MS = 100;

/** The share of `maxmemory` that is in use. 0 if Redis has no limit, or hides it. */
export async function readMemoryShare(redis: Redis): Promise<number> {
  const info = await redis.info("memory").catch(redisOutage);
  const limit = Number(infoField(info, "maxmemory"));
  return limit > 0 ? Number(infoField(info, "used_memory") ?? 0) / limit : 0;
}

/** How full Redis is, as last measured. Scripts are told this, because hosted services refuse INFO inside a script. */
export class RedisMemory implements Running {
  usedShare = 0;
  #measuring: Running | undefined;

  constructor(private readonly redis: Redis) {}

  /** Measures now, and then keeps doing so. */
  async start(log: Log): Promise<void> {
    const measure = async () => {
      this.usedShare = await readMemoryShare(this.redis);
    };
    await measure();
    this.#measuring = every(MEASURE_MS, "measuring Redis's memory", log, measure);
  }

  async close(): Promise<void> {
    await this.#measuring?.close();
  }
}
