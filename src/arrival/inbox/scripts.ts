import { CLOCK_LUA } from "../clock.ts";

// The Lua that keeps the pending records. Under the deployment's prefix:
//
//   pending           hash    quote id -> record: a line of JSON for each attempt (see record.ts)
//   waiting:{owner}   zset    a counterparty's undecided quote ids, by time of arrival or of the last failed try
//   stuck:{owner}     zset    those of them that could not be applied, by time of arrival
//   waiting           set     the counterparties that have any, or had since the last sweep
//   result:{quote}    string  "counterparty \t outcome", for a few seconds
//   results           channel a line for each outcome of a batch, "quote \t counterparty \t outcome"
//   repeats           hash    quote id -> how often its accept was repeated, for the quotes repeated most recently
//   repeats:last      zset    those quote ids, by the time of the last repeat
//
// Every script takes the prefix as its one key. None may call INFO or set_repl, which hosted services refuse.

const PRELUDE = `${CLOCK_LUA}
  local prefix = KEYS[1]
  local pending, waiting, stuck = prefix .. ':pending', prefix .. ':waiting', prefix .. ':stuck:'
  local function forget(owner, ...)
    redis.call('ZREM', waiting .. ':' .. owner, ...)
    if redis.call('EXISTS', stuck .. owner) == 1 then redis.call('ZREM', stuck .. owner, ...) end
  end
  local function listOf(lists, name)
    if not lists[name] then lists[name] = {} end
    return lists[name]
  end
`;

/** Repeats are counted for this many quotes, and for this long after the last. */
export const REPEATS_KEPT = { quotes: 10_000, ms: 24 * 3_600_000 };

/** Counts a repeat for each {quote id, time}. The counts only inform ops, so they are skipped while Redis refuses writes. */
const COUNT_REPEATS = `
  local function countRepeats(repeats)
    if #repeats == 0 then return end
    local counts, last = prefix .. ':repeats', prefix .. ':repeats:last'
    if type(redis.pcall('PEXPIRE', last, ${REPEATS_KEPT.ms})) == 'table' then return end
    for _, one in ipairs(repeats) do
      redis.call('HINCRBY', counts, one[1], 1)
      redis.call('ZADD', last, 'GT', one[2], one[1])
    end
    local old = redis.call('ZCOUNT', last, '-inf', now() - ${REPEATS_KEPT.ms})
    local excess = math.max(old, redis.call('ZCARD', last) - ${REPEATS_KEPT.quotes})
    for _ = 1, math.min(excess, #repeats + 100) do redis.call('HDEL', counts, redis.call('ZPOPMIN', last)[1]) end
    redis.call('PEXPIRE', counts, ${REPEATS_KEPT.ms})
    redis.call('PEXPIRE', last, ${REPEATS_KEPT.ms})
  end
`;

export const ADMITTED = { new: 1, attemptAdded: 2, waiting: 3, backlogFull: 4, memoryFull: 5 } as const;

/**
 * ARGV: the backlog limit, the clock's floor and offset, 1 if Redis is too full for new accepts, then for each attempt
 * its quote, counterparty, credential and JSON, to which this adds the stamp and the time. It gives for each a code of
 * ADMITTED, or the copy of its result.
 */
export const ADMIT = `${PRELUDE}${COUNT_REPEATS}
  local function hasAttemptBy(record, credential)
    for line in string.gmatch(record, '[^\\n]+') do
      if string.match(line, '"credentialId":"(.-)"') == credential then return true end
    end
  end
  local limit, stamp, time, full = tonumber(ARGV[1]), lastStamp(ARGV[2]), now(ARGV[3]), ARGV[4] == '1'
  local ids, resultKeys = {}, {}
  for i = 5, #ARGV, 4 do
    ids[#ids + 1] = ARGV[i]
    resultKeys[#ids] = prefix .. ':result:' .. ARGV[i]
  end
  local replies, records = redis.call('MGET', unpack(resultKeys)), redis.call('HMGET', pending, unpack(ids))

  local written, writes, arrivals, backlogs, repeats = {}, {}, {}, {}, {}
  for n, id in ipairs(ids) do
    if replies[n] or written[id] or records[n] then repeats[#repeats + 1] = {id, time} end
    if not replies[n] then
      local owner, credential, json = ARGV[4 * n + 2], ARGV[4 * n + 3], ARGV[4 * n + 4]
      local record = written[id] or records[n]
      backlogs[owner] = backlogs[owner] or redis.call('ZCARD', waiting .. ':' .. owner)
      if record and hasAttemptBy(record, credential) then
        replies[n] = ${ADMITTED.waiting}
      elseif not record and full then
        replies[n] = ${ADMITTED.memoryFull}
      elseif not record and backlogs[owner] >= limit then
        replies[n] = ${ADMITTED.backlogFull}
      else
        if not record then
          backlogs[owner] = backlogs[owner] + 1
          local members = listOf(arrivals, owner)
          members[#members + 1] = time
          members[#members + 1] = id
        end
        stamp = stamp + 1
        local attempt = '{"stamp":' .. digits(stamp) .. ',"receivedAt":' .. time .. ',' .. string.sub(json, 2)
        written[id] = record and record .. '\\n' .. attempt or attempt
        writes[#writes + 1] = id
        writes[#writes + 1] = written[id]
        replies[n] = record and ${ADMITTED.attemptAdded} or ${ADMITTED.new}
      end
    end
  end

  if #writes > 0 then
    redis.call('HSET', pending, unpack(writes))
    saveClock(stamp, ARGV[3])
  end
  local owners = {}
  for owner, members in pairs(arrivals) do
    owners[#owners + 1] = owner
    redis.call('ZADD', waiting .. ':' .. owner, unpack(members))
  end
  if #owners > 0 then redis.call('SADD', waiting, unpack(owners)) end
  countRepeats(repeats)
  return replies
`;

/**
 * ARGV: how long copies live (0 for none), the results as lines, the late repeats as JSON, then for each dropped accept
 * its quote, counterparty and record. If that record has changed since it was read, it is kept. The deletes come first,
 * because a full Redis runs a script that starts with one.
 */
export const CLEAR = `${PRELUDE}${COUNT_REPEATS}
  local ids, byOwner, copies = {}, {}, {}
  local function clear(id, owner)
    local members = listOf(byOwner, owner)
    members[#members + 1] = id
    ids[#ids + 1] = id
  end
  local lines, start = ARGV[2] .. '\\n', 1
  while start < #lines do
    local _, head, id, owner = string.find(lines, '^([^\\t]+)\\t([^\\t]+)\\t', start)
    local stop = string.find(lines, '\\n', head, true)
    clear(id, owner)
    if ARGV[1] ~= '0' and stop > head + 1 then copies[id] = string.sub(lines, start + #id + 1, stop - 1) end
    start = stop + 1
  end
  for i = 4, #ARGV, 3 do
    if redis.call('HGET', pending, ARGV[i]) == ARGV[i + 2] then clear(ARGV[i], ARGV[i + 1]) end
  end
  if #ids == 0 then return end
  -- Two workers may have read the same record. Only the one that clears it counts it.
  local repeats = {}
  for _, late in ipairs(cjson.decode(ARGV[3])) do
    if redis.call('HEXISTS', pending, late[1]) == 1 then repeats[#repeats + 1] = late end
  end

  redis.call('HDEL', pending, unpack(ids))
  for owner, members in pairs(byOwner) do forget(owner, unpack(members)) end
  -- With the delete, so that whoever has found a record is sure to hear its result.
  if ARGV[2] ~= '' then redis.call('PUBLISH', prefix .. ':results', ARGV[2]) end
  countRepeats(repeats)
  for id, copy in pairs(copies) do redis.call('SET', prefix .. ':result:' .. id, copy, 'PX', ARGV[1]) end
`;

/**
 * ARGV: an age, a count, and counterparties to pass over. It gives that many quote ids of that age, the oldest of each
 * counterparty. An id whose record is gone stops waiting.
 */
export const OVERDUE = `${PRELUDE}
  local cutoff, most, late = digits(now() - ARGV[1]), tonumber(ARGV[2]), {}
  local passedOver = {}
  for i = 3, #ARGV do passedOver[ARGV[i]] = true end
  for _, owner in ipairs(redis.call('SMEMBERS', waiting)) do
    if redis.call('EXISTS', waiting .. ':' .. owner) == 0 then
      redis.call('SREM', waiting, owner)
      redis.call('DEL', stuck .. owner)
    elseif not passedOver[owner] and redis.call('ZCOUNT', waiting .. ':' .. owner, '-inf', cutoff) > 0 then
      late[#late + 1] = owner
    end
  end
  local ids = {}
  for n, owner in ipairs(late) do
    local share = math.ceil((most - #ids) / (#late - n + 1))
    for _, id in ipairs(redis.call('ZRANGE', waiting .. ':' .. owner, '-inf', cutoff, 'BYSCORE', 'LIMIT', 0, share)) do
      if redis.call('HEXISTS', pending, id) == 1 then ids[#ids + 1] = id else forget(owner, id) end
    end
  end
  return ids
`;

/**
 * ARGV: a quote and its counterparty, which is empty if not known. It sends the accept to the back of the sweep's line,
 * and notes when it arrived. Its record is unchanged.
 */
export const POSTPONE = `${PRELUDE}
  for _, owner in ipairs(ARGV[2] ~= '' and {ARGV[2]} or redis.call('SMEMBERS', waiting)) do
    local since = redis.call('ZSCORE', waiting .. ':' .. owner, ARGV[1])
    if since then
      redis.call('ZADD', stuck .. owner, 'NX', since, ARGV[1])
      redis.call('ZADD', waiting .. ':' .. owner, now(), ARGV[1])
    end
  end
`;

/** It gives, for each counterparty that is waiting, its id, how many accepts wait, and the age of the oldest. */
export const BACKLOG = `${PRELUDE}
  local time, rows = now(), {}
  for _, owner in ipairs(redis.call('SMEMBERS', waiting)) do
    local key = waiting .. ':' .. owner
    local oldest = redis.call('ZRANGE', key, 0, 0, 'WITHSCORES')[2]
    local oldestStuck = redis.call('ZRANGE', stuck .. owner, 0, 0, 'WITHSCORES')[2] or oldest
    if oldest then rows[#rows + 1] = {owner, redis.call('ZCARD', key), time - math.min(oldest, oldestStuck)} end
  end
  return rows
`;

/**
 * ARGV: a counterparty or nothing for all, a time, a quote id and a count. It gives that many of the accepts that
 * come after that time and id, in that order, each as its time and id.
 */
export const WAITING_AFTER = `${PRELUDE}
  local time, last, most, found = tonumber(ARGV[2]), ARGV[3], tonumber(ARGV[4]), {}
  local function gather(key, passOver)
    local ties = redis.call('ZCOUNT', key, ARGV[2], ARGV[2]) + (passOver and redis.call('ZCARD', passOver) or 0)
    local members = redis.call('ZRANGE', key, ARGV[2], '+inf', 'BYSCORE', 'LIMIT', 0, most + ties, 'WITHSCORES')
    for i = 1, #members, 2 do
      local id, at = members[i], tonumber(members[i + 1])
      if (at > time or id > last) and not (passOver and redis.call('ZSCORE', passOver, id)) then
        found[#found + 1] = {at, id}
      end
    end
  end
  for _, owner in ipairs(ARGV[1] ~= '' and {ARGV[1]} or redis.call('SMEMBERS', waiting)) do
    gather(waiting .. ':' .. owner, stuck .. owner)
    gather(stuck .. owner)
  end
  table.sort(found, function(a, b) return a[1] < b[1] or (a[1] == b[1] and a[2] < b[2]) end)
  return {unpack(found, 1, math.min(most, #found))}
`;
