import { createHash, randomUUID } from "node:crypto";
import { noteUnlessOutage } from "../../platform/internal-errors.ts";
import { sql } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import { type Keyspace, redisOutage } from "../../platform/redis.ts";
import { type AlarmState, latest } from "./state.ts";

/** Longer than one notice can take to send, with a time-out of each store beside it. */
const LEASE_MS = 12_000;

/** KEYS: the lease and the state. ARGV: the edge, the lease's length, a revision and its state. */
const EXCHANGE = `
  local held = (redis.call('GET', KEYS[1]) or ARGV[1]) == ARGV[1]
  if held then
    if ARGV[2] == '0' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
    if tonumber(redis.call('HGET', KEYS[2], 'revision') or -1) < tonumber(ARGV[3]) then
      redis.call('HSET', KEYS[2], 'revision', ARGV[3], 'journal', ARGV[4])
    end
  end
  return {held and 1 or 0, redis.call('HGET', KEYS[2], 'journal')}
`;

interface Copy {
  held: boolean;
  journal: string | null;
}

/** `alone`: neither store answered. */
export type LeaseRole = "keeper" | "reader" | "alone";

/**
 * Chooses the one edge that keeps the state: the one that holds the lease in every store that it can reach. So
 * either store can fail, and the same edge goes on from the same state.
 */
export class Lease {
  readonly #edgeId = randomUUID();
  readonly #channel: string;

  /** Edges that send their notices to different places have a state each. */
  constructor(
    private readonly db: Queryable,
    private readonly keyspace: Keyspace,
    alarmUrl = "",
  ) {
    this.#channel = createHash("sha256").update(alarmUrl).digest("hex").slice(0, 16);
  }

  /** Takes or renews the lease, stores the state where it is held, and gives the latest state there is. */
  async exchange(ours: AlarmState, leaseMs = LEASE_MS): Promise<{ role: LeaseRole; journal: AlarmState }> {
    const first = await this.#inPostgres(ours, leaseMs).catch(goWithout);
    // If two edges hold a lease in one store each, the holder of the Postgres lease wins.
    const second = await this.#inRedis(ours, first?.held === false ? 0 : leaseMs).catch(goWithout);
    const copies = [first, second].filter((copy) => copy !== undefined);
    const journal = latest([ours, ...copies.flatMap((copy) => (copy.journal ? JSON.parse(copy.journal) : []))]);
    if (copies.length === 0) return { role: "alone", journal };
    return { role: copies.every(({ held }) => held) ? "keeper" : "reader", journal };
  }

  async #inPostgres(journal: AlarmState, leaseMs: number): Promise<Copy> {
    const [row] = await this.db.query<Copy>(sql`
      with taken as (
        insert into alarm_journals as stored (channel, keeper, lease_ends_at, revision, journal)
        values (${this.#channel}, ${this.#edgeId}, now() + ${leaseMs} * interval '1 ms', ${journal.revision},
          ${JSON.stringify(journal)})
        on conflict (channel) do update
        set keeper = excluded.keeper, lease_ends_at = excluded.lease_ends_at,
          revision = greatest(stored.revision, excluded.revision),
          journal = case when excluded.revision > stored.revision then excluded.journal else stored.journal end
        where stored.keeper = excluded.keeper or stored.lease_ends_at <= now()
        returning journal
      )
      select true as held, journal from taken
      union all select false, journal from alarm_journals where channel = ${this.#channel}
      order by held desc limit 1`);
    return row ?? { held: false, journal: null };
  }

  async #inRedis(journal: AlarmState, leaseMs: number): Promise<Copy> {
    const { redis, prefix } = this.keyspace;
    const keys = ["lease", "journal"].map((name) => `${prefix}:alarms:${this.#channel}:${name}`);
    const args = [this.#edgeId, leaseMs, journal.revision, JSON.stringify(journal)];
    const [held, stored] = (await redis.eval(EXCHANGE, keys.length, ...keys, ...args).catch(redisOutage)) as [
      number,
      string | null,
    ];
    return { held: held === 1, journal: stored };
  }
}

/** One store's copy is enough. The alarm that a bug raises is logged with its cause. */
function goWithout(error: unknown): undefined {
  noteUnlessOutage("the alarm journal cannot be stored", error);
}
