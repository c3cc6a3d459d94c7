import type { Result as Reply } from "ioredis";
import type { Caller } from "../../access/caller.ts";
import { inScope, type Scope } from "../../books/quotes/gate.ts";
import type { Quote } from "../../books/quotes/quote.ts";
import { type Keyspace, redisOutage } from "../../platform/redis.ts";
import { type ArrivalClock, CLOCK_LUA } from "../clock.ts";

// A withdrawal is recorded in Redis before it touches Postgres, and until Postgres has answered it. Under the prefix:
//
//   withdrawals           hash  id -> its stamp, its times, and what it covers: all that deciding accepts needs
//   withdrawals:requests  hash  id -> the request, for a worker that has to finish it
//   withdrawals:sizes     hash  sender -> how many quotes and scopes its records name

/** The edge that took a withdrawal has this long, and then a worker finishes it. */
export const DEADLINE_MS = 3000;
/** How many quotes and scopes one sender's records may name. Past that, a withdrawal gets a stamp but no record. */
const MAX_RECORDED = { quotes: 20_000, scopes: 1000, counterparty: 100 };

/** The quotes that a withdrawal may end: all in its scope, or of those only the named quotes and groups. */
export interface Cover extends Scope {
  ids?: string[];
}

export interface Stamped {
  stamp: number;
  receivedAt: number;
  /** When the edge's time is up. */
  dueAt: number;
}

interface Entry extends Stamped {
  cover: Cover;
}

declare module "ioredis" {
  interface RedisCommander<Context> {
    recordWithdrawal(prefix: string, args: (string | number)[]): Reply<[string, number, number], Context>;
    forgetWithdrawal(prefix: string, id: string): Reply<null, Context>;
    abandonWithdrawal(prefix: string, id: string): Reply<number, Context>;
    dueWithdrawals(prefix: string): Reply<string[], Context>;
  }
}

const PRELUDE = `${CLOCK_LUA}
  local entries = KEYS[1] .. ':withdrawals'
  local requests, sizes = entries .. ':requests', entries .. ':sizes'
`;

const SCRIPTS = {
  // ARGV: the clock's floor and offset, then the id, sender, size, bound, cover and request. A copy joins the record
  // that is there. It gives the entry, whether it is recorded, and whether its edge's time is up.
  recordWithdrawal: `${PRELUDE}
    local id, sender, size, time = ARGV[3], ARGV[4], tonumber(ARGV[5]), now(ARGV[2])
    local entry = redis.call('HGET', entries, id)
    if entry then return {entry, 1, cjson.decode(entry).dueAt <= tonumber(time) and 1 or 0} end

    local stamp = lastStamp(ARGV[1]) + 1
    saveClock(stamp, ARGV[2])
    entry = string.format('{"dueAt":%s,"stamp":%s,"receivedAt":%s,"sender":"%s","size":%d,"cover":%s}',
      digits(time + ${DEADLINE_MS}), digits(stamp), time, sender, size, ARGV[7])
    if (redis.call('HGET', sizes, sender) or 0) + size > tonumber(ARGV[6]) then return {entry, 0, 0} end
    redis.call('HSET', entries, id, entry)
    redis.call('HSET', requests, id, ARGV[8])
    redis.call('HINCRBY', sizes, sender, size)
    return {entry, 1, 0}`,

  forgetWithdrawal: `${PRELUDE}
    local entry = redis.call('HGET', entries, ARGV[1])
    if not entry then return end
    redis.call('HDEL', entries, ARGV[1])
    redis.call('HDEL', requests, ARGV[1])
    local sender, size = string.match(entry, '"sender":"(.-)","size":(%d+)')
    if sender and redis.call('HINCRBY', sizes, sender, -size) <= 0 then redis.call('HDEL', sizes, sender) end`,

  abandonWithdrawal: `${PRELUDE}
    local entry = redis.call('HGET', entries, ARGV[1])
    if entry then redis.call('HSET', entries, ARGV[1], (string.gsub(entry, '^{"dueAt":%d+', '{"dueAt":0'))) end`,

  // It gives the ids of those whose edge's time is up, in the order of their stamps.
  dueWithdrawals: `${PRELUDE}
    local all, time, due, stamps = redis.call('HGETALL', entries), tonumber(now()), {}, {}
    for i = 1, #all, 2 do
      local dueAt, stamp = string.match(all[i + 1], '^{"dueAt":(%d+),"stamp":(%d+)')
      if tonumber(dueAt or 0) <= time then due[#due + 1], stamps[all[i]] = all[i], tonumber(stamp or 0) end
    end
    table.sort(due, function(a, b) return stamps[a] < stamps[b] end)
    return due`,
};

export class WithdrawalRecords {
  constructor(private readonly keyspace: Keyspace) {
    for (const [name, lua] of Object.entries(SCRIPTS)) keyspace.redis.defineCommand(name, { numberOfKeys: 1, lua });
  }

  /** Stamps a withdrawal. A copy of one that is outstanding gets the first one's stamp. */
  async record(id: string, cover: Cover, request: { caller: Caller }, clock: Pick<ArrivalClock, "args">) {
    const { redis, prefix } = this.keyspace;
    const { counterpartyId } = request.caller;
    // The desk's halts and mass cancels count apart, so that its streamed prices cannot crowd them out.
    const share = counterpartyId ? "counterparty" : cover.ids ? "quotes" : "scopes";
    const [sender, most] = [`${share}:${counterpartyId ?? ""}`, MAX_RECORDED[share]];
    const args = [
      ...clock.args,
      id,
      sender,
      cover.ids?.length || 1,
      most,
      JSON.stringify(cover),
      JSON.stringify(request),
    ];
    const [entry, recorded, late] = await redis.recordWithdrawal(prefix, args).catch(redisOutage);
    return { ...(JSON.parse(entry) as Stamped), recorded: recorded === 1, late: late === 1 };
  }

  /** For one that Postgres has carried out or refused. */
  async forget(id: string): Promise<void> {
    await this.keyspace.redis.forgetWithdrawal(this.keyspace.prefix, id).catch(redisOutage);
  }

  /** Hands it to the workers at once. */
  async abandon(id: string): Promise<void> {
    await this.keyspace.redis.abandonWithdrawal(this.keyspace.prefix, id).catch(redisOutage);
  }

  /** The ids of those that a worker is to finish, oldest first. */
  due(): Promise<string[]> {
    return this.keyspace.redis.dueWithdrawals(this.keyspace.prefix).catch(redisOutage);
  }

  /** Undefined if it has been finished meanwhile. */
  async read<Request>(id: string): Promise<(Stamped & { request: Request }) | undefined> {
    const { redis, prefix } = this.keyspace;
    const [entry, request] = await Promise.all([
      redis.hget(`${prefix}:withdrawals`, id),
      redis.hget(`${prefix}:withdrawals:requests`, id),
    ]).catch(redisOutage);
    return entry && request ? { ...JSON.parse(entry), request: JSON.parse(request) } : undefined;
  }

  async outstanding(): Promise<Outstanding> {
    const entries = await this.keyspace.redis.hvals(`${this.keyspace.prefix}:withdrawals`).catch(redisOutage);
    return new Outstanding(entries.flatMap(readEntry));
  }
}

/** One that cannot be read holds up no accept. The worker that tries to finish it raises the alarm. */
function readEntry(json: string): Entry[] {
  try {
    const entry: Entry = JSON.parse(json);
    return entry.cover instanceof Object ? [entry] : [];
  } catch {
    return [];
  }
}

/** The withdrawals that had arrived, and were not yet carried out, when a worker read its batch. */
export class Outstanding {
  readonly #byId = new Map<string, Entry[]>();
  readonly #byScope: Entry[];

  constructor(entries: Entry[]) {
    this.#byScope = entries.filter(({ cover }) => !cover.ids);
    for (const entry of entries) {
      for (const id of entry.cover.ids ?? []) this.#byId.set(id, [...(this.#byId.get(id) ?? []), entry]);
    }
  }

  /** Whether one that arrived before this stamp may end this quote. Only Postgres knows whether it will. */
  mayPrecede(quote: Pick<Quote, "id" | "groupId" | "counterpartyId" | "instrument">, stamp: number): boolean {
    const precedes = (entry: Entry) => entry.stamp < stamp && inScope(entry.cover, quote);
    const named = (id: string | null) => id !== null && this.#byId.get(id)?.some(precedes) === true;
    return this.#byScope.some(precedes) || named(quote.id) || named(quote.groupId);
  }
}
