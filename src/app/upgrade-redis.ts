import { BASE_FORMAT } from "../arrival/format.ts";
import { every, type Running } from "../platform/every.ts";
import type { Log } from "../platform/log.ts";
import { type Keyspace, redisOutage, scanHash } from "../platform/redis.ts";

// What releases of formats 1 and 2 left waiting in Redis is rewritten here, so that serving code knows one format.

/** ARGV: a field, the value that was read, and its new value. Another process may have rewritten and cleared it since. */
const REWRITE = `
  if redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[2] then redis.call('HSET', KEYS[1], ARGV[1], ARGV[3]) end`;

/**
 * KEYS: a counterparty's stuck accepts by time of arrival, and its queue, in which those had been moved to the back.
 * Both were in plain milliseconds. Returns 0 once no score is left to convert.
 */
const RESCORE = `
  local members = redis.call('ZRANGE', KEYS[2], '-inf', '1e14', 'BYSCORE', 'LIMIT', 0, 1000, 'WITHSCORES')
  for i = 1, #members, 2 do
    redis.call('ZADD', KEYS[2], 1000 * (redis.call('ZSCORE', KEYS[1], members[i]) or members[i + 1]), members[i])
  end
  if #members == 0 then redis.call('DEL', KEYS[1]) end
  return #members`;

const REST_MS = 1000;

/** Safe to run in several processes at once, and to run again. */
export async function upgradeRedis(keyspace: Keyspace): Promise<void> {
  const { redis, prefix } = keyspace;
  if (await redis.exists(`${prefix}:format`)) return;
  await rewrite(keyspace, "pending", (record) => record.split("\n").map(upgradeAttempt).join("\n"));
  await upgradeWithdrawals(keyspace);
  for (const owner of await redis.smembers(`${prefix}:waiting`)) {
    while (await redis.eval(RESCORE, 2, `${prefix}:stuck:${owner}`, `${prefix}:waiting:${owner}`));
  }
  // This only spares the next process the scans, so a Redis that is full need not take it.
  await redis.set(`${prefix}:format`, BASE_FORMAT).catch(() => {});
}

/** An edge of 0.2.0 that was frozen or cut off from Postgres during the upgrade goes on recording withdrawals. */
export const keepUpgradingWithdrawals = (keyspace: Keyspace, log: Log): Running =>
  every(REST_MS, "converting older withdrawals", log, () => upgradeWithdrawals(keyspace).catch(redisOutage));

function upgradeWithdrawals(keyspace: Keyspace): Promise<void> {
  const { redis, prefix } = keyspace;
  const requests = `${prefix}:withdrawals:requests`;
  return rewrite(keyspace, "withdrawals", async (json, id) => {
    if (json.includes('"v":')) return json;
    const { cover: { ids, ...scope } = {}, ...entry } = JSON.parse(json);
    const stored = (await redis.hget(requests, id)) ?? "{}";
    const { kind, command = kind, ...request } = JSON.parse(stored);
    if (kind) await redis.eval(REWRITE, 1, requests, id, stored, JSON.stringify({ command, ...request }));
    const named = /Request$/.test(command) ? { groupId: ids?.[0] } : { quoteIds: ids };
    return JSON.stringify({ ...entry, v: BASE_FORMAT, cover: { ...scope, ...named } });
  });
}

type Upgrade = (value: string, field: string) => string | Promise<string>;

async function rewrite({ redis, prefix }: Keyspace, hash: string, upgrade: Upgrade): Promise<void> {
  for await (const pairs of scanHash(redis, `${prefix}:${hash}`)) {
    await Promise.all(
      pairs.map(async ([field, value]) => {
        // A record that cannot be read stays as it is, for the worker that meets it to report.
        const upgraded = await (async () => upgrade(value, field))().catch((error) =>
          error instanceof SyntaxError ? value : Promise.reject(error),
        );
        if (upgraded !== value) await redis.eval(REWRITE, 1, `${prefix}:${hash}`, field, value, upgraded);
      }),
    );
  }
}

/** An attempt of format 1 is a line with tabs. Its time, as its stamp, sorts before every other stamp. */
function upgradeAttempt(line: string): string {
  if (line.startsWith("{")) return line;
  const [time, counterpartyId, credentialId, json = ""] = line.split("\t");
  const [via, reference, metadata] = JSON.parse(json);
  const [stamp, receivedAt] = [Number(time), Number(time)];
  return JSON.stringify({
    stamp,
    receivedAt,
    v: BASE_FORMAT,
    counterpartyId,
    credentialId,
    via,
    reference,
    metadata,
  });
}
