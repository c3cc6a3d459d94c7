import { BOUNDS, WAITS } from "../../platform/bounds.ts";
import { CLOCK_LUA } from "../clock.ts";

// The Lua that keeps the inbox. Under the deployment's prefix:
//
//   pending            hash     quote id -> record: a line of JSON for each attempt (see record.ts)
//   waiting            set      the counterparties that have an undecided accept
//   waiting:{owner}    zset     a counterparty's queue: quote ids, by time of arrival
//   postponed:{owner}  zset     those that a worker has taken out of that queue and put off, by time of arrival
//   due:{owner}        zset     the same, by the time before which they are not tried again
//   reasons            hash     quote id -> why it was put off
//   waits              hash     quote id -> all that it has been put off for, as JSON (see accepts/waits.ts)
//   leases             hash     counterparty -> "worker until": who serves its queue
//   arrivals           channel  an empty notice whenever there is something new for workers to take
//   results            channel  a line for each outcome of a batch, "quote \t counterparty \t outcome"
//   repeats            hash     quote id -> how often its accept was repeated, for the quotes repeated most recently
//   repeats:last       zset     those quote ids, by the time of the last repeat
//   repeats:ids        hash     those quote ids -> the request id of the last repeat
//
// A time of arrival is in milliseconds, with three more digits that keep the items of a batch in their order. With a
// fraction in their place, adding to a short queue takes Redis ten times as long.
//
// Every script takes the prefix as its one key. None may call INFO or set_repl, which hosted services refuse.

const PRELUDE = `${CLOCK_LUA}
  local prefix = KEYS[1]
  local pending, waiting, reasons = prefix .. ':pending', prefix .. ':waiting', prefix .. ':reasons'
  local waits = prefix .. ':waits'
  local function queueOf(owner) return waiting .. ':' .. owner end
  local function postponedOf(owner) return prefix .. ':postponed:' .. owner end
  local function dueOf(owner) return prefix .. ':due:' .. owner end
  local function append(lists, name, value)
    if not lists[name] then lists[name] = {} end
    lists[name][#lists[name] + 1] = value
  end
  local function dequeue(owner, ids)
    if redis.call('ZREM', queueOf(owner), unpack(ids)) < #ids then
      redis.call('ZREM', postponedOf(owner), unpack(ids))
      redis.call('ZREM', dueOf(owner), unpack(ids))
      redis.call('HDEL', reasons, unpack(ids))
      redis.call('HDEL', waits, unpack(ids))
    end
    if redis.call('EXISTS', queueOf(owner), postponedOf(owner)) == 0 then redis.call('SREM', waiting, owner) end
  end
  local function wakeWorkers() redis.call('PUBLISH', prefix .. ':arrivals', '') end
`;

/** Repeats are counted for this many quotes, and for this long after the last. */
export const REPEATS_KEPT = { quotes: 10_000, ms: 24 * 3_600_000 };

/** Counts a repeat for each {quote id, time, request id}. It only informs ops, so it is skipped while Redis refuses writes. */
const COUNT_REPEATS = `
  local function countRepeats(repeats)
    if #repeats == 0 then return end
    local counts, last, requestIds = prefix .. ':repeats', prefix .. ':repeats:last', prefix .. ':repeats:ids'
    if type(redis.pcall('PEXPIRE', last, ${REPEATS_KEPT.ms})) == 'table' then return end
    for _, one in ipairs(repeats) do
      redis.call('HINCRBY', counts, one[1], 1)
      redis.call('ZADD', last, 'GT', one[2], one[1])
      redis.call('HSET', requestIds, one[1], one[3] or '')
    end
    local old = redis.call('ZCOUNT', last, '-inf', now() - ${REPEATS_KEPT.ms})
    local excess = math.max(old, redis.call('ZCARD', last) - ${REPEATS_KEPT.quotes})
    for _ = 1, math.min(excess, #repeats + 100) do
      local oldest = redis.call('ZPOPMIN', last)[1]
      redis.call('HDEL', counts, oldest)
      redis.call('HDEL', requestIds, oldest)
    end
    for _, key in ipairs({counts, last, requestIds}) do redis.call('PEXPIRE', key, ${REPEATS_KEPT.ms}) end
  end
`;

export const ADMITTED = ["new", "attempt_added", "waiting", "backlog_full", "memory_full"] as const;

const codeOf = (status: (typeof ADMITTED)[number]) => ADMITTED.indexOf(status);

/**
 * ARGV: the backlog limit, the clock's floor and offset, 1 if Redis is too full for new accepts, then for each attempt
 * its quote, its counterparty, how many milliseconds ago it arrived, and its JSON, to which this adds the stamp and the
 * time. It gives a digit for each: its place in ADMITTED.
 */
const ADMIT = `${PRELUDE}${COUNT_REPEATS}
  local function hasAttemptLike(record, json)
    return string.find(record, string.match(json, '"credentialId":".-"'), 1, true)
  end
  local limit, stamp, time, full = tonumber(ARGV[1]), lastStamp(ARGV[2]), now(ARGV[3]), ARGV[4] == '1'
  local ids = {}
  for i = 5, #ARGV, 4 do ids[#ids + 1] = ARGV[i] end
  local records = redis.call('HMGET', pending, unpack(ids))

  local replies, written, writes, queued, backlogs, times, repeats = {}, {}, {}, {}, {}, {}, {}
  for n, id in ipairs(ids) do
    local owner, agoMs, json = ARGV[4 * n + 2], ARGV[4 * n + 3], ARGV[4 * n + 4]
    local record = written[id] or records[n]
    times[agoMs] = times[agoMs] or digits(time - agoMs)
    backlogs[owner] = backlogs[owner] or redis.call('ZCARD', queueOf(owner)) + redis.call('ZCARD', postponedOf(owner))
    if record then repeats[#repeats + 1] = {id, times[agoMs], string.match(json, '"rid":"(.-)"')} end
    if record and hasAttemptLike(record, json) then
      replies[n] = '${codeOf("waiting")}'
    elseif not record and full then
      replies[n] = '${codeOf("memory_full")}'
    elseif not record and backlogs[owner] >= limit then
      replies[n] = '${codeOf("backlog_full")}'
    else
      if not record then
        backlogs[owner] = backlogs[owner] + 1
        append(queued, owner, string.format('%s%03d', times[agoMs], n - 1))
        append(queued, owner, id)
      end
      stamp = stamp + 1
      local attempt = '{"stamp":' .. digits(stamp) .. ',"receivedAt":' .. times[agoMs] .. ',' .. string.sub(json, 2)
      written[id] = record and record .. '\\n' .. attempt or attempt
      writes[#writes + 1] = id
      writes[#writes + 1] = written[id]
      replies[n] = record and '${codeOf("attempt_added")}' or '${codeOf("new")}'
    end
  end

  if #writes > 0 then
    redis.call('HSET', pending, unpack(writes))
    saveClock(stamp, ARGV[3])
    local owners = {}
    for owner, members in pairs(queued) do
      owners[#owners + 1] = owner
      redis.call('ZADD', queueOf(owner), unpack(members))
    end
    if #owners > 0 then redis.call('SADD', waiting, unpack(owners)) end
    wakeWorkers()
  end
  countRepeats(repeats)
  return table.concat(replies)
`;

/**
 * ARGV: a worker's id, the latest format that it reads, and 1 if several counterparties are sending.
 * It takes an equal share from each counterparty: first what
 * was put off and is due, and then the head of its queue. The records stay, so a worker that dies loses nothing.
 *
 * Leases only spare two workers the same work, so a Redis that is too full to store one is still drained.
 */
const TAKE = `${PRELUDE}
  local worker, format, time = ARGV[1], tonumber(ARGV[2]), math.floor(micros() / 1000)
  local leases, leasedUntil = prefix .. ':leases', digits(time + ${WAITS.leaseMs})
  local owners = redis.call('SRANDMEMBER', waiting, ${BOUNDS.acceptsPerTransaction})
  if #owners == 0 then return false end
  local holders, anyPostponed = redis.call('HMGET', leases, unpack(owners)), redis.call('EXISTS', reasons) == 1
  local ids, ownerOf, renewals, more, dueInMs = {}, {}, {}, #owners == ${BOUNDS.acceptsPerTransaction}, ${WAITS.maxRetryMs}

  local function take(owner, id)
    ids[#ids + 1] = id
    ownerOf[#ids] = owner
  end
  local function takeDue(owner, most)
    local due = dueOf(owner)
    -- A time too far ahead was set by a clock that has since gone back.
    local members = redis.call('ZRANGE', due, digits(time + 2 * ${WAITS.maxRetryMs}), '+inf', 'BYSCORE', 'LIMIT', 0, most, 'WITHSCORES')
    if #members == 0 then members = redis.call('ZRANGE', due, 0, most - 1, 'WITHSCORES') end
    for i = 1, #members, 2 do
      local id, waitMs = members[i], members[i + 1] - time
      -- A worker that can read a newer record gets the first go at it.
      local version = tonumber(string.match(redis.call('HGET', pending, id) or '', '"v":(%d+)') or 0)
      if version > format then waitMs = waitMs + ${WAITS.leaseMs} end
      if waitMs > 0 and waitMs < 2 * ${WAITS.maxRetryMs} then
        dueInMs = math.min(dueInMs, waitMs)
      else
        redis.pcall('ZADD', due, leasedUntil, id)
        take(owner, id)
        more = true
      end
    end
  end

  for n, owner in ipairs(owners) do
    local share, before = math.ceil((${BOUNDS.acceptsPerTransaction} - #ids) / (#owners - n + 1)), #ids
    if #owners > 1 or ARGV[3] == '1' then share = math.min(share, ${BOUNDS.smallShare}) end
    -- A tenth is left for the queue, so that many accepts that are put off again and again cannot stop it.
    if anyPostponed then takeDue(owner, math.ceil(share * 0.9)) end
    local holder, ends = string.match(holders[n] or '', '^(%S+) (%d+)$')
    local leftMs, room = (ends or 0) - time, share - (#ids - before)
    if room > 0 and (holder == worker or leftMs <= 0 or leftMs > ${WAITS.leaseMs}) then
      local head = redis.call('ZRANGE', queueOf(owner), 0, room - 1)
      for _, id in ipairs(head) do take(owner, id) end
      more = more or #head == room
      -- A lease is renewed only when half of it is gone, which spares most batches an fsync.
      if #head > 0 and (holder ~= worker or leftMs < ${WAITS.leaseMs / 2}) then
        renewals[#renewals + 1] = owner
        renewals[#renewals + 1] = worker .. ' ' .. leasedUntil
      end
    end
  end
  if #renewals > 0 then redis.pcall('HSET', leases, unpack(renewals)) end
  if #ids == 0 then return {0, dueInMs, now(), {}, {}, {}, {}} end

  local records = redis.call('HMGET', pending, unpack(ids))
  for n, id in ipairs(ids) do
    if not records[n] then dequeue(ownerOf[n], {id}) end
  end
  local waited = anyPostponed and redis.call('HMGET', waits, unpack(ids)) or {}
  return {more and 1 or 0, dueInMs, now(), ids, ownerOf, records, waited}
`;

/** ARGV: a worker's id. Other workers may serve its queues at once. */
const RELEASE = `${PRELUDE}
  local leases = redis.call('HGETALL', prefix .. ':leases')
  for i = 1, #leases, 2 do
    if string.match(leases[i + 1], '^%S+') == ARGV[1] then redis.call('HDEL', prefix .. ':leases', leases[i]) end
  end
`;

/**
 * ARGV: the quotes that have results and the late repeats, both as JSON, then for each dropped accept its quote,
 * counterparty and record. If that record has changed since it was read, it is kept. The deletes come first, because a
 * full Redis runs a script that starts with one.
 */
const CLEAR = `${PRELUDE}${COUNT_REPEATS}
  local ids, byOwner = {}, {}
  local function clear(id, owner)
    append(byOwner, owner, id)
    ids[#ids + 1] = id
  end
  for _, decided in ipairs(cjson.decode(ARGV[1])) do clear(decided[1], decided[2]) end
  for i = 3, #ARGV, 3 do
    if redis.call('HGET', pending, ARGV[i]) == ARGV[i + 2] then clear(ARGV[i], ARGV[i + 1]) else wakeWorkers() end
  end
  if #ids == 0 then return end
  -- Two workers may have read the same record. Only the one that clears it counts it.
  local repeats = {}
  for _, late in ipairs(cjson.decode(ARGV[2])) do
    if redis.call('HEXISTS', pending, late[1]) == 1 then repeats[#repeats + 1] = late end
  end

  redis.call('HDEL', pending, unpack(ids))
  for owner, members in pairs(byOwner) do dequeue(owner, members) end
  countRepeats(repeats)
`;

/**
 * ARGV: for each accept its quote, its counterparty, a delay, a reason and its waits. An empty text changes nothing.
 * The delete comes first, because a full Redis runs a script that starts with one.
 */
const POSTPONE = `${PRELUDE}
  local time = math.floor(micros() / 1000)
  for i = 1, #ARGV, 5 do
    local id, owner, reason = ARGV[i], ARGV[i + 1], ARGV[i + 3]
    local arrival = redis.call('ZSCORE', queueOf(owner), id) or redis.call('ZSCORE', postponedOf(owner), id)
    if arrival then
      redis.call('ZREM', queueOf(owner), id)
      redis.call('ZADD', postponedOf(owner), arrival, id)
      redis.call('ZADD', dueOf(owner), digits(time + ARGV[i + 2]), id)
      redis.call(reason == '' and 'HSETNX' or 'HSET', reasons, id, reason)
      if ARGV[i + 4] ~= '' then redis.call('HSET', waits, id, ARGV[i + 4]) end
    end
  end
  wakeWorkers()
`;

/** ARGV: for each accept its quote, counterparty, time of arrival and record. It gives how many had no record. */
const RECOVER = `${PRELUDE}
  local recovered = 0
  for i = 1, #ARGV, 4 do
    if redis.call('HEXISTS', pending, ARGV[i]) == 0 then
      redis.call('HSET', pending, ARGV[i], ARGV[i + 3])
      redis.call('ZADD', queueOf(ARGV[i + 1]), ARGV[i + 2] .. '000', ARGV[i])
      redis.call('SADD', waiting, ARGV[i + 1])
      recovered = recovered + 1
    end
  end
  if recovered > 0 then wakeWorkers() end
  return recovered
`;

/**
 * It gives, for each counterparty that is waiting, its id, how many accepts wait, the age of the oldest, how many of
 * them are put off, and why and until when the oldest of those is.
 */
const BACKLOG = `${PRELUDE}
  local time, rows = now(), {}
  for _, owner in ipairs(redis.call('SMEMBERS', waiting)) do
    local queued = redis.call('ZRANGE', queueOf(owner), 0, 0, 'WITHSCORES')
    local postponed = redis.call('ZRANGE', postponedOf(owner), 0, 0, 'WITHSCORES')
    local oldest, putOff = math.min(queued[2] or math.huge, postponed[2] or math.huge), redis.call('ZCARD', postponedOf(owner))
    if oldest < math.huge then
      local reason = postponed[1] and redis.call('HGET', reasons, postponed[1]) or ''
      local notBefore = postponed[1] and tonumber(redis.call('ZSCORE', dueOf(owner), postponed[1])) or 0
      rows[#rows + 1] = {owner, redis.call('ZCARD', queueOf(owner)) + putOff, time - math.floor(oldest / 1000), putOff, reason, notBefore}
    end
  end
  return rows
`;

/**
 * ARGV: a counterparty or nothing for all, a millisecond, a quote id and a count. It gives that many of the accepts
 * that come after that millisecond and id, in that order, each as its millisecond and id.
 */
const WAITING_AFTER = `${PRELUDE}
  local time, last, most, found = tonumber(ARGV[2]), ARGV[3], tonumber(ARGV[4]), {}
  local function gather(key)
    -- Within a millisecond the set is not in the order of ids, so each millisecond is read whole.
    local beyond = redis.call('ZRANGE', key, digits(1000 * (time + 1)), '+inf', 'BYSCORE', 'LIMIT', most, 1, 'WITHSCORES')[2]
    local upTo = beyond and digits(1000 * math.floor(beyond / 1000) + 999) or '+inf'
    local members = redis.call('ZRANGE', key, digits(1000 * time), upTo, 'BYSCORE', 'WITHSCORES')
    for i = 1, #members, 2 do
      local id, at = members[i], math.floor(members[i + 1] / 1000)
      if at > time or id > last then found[#found + 1] = {at, id} end
    end
  end
  for _, owner in ipairs(ARGV[1] ~= '' and {ARGV[1]} or redis.call('SMEMBERS', waiting)) do
    gather(queueOf(owner))
    gather(postponedOf(owner))
  end
  table.sort(found, function(a, b) return a[1] < b[1] or (a[1] == b[1] and a[2] < b[2]) end)
  return {unpack(found, 1, math.min(most, #found))}
`;

export const SCRIPTS = {
  admit: ADMIT,
  take: TAKE,
  release: RELEASE,
  clear: CLEAR,
  postpone: POSTPONE,
  recover: RECOVER,
  backlog: BACKLOG,
  waitingAfter: WAITING_AFTER,
};
