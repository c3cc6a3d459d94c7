import type { Result as Reply } from "ioredis";
import { WAITS } from "../../platform/bounds.ts";
import { CLOCK_LUA } from "../clock.ts";

// A withdrawal is recorded in Redis before it touches Postgres, and until Postgres has answered it. Under the prefix:
//
//   withdrawals           hash  id -> its stamp, its times, and what it covers: all that deciding accepts needs
//   withdrawals:requests  hash  id -> the request, for a worker that has to finish it
//   withdrawals:errors    hash  id -> why a worker last failed to finish it
//   withdrawals:sizes     hash  sender -> how many quotes, prices and scopes its records name

/** The senders that are not counterparties. Each has room of its own, so streamed prices cannot crowd out a halt. */
export const SENDERS = { scopes: "scopes:", quotes: "quotes:", ticks: "ticks:", latePrices: "prices:" } as const;

declare module "ioredis" {
  interface RedisCommander<Context> {
    recordWithdrawal(prefix: string, args: (string | number)[]): Reply<[string, number, number], Context>;
    forgetWithdrawal(prefix: string, id: string): Reply<null, Context>;
    forgetLatePrice(prefix: string, id: string, stamp: number, asOf: number): Reply<null, Context>;
    abandonTick(prefix: string, id: string, asOf: number, prices: string[]): Reply<null, Context>;
    abandonWithdrawal(prefix: string, id: string): Reply<null, Context>;
    failWithdrawal(prefix: string, id: string, error: string): Reply<null, Context>;
    dueWithdrawals(prefix: string, sender: string): Reply<string[], Context>;
  }
}

const PRELUDE = `${CLOCK_LUA}
  local entries = KEYS[1] .. ':withdrawals'
  local requests, errors, sizes = entries .. ':requests', entries .. ':errors', entries .. ':sizes'
  local function number(entry, name) return tonumber(string.match(entry, '"' .. name .. '":(%d+)')) end
  local function entryOf(dueAt, stamp, v, receivedAt, sender, size, cover)
    return string.format('{"dueAt":%s,"stamp":%s,"v":%d,"receivedAt":%s,"sender":"%s","size":%d,"cover":%s}',
      digits(dueAt), digits(stamp), v, digits(receivedAt), sender, size, cover)
  end
  -- Once no entry is left, it also clears what belonged to an entry that was deleted by hand.
  local function forget(id, entry)
    redis.call('HDEL', entries, id)
    if redis.call('EXISTS', entries) == 0 then redis.call('DEL', requests, errors, sizes) return end
    redis.call('HDEL', requests, id)
    redis.call('HDEL', errors, id)
    local sender, size = string.match(entry, '"sender":"(.-)","size":(%d+)')
    if sender and redis.call('HINCRBY', sizes, sender, -size) <= 0 then redis.call('HDEL', sizes, sender) end
  end
`;

export const SCRIPTS = {
  // ARGV: the clock's floor and offset, then the id, sender, size, bound, cover and request, how many milliseconds
  // ago it arrived, and its format. A copy joins the record that is there. It gives the entry, whether it is recorded,
  // and whether its edge's time is up.
  recordWithdrawal: `${PRELUDE}
    local id, sender, size, time = ARGV[3], ARGV[4], tonumber(ARGV[5]), now(ARGV[2])
    local entry = redis.call('HGET', entries, id)
    if entry then return {entry, 1, number(entry, 'dueAt') <= tonumber(time) and 1 or 0} end

    local stamp = lastStamp(ARGV[1]) + 1
    saveClock(stamp, ARGV[2])
    entry = entryOf(time + ${WAITS.withdrawalMs}, stamp, ARGV[10], time - ARGV[9], sender, size, ARGV[7])
    if (redis.call('HGET', sizes, sender) or 0) + size > tonumber(ARGV[6]) then return {entry, 0, 0} end
    redis.call('HSET', entries, id, entry)
    redis.call('HSET', requests, id, ARGV[8])
    redis.call('HINCRBY', sizes, sender, size)
    return {entry, 1, 0}`,

  forgetWithdrawal: `${PRELUDE}
    local entry = redis.call('HGET', entries, ARGV[1])
    if entry then forget(ARGV[1], entry) end`,

  forgetLatePrice: `${PRELUDE}
    local entry = redis.call('HGET', entries, ARGV[1])
    if entry and number(entry, 'stamp') == tonumber(ARGV[2]) and number(entry, 'asOf') == tonumber(ARGV[3]) then
      forget(ARGV[1], entry)
    end`,

  // ARGV: the tick's id and asOf, then an id and a cover for each price. A price keeps its earliest stamp, and its highest asOf and format.
  abandonTick: `${PRELUDE}
    local tick, request = redis.call('HGET', entries, ARGV[1]), redis.call('HGET', requests, ARGV[1])
    if not tick then return end
    local stamp, receivedAt = number(tick, 'stamp'), number(tick, 'receivedAt')
    for i = 3, #ARGV, 2 do
      local entry = redis.call('HGET', entries, ARGV[i])
      local asOf = math.max(tonumber(ARGV[2]), entry and number(entry, 'asOf') or 0)
      local v = math.max(number(tick, 'v'), entry and number(entry, 'v') or 0)
      if not entry then redis.call('HINCRBY', sizes, '${SENDERS.latePrices}', 1) end
      if not entry or stamp < number(entry, 'stamp') then
        entry = entryOf(0, stamp, v, receivedAt, '${SENDERS.latePrices}', 1, ARGV[i + 1])
        redis.call('HSET', requests, ARGV[i], request)
      end
      entry = string.gsub(entry, '"v":%d+', '"v":' .. v, 1)
      redis.call('HSET', entries, ARGV[i], (string.gsub(entry, '"asOf":%d+', '"asOf":' .. digits(asOf), 1)))
    end
    forget(ARGV[1], tick)`,

  abandonWithdrawal: `${PRELUDE}
    local entry = redis.call('HGET', entries, ARGV[1])
    if entry then redis.call('HSET', entries, ARGV[1], (string.gsub(entry, '"dueAt":%d+', '"dueAt":0', 1))) end`,

  failWithdrawal: `${PRELUDE}
    if redis.call('HEXISTS', entries, ARGV[1]) == 1 and redis.call('HGET', errors, ARGV[1]) ~= ARGV[2] then
      redis.call('HSET', errors, ARGV[1], ARGV[2])
    end`,

  // ARGV: a sender, or nothing for all but the prices. It gives the ids of those whose edge's time is up, in the order of their stamps.
  dueWithdrawals: `${PRELUDE}
    if ARGV[1] ~= '' and redis.call('HEXISTS', sizes, ARGV[1]) == 0 then return {} end
    local all, time, due, stamps = redis.call('HGETALL', entries), tonumber(now()), {}, {}
    for i = 1, #all, 2 do
      local function field(name) return string.match(all[i + 1], '"' .. name .. '":"?([^,"]*)') end
      local sender = field('sender')
      if (tonumber(field('dueAt')) or 0) <= time and (sender == ARGV[1] or ARGV[1] == '' and sender ~= '${SENDERS.latePrices}') then
        due[#due + 1], stamps[all[i]] = all[i], tonumber(field('stamp')) or 0
      end
    end
    table.sort(due, function(a, b) return stamps[a] < stamps[b] end)
    return due`,
};
