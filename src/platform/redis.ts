import { once } from "node:events";
import { type JobsOptions, Queue, type WorkerOptions } from "bullmq";
import { Redis, type RedisOptions } from "ioredis";
import { WAITS } from "./bounds.ts";
import { isNetworkError, Outage } from "./errors.ts";
import type { Log } from "./log.ts";
import { isMoved, redirects } from "./redis-cluster.ts";
import { parseRedisUrl } from "./redis-url.ts";

const RECONNECT_MS = 200;
/** An idle worker blocks on Redis for this long at a time. A connection that is silent for twice as long is dead. */
const BLOCK_MS = 2000;
/** Nothing reads BullMQ's event stream, and it cannot be turned off. */
const QUEUE_EVENTS_KEPT = 100;

/** How Redis says that it cannot serve just now. Any other error reply is about the command or its data. */
const PASSING_REPLY =
  /^(READONLY|LOADING|BUSY|MASTERDOWN|MISCONF|NOREPLICAS|OOM|CLUSTERDOWN|MOVED|ASK|TRYAGAIN|NOAUTH|WRONGPASS|ERR max number of clients)\b/;
/** ioredis gives its own errors for a lost or silent connection no code, so their messages are all there is to go by. */
const LOST_CONNECTION =
  /^(Connection is closed|Stream isn't writeable|Socket timeout|Command (timed out|aborted)|Reached the max retries)/;

/** How a server says that it is no longer the primary, or is cut off from its cluster. */
const WRONG_SERVER = /\bREADONLY\b|^(MOVED|CLUSTERDOWN)\b/;
/** Nothing is ever stored under it. */
const PROBE_KEY = "{firmquote-probe}";

/** What every connection does to follow a failover. */
const RECONNECTING = {
  connectTimeout: WAITS.redisMs,
  retryStrategy: () => RECONNECT_MS,
  sentinelCommandTimeout: WAITS.redisMs,
  sentinelRetryStrategy: () => RECONNECT_MS,
  sentinelReconnectStrategy: () => WAITS.redisMs,
  // A primary that the Sentinels have replaced may be silent, and never answer our goodbye.
  disconnectTimeout: RECONNECT_MS,
} satisfies RedisOptions;

/** Options for a connection that leaves the wrong server. They also say what becomes of the command that found it out. */
function followingFailovers(redisUrl: string, command: "fail" | "resend") {
  const address = parseRedisUrl(redisUrl);
  const { Connector, hear } = redirects();
  function reconnectOnError(error: Error) {
    hear(error);
    return WRONG_SERVER.test(error.message) && (command === "fail" ? 1 : 2);
  }
  // Sentinels have a connector of their own.
  return { ...address, ...RECONNECTING, reconnectOnError, ...(address.url && { Connector }) } satisfies RedisOptions;
}

/** A deployment's part of a Redis: `prefix` starts each of its keys and channels. */
export interface Keyspace {
  redis: Redis;
  prefix: string;
}

/** A client that fails fast, never resends a command and keeps reconnecting. Call `connect()` to start it. */
export function createRedis(redisUrl: string, options: RedisOptions = {}): Redis {
  const { url, ...following } = followingFailovers(redisUrl, "fail");
  const all = {
    ...following,
    lazyConnect: true,
    enableOfflineQueue: false,
    maxRetriesPerRequest: 0,
    autoResendUnfulfilledCommands: false,
    commandTimeout: WAITS.redisMs,
    socketTimeout: WAITS.redisMs,
    maintNotifications: "disabled",
    ...options,
  } satisfies RedisOptions;
  const redis = url ? new Redis(url, all) : new Redis(all);
  // Commands report an outage to their callers.
  return redis.on("error", () => {});
}

/** Connects, and goes on to the primary if the address leads to a cluster's replica. */
export async function connectToPrimary(redis: Redis): Promise<void> {
  // `once` rejects with the cause. connect() only says that the connection closed, and asks Sentinels for ever.
  await Promise.all([once(redis, "ready"), redis.connect()]);
  try {
    await redis.exists(PROBE_KEY);
  } catch (error) {
    if (isMoved(error)) await once(redis, "ready");
    // Any other refusal, such as a Sentinel's, is for the caller's own checks to explain.
    else if (isOutage(error)) throw error;
  }
}

/** Fails unless Redis takes writes, and writes nothing. A replica would answer a PING. */
export const probeRedis = (redis: Redis) => redis.del(PROBE_KEY);

/** The commands that are sent in the rest of this tick go out in one write, and so share one fsync. */
export function gatherWrites({ stream, status }: Redis): void {
  if (status !== "ready" || stream.writableCorked > 0) return;
  stream.cork();
  process.nextTick(() => stream.uncork());
}

/** Throws an `Outage` for a fault of the server or the connection, and anything else, such as a Lua error, as it is. */
export function redisOutage(error: unknown): never {
  throw isOutage(error) ? new Outage("Redis", error) : error;
}

function isOutage(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  if (isNetworkError(error) || PASSING_REPLY.test(error.message) || LOST_CONNECTION.test(error.message)) return true;
  // A transaction that Redis refused carries the errors of its commands.
  return "previousErrors" in error && Array.isArray(error.previousErrors) && error.previousErrors.some(isOutage);
}

/** A queue on a fail-fast client. BullMQ's own defaults would hang in an outage. */
export function openQueue<Data>(name: string, { redis, prefix }: Keyspace, defaultJobOptions: JobsOptions) {
  const queue = new Queue<Data>(name, {
    connection: redis,
    prefix,
    skipWaitingForReady: true,
    skipVersionCheck: true,
    streams: { events: { maxLen: QUEUE_EVENTS_KEPT } },
    defaultJobOptions,
  });
  // BullMQ writes this once, and Redis may come back empty.
  redis.on("ready", () => redis.hset(queue.toKey("meta"), "opts.maxLenEvents", QUEUE_EVENTS_KEPT).catch(() => {}));
  return queue.on("error", () => {});
}

/** Options for a BullMQ worker that takes over a dead one's jobs, and comes back from an outage, within seconds. */
export function workerOptions(url: string, prefix: string): WorkerOptions {
  return {
    // Commands have no time-out here: they wait for the next connection, and are sent again on it.
    connection: {
      ...followingFailovers(url, "resend"),
      socketTimeout: 2 * BLOCK_MS,
      maxRetriesPerRequest: null,
    },
    prefix,
    drainDelay: BLOCK_MS / 1000,
    lockDuration: 3000,
    stalledInterval: 1000,
    // A stall is never the job's fault, and running it again is safe.
    maxStalledCount: 1000,
    runRetryDelay: 500,
  };
}

/** Logs when a client loses Redis and when it has it again. */
export function logOutages(redis: Redis, log: Log): void {
  let lost = false;
  redis.on("reconnecting", () => {
    if (!lost) log.error("lost the connection to Redis");
    lost = true;
  });
  redis.on("ready", () => {
    if (lost) log.info("connected to Redis again");
    lost = false;
  });
}

/** Reads one field of the answer to INFO. */
export const infoField = (info: string, name: string) => new RegExp(`^${name}:(.*?)\\r?$`, "m").exec(info)?.[1];

/** By Redis's clock, so that no host's own matters. */
export async function redisTime({ redis }: Pick<Keyspace, "redis">): Promise<number> {
  const [seconds, micros] = await redis.time().catch(redisOutage);
  return Number(seconds) * 1000 + Number(micros) / 1000;
}

/** A hash's fields and values, about a thousand at a time. A field may come twice. */
export async function* scanHash(redis: Redis, key: string): AsyncGenerator<[field: string, value: string][]> {
  for await (const flat of redis.hscanStream(key, { count: 1000 }) as AsyncIterable<string[]>) {
    yield flat.flatMap((field, i): [string, string][] => (i % 2 === 0 ? [[field, flat[i + 1] ?? ""]] : []));
  }
}
