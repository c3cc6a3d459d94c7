import { randomUUID } from "node:crypto";
import type { Redis, Result } from "ioredis";
import { isWitness, type Witness } from "./postgres/witnesses.ts";
import { gatherWrites, redisOutage } from "./redis.ts";
import { type Instant, instant } from "./time.ts";

declare module "ioredis" {
  interface RedisCommander<Context> {
    saveWitnesses(key: string, processId: string, witnesses: string, superseded: string[]): Result<null, Context>;
  }
}

/** After the first two, ARGV holds the ids and entries of processes. Those that have not changed are deleted. */
const SAVE = `
  redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
  for i = 3, #ARGV, 2 do
    if ARGV[i] ~= ARGV[1] and redis.call('HGET', KEYS[1], ARGV[i]) == ARGV[i + 1] then
      redis.call('HDEL', KEYS[1], ARGV[i])
    end
  end
`;

/** By process, its witnesses with commas between. */
export type Entries = Record<string, string>;

export const witnessesIn = (entries: Entries): Witness[] =>
  Object.values(entries).flatMap((entry) => entry.split(",").filter(isWitness));

/** The witnesses of a deployment's processes, in Redis, where they outlast both the processes and the database. */
export class WitnessStore {
  readonly #processId = randomUUID();
  readonly #key: string;
  readonly #restoresKey: string;

  constructor(
    private readonly redis: Redis,
    { id, originId }: { id: string; originId: string },
  ) {
    // Not under the deployment's prefix: that holds the database's name, and a backup may be restored under another.
    this.#key = `{firmquote-witnesses}:${id}`;
    this.#restoresKey = `{firmquote-witnesses}:${originId}:restored`;
    redis.defineCommand("saveWitnesses", { numberOfKeys: 1, lua: SAVE });
  }

  read(): Promise<Entries> {
    return this.redis.hgetall(this.#key).catch(redisOutage);
  }

  /** When `firmquote restored` last ran on any copy of this database, as far as Redis has been told. */
  async lastRestore(): Promise<Instant | undefined> {
    const ms = await this.redis.zscore(this.#restoresKey, "last").catch(redisOutage);
    return ms ? instant(Number(ms)) : undefined;
  }

  /** Takes null for a database that was never restored. A later time that Redis has already is kept. */
  async noteRestore(at: Instant | null): Promise<void> {
    if (at) await this.redis.zadd(this.#restoresKey, "GT", Date.parse(at), "last").catch(redisOutage);
  }

  /** Sends the witnesses without waiting for Redis. After a failure, the next `save` sends them again. */
  note(ours: Witness[]): void {
    gatherWrites(this.redis);
    this.redis.hset(this.#key, this.#processId, ours.join()).catch(() => {});
  }

  /** Stores the witnesses, and deletes the entries that they supersede, which include those of dead processes. */
  async save(ours: Witness[], superseded: Entries): Promise<void> {
    const entries = Object.entries(superseded).flat();
    await this.redis.saveWitnesses(this.#key, this.#processId, ours.join(), entries).catch(redisOutage);
  }
}
