import { assertDefined } from "../platform/errors.ts";
import { every, type Running } from "../platform/every.ts";
import type { Log } from "../platform/log.ts";
import { isRewound } from "../platform/postgres/errors.ts";
import { sql } from "../platform/postgres/sql.ts";
import type { Queryable } from "../platform/postgres/statement.ts";
import { type Keyspace, redisOutage, redisTime } from "../platform/redis.ts";

/** How often the stores' clocks are compared. */
const MEASURE_MS = 1000;

/**
 * The Lua by which Redis stamps what arrives. The hash `clock` holds the last stamp, and how far Postgres's clock is
 * ahead of Redis's.
 *
 * Each stamp is above the one before, whatever any clock does. It is also at least Redis's time in microseconds, and
 * the edge's `floor`, so that stamps go on rising on a Redis that has been emptied or replaced.
 */
export const CLOCK_LUA = `
  local clock = KEYS[1] .. ':clock'
  local function digits(number) return string.format('%.0f', number) end
  local function micros()
    local time = redis.call('TIME')
    return time[1] * 1000000 + time[2]
  end
  -- By Postgres's clock, which sets every expiry.
  local function now(offset)
    return digits(math.floor(micros() / 1000) + (offset or redis.call('HGET', clock, 'offset') or 0))
  end
  local function lastStamp(floor)
    return math.max(tonumber(redis.call('HGET', clock, 'stamp') or 0), tonumber(floor), micros())
  end
  local function saveClock(stamp, offset) redis.call('HSET', clock, 'stamp', digits(stamp), 'offset', offset) end
`;

/** What an edge tells Redis with each arrival, so that neither the order nor expiry rests on Redis's clock. */
export class ArrivalClock {
  #offsetMs = 0;
  #seen = { stamp: 0, at: 0 };

  constructor(
    private readonly keyspace: Keyspace,
    private readonly postgres: Queryable,
  ) {}

  /**
   * The floor, and the offset. Stamps rise by one each microsecond or faster, so the floor is about where the Redis
   * that we last heard from has got to, even if it is gone and its successor's clock is behind.
   */
  get args(): [floor: number, offsetMs: number] {
    const { stamp, at } = this.#seen;
    return [stamp + Math.floor(1000 * (performance.now() - at)), this.#offsetMs];
  }

  /** Measures now, and then keeps doing so. */
  async start(log: Log): Promise<Running> {
    await this.#measure().catch((error) => isRewound(error) || Promise.reject(error));
    return every(MEASURE_MS, "comparing the stores' clocks", log, () => this.#measure());
  }

  async #measure(): Promise<void> {
    const { redis, prefix } = this.keyspace;
    const [before, last] = await Promise.all([redisTime(this.keyspace), redis.hget(`${prefix}:clock`, "stamp")]).catch(
      redisOutage,
    );
    this.#observe(Math.max(Number(last), Math.floor(1000 * before)));
    const [row] = await this.postgres.query<{ time: number; stamp: number | null }>(sql`
      select 1000 * date_part('epoch', clock_timestamp()) as time, (select max(stamp) from pending_accepts)::float8 as stamp`);
    const { time, stamp } = assertDefined(row);
    this.#observe(stamp ?? 0);
    const after = await redisTime(this.keyspace).catch(redisOutage);
    // The true offset is somewhere in this range, so ours moves only as far as it must.
    this.#offsetMs = Math.round(Math.min(Math.max(this.#offsetMs, time - after), time - before));
  }

  #observe(stamp: number): void {
    if (stamp > this.args[0]) this.#seen = { stamp, at: performance.now() };
  }
}
