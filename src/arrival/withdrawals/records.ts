import type { Result as Reply } from "ioredis";
import type { Caller } from "../../access/caller.ts";
import { BOUNDS, WAITS } from "../../platform/bounds.ts";
import { assertDefined } from "../../platform/errors.ts";
import type { Keyspace } from "../../platform/redis.ts";
import { redisOutage } from "../../platform/redis.ts";
import type { ArrivalClock } from "../clock.ts";
import { CLOCK_LUA } from "../clock.ts";
import { RECORD_FORMAT } from "../format.ts";
import type { Cover, Recorded } from "./cover.ts";
import { Outstanding } from "./cover.ts";

// A withdrawal is recorded in Redis before it touches Postgres, and until Postgres has answered it. Under the prefix:
//
//   withdrawals           hash  id -> its stamp, its times, and what it covers: all that deciding accepts needs
//   withdrawals:requests  hash  id -> the request, for a worker that has to finish it
//   withdrawals:errors    hash  id -> why a worker last failed to finish it
//   withdrawals:sizes     hash  sender -> how many quotes and scopes its records name

/** The desk's halts and mass cancels count apart, so that its streamed prices cannot crowd them out. */
function shareOf({ counterpartyId }: Caller, cover: Cover): [sender: string, bound: number] {
  if (counterpartyId) return [`counterparty:${counterpartyId}`, BOUNDS.recorded.counterparty];
  return isOfScope(cover) ? [SCOPES, BOUNDS.recorded.deskScopes] : ["quotes:", BOUNDS.recorded.deskQuotes];
}

const SCOPES = "scopes:";

const isOfScope = ({ quoteIds, groupId }: Cover) => !quoteIds && !groupId;

/** A withdrawal's place in the order of arrival. */
export interface Stamped extends Pick<Recorded, "stamp" | "receivedAt"> {
  /** Whether its edge's time is up. */
  late: boolean;
}

declare module "ioredis" {
  interface RedisCommander<Context> {
    recordWithdrawal(prefix: string, args: (string | number)[]): Reply<[string, number, number], Context>;
    forgetWithdrawal(prefix: string, id: string): Reply<null, Context>;
    abandonWithdrawal(prefix: string, id: string): Reply<null, Context>;
    failWithdrawal(prefix: string, id: string, error: string): Reply<null, Context>;
    dueWithdrawals(prefix: string, sender: string): Reply<string[], Context>;
  }
}

const PRELUDE = `${CLOCK_LUA}
  local entries = KEYS[1] .. ':withdrawals'
  local requests, errors, sizes = entries .. ':requests', entries .. ':errors', entries .. ':sizes'
`;

const SCRIPTS = {
  // ARGV: the clock's floor and offset, then the id, sender, size, bound, cover and request, and how many milliseconds
  // ago it arrived. A copy joins the record that is there. It gives the entry, whether it is recorded, and whether its
  // edge's time is up.
  recordWithdrawal: `${PRELUDE}
    local id, sender, size, time = ARGV[3], ARGV[4], tonumber(ARGV[5]), now(ARGV[2])
    local entry = redis.call('HGET', entries, id)
    if entry then return {entry, 1, tonumber(string.match(entry, '"dueAt":(%d+)')) <= tonumber(time) and 1 or 0} end

    local stamp = lastStamp(ARGV[1]) + 1
    saveClock(stamp, ARGV[2])
    entry = string.format('{"dueAt":%s,"stamp":%s,"v":${RECORD_FORMAT},"receivedAt":%s,"sender":"%s","size":%d,"cover":%s}',
      digits(time + ${WAITS.withdrawalMs}), digits(stamp), digits(time - ARGV[9]), sender, size, ARGV[7])
    if (redis.call('HGET', sizes, sender) or 0) + size > tonumber(ARGV[6]) then return {entry, 0, 0} end
    redis.call('HSET', entries, id, entry)
    redis.call('HSET', requests, id, ARGV[8])
    redis.call('HINCRBY', sizes, sender, size)
    return {entry, 1, 0}`,

  // Once no entry is left, it also clears what belonged to an entry that was deleted by hand.
  forgetWithdrawal: `${PRELUDE}
    local entry = redis.call('HGET', entries, ARGV[1])
    if not entry then return end
    redis.call('HDEL', entries, ARGV[1])
    if redis.call('EXISTS', entries) == 0 then redis.call('DEL', requests, errors, sizes) return end
    redis.call('HDEL', requests, ARGV[1])
    redis.call('HDEL', errors, ARGV[1])
    local sender, size = string.match(entry, '"sender":"(.-)","size":(%d+)')
    if sender and redis.call('HINCRBY', sizes, sender, -size) <= 0 then redis.call('HDEL', sizes, sender) end`,

  abandonWithdrawal: `${PRELUDE}
    local entry = redis.call('HGET', entries, ARGV[1])
    if entry then redis.call('HSET', entries, ARGV[1], (string.gsub(entry, '"dueAt":%d+', '"dueAt":0', 1))) end`,

  failWithdrawal: `${PRELUDE}
    if redis.call('HEXISTS', entries, ARGV[1]) == 1 and redis.call('HGET', errors, ARGV[1]) ~= ARGV[2] then
      redis.call('HSET', errors, ARGV[1], ARGV[2])
    end`,

  // ARGV: a sender, or nothing for all. It gives the ids of those whose edge's time is up, in the order of their stamps.
  dueWithdrawals: `${PRELUDE}
    if ARGV[1] ~= '' and redis.call('HEXISTS', sizes, ARGV[1]) == 0 then return {} end
    local all, time, due, stamps = redis.call('HGETALL', entries), tonumber(now()), {}, {}
    for i = 1, #all, 2 do
      local function field(name) return string.match(all[i + 1], '"' .. name .. '":"?([^,"]*)') end
      if (tonumber(field('dueAt')) or 0) <= time and (ARGV[1] == '' or field('sender') == ARGV[1]) then
        due[#due + 1], stamps[all[i]] = all[i], tonumber(field('stamp')) or 0
      end
    end
    table.sort(due, function(a, b) return stamps[a] < stamps[b] end)
    return due`,
};

export class WithdrawalRecords {
  readonly #key: string;

  constructor(private readonly keyspace: Keyspace) {
    this.#key = `${keyspace.prefix}:withdrawals`;
    for (const [name, lua] of Object.entries(SCRIPTS)) keyspace.redis.defineCommand(name, { numberOfKeys: 1, lua });
  }

  /** Stamps a withdrawal. A copy of one that is outstanding gets the first one's stamp. It writes to Redis at once. */
  async record(
    id: string,
    cover: Cover,
    request: { caller: Caller },
    { clock, arrivedAt }: { clock: Pick<ArrivalClock, "args">; arrivedAt: number },
  ): Promise<Stamped & { recorded: boolean }> {
    const { redis, prefix } = this.keyspace;
    const [sender, bound] = shareOf(request.caller, cover);
    const [size, agoMs] = [cover.quoteIds?.length || 1, Math.floor(performance.now() - arrivedAt)];
    const args = [...clock.args, id, sender, size, bound, JSON.stringify(cover), JSON.stringify(request), agoMs];
    const [entry, recorded, late] = await redis.recordWithdrawal(prefix, args).catch(redisOutage);
    const { stamp, receivedAt }: Recorded = JSON.parse(entry);
    return { stamp, receivedAt, recorded: recorded === 1, late: late === 1 };
  }

  /** For one that Postgres has carried out or refused. */
  async forget(id: string): Promise<void> {
    await this.keyspace.redis.forgetWithdrawal(this.keyspace.prefix, id).catch(redisOutage);
  }

  /** Hands it to the workers at once. */
  async abandon(id: string): Promise<void> {
    await this.keyspace.redis.abandonWithdrawal(this.keyspace.prefix, id).catch(redisOutage);
  }

  /** Keeps why it could not be finished, for ops. */
  async noteFailure(id: string, error: string): Promise<void> {
    await this.keyspace.redis.failWithdrawal(this.keyspace.prefix, id, error).catch(redisOutage);
  }

  /** The ids of those that their edges have not finished in time, oldest first. */
  due(): Promise<string[]> {
    return this.keyspace.redis.dueWithdrawals(this.keyspace.prefix, "").catch(redisOutage);
  }

  /** Of those, the mass cancels and halts. */
  dueOfScopes(): Promise<string[]> {
    return this.keyspace.redis.dueWithdrawals(this.keyspace.prefix, SCOPES).catch(redisOutage);
  }

  /** Undefined if it has been finished meanwhile. It throws if the record cannot be read. */
  async read<Request>(id: string): Promise<(Recorded & { request: Request }) | undefined> {
    const { redis } = this.keyspace;
    // The request first, since the two are deleted together.
    const [request, entry] = await Promise.all([
      redis.hget(`${this.#key}:requests`, id),
      redis.hget(this.#key, id),
    ]).catch(redisOutage);
    if (!entry) return undefined;
    return { ...JSON.parse(entry), id, request: JSON.parse(assertDefined(request, "withdrawal's request")) };
  }

  async outstanding(): Promise<Outstanding> {
    return new Outstanding(await this.all());
  }

  /** One that cannot be read is left out, and holds up no accept. The worker that tries it raises the alarm. */
  async all(): Promise<Recorded[]> {
    const entries = await this.keyspace.redis.hgetall(this.#key).catch(redisOutage);
    return Object.entries(entries).flatMap(([id, json]) => {
      const entry = parseOrNull(json) as Recorded | null;
      return entry?.cover instanceof Object ? { ...entry, id } : [];
    });
  }

  /** For each of these, its request if that can be read, and why it last failed. */
  async details(ids: string[]): Promise<{ request: unknown; lastError: string | null }[]> {
    if (ids.length === 0) return [];
    const read = (hash: string) => this.keyspace.redis.hmget(`${this.#key}:${hash}`, ...ids);
    const [requests, errors] = await Promise.all([read("requests"), read("errors")]).catch(redisOutage);
    return ids.map((_, i) => ({ request: parseOrNull(requests[i]), lastError: errors[i] ?? null }));
  }
}

function parseOrNull(json: string | null | undefined): unknown {
  try {
    return JSON.parse(json ?? "null");
  } catch {
    return null;
  }
}
