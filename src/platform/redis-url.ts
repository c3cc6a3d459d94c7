import { isIP } from "node:net";
import type { RedisOptions } from "ioredis";

const SENTINEL_URL =
  /^redis(?<tls>s?)\+sentinel:\/\/(?:(?<login>[^/?#]*)@)?(?<hosts>[^/?#@]+)\/(?<name>[^/?#]+)\/?(?:\?(?<query>[^#]*))?$/;
const SENTINEL_PORT = 26_379;

/** What ioredis needs to find a Redis: its URL, or else the Sentinels to ask. */
export type RedisAddress = RedisOptions & { url?: string };

/** Reads `redis[s]://…` or `redis[s]+sentinel://[user:password@]host:port,host:port/NAME`. Throws if it is neither. */
export function parseRedisUrl(url: string): RedisAddress {
  // A bare % in a password would make ioredis throw later.
  decodeURIComponent(url);
  const parts = SENTINEL_URL.exec(url)?.groups;
  if (parts) return sentinelAddress(parts);
  const { protocol, hostname } = new URL(url);
  if (protocol !== "redis:" && protocol !== "rediss:") throw new TypeError("This is no URL of a Redis.");
  const host = withoutBrackets(hostname);
  // ioredis sends no SNI unless it is told to, and an IP address may not be sent as one.
  return protocol === "rediss:" ? { url, tls: isIP(host) ? {} : { servername: host } } : { url };
}

export function isRedisUrl(url: string): boolean {
  try {
    return Boolean(parseRedisUrl(url));
  } catch {
    return false;
  }
}

function sentinelAddress({ tls, login = "", hosts = "", name = "", query }: Record<string, string | undefined>) {
  const [username = "", ...password] = login.split(":");
  // In a password, a + is a +.
  const params = new URLSearchParams(query?.replaceAll("+", "%2B"));
  const { sentinelUsername, sentinelPassword, ...unknown } = Object.fromEntries(params);
  if (Object.keys(unknown).length > 0) throw new TypeError("A Sentinel's URL has an unknown parameter.");
  return {
    sentinels: hosts.split(",").map((address) => {
      const { hostname, port } = new URL(`redis://${address}`);
      if (!hostname) throw new TypeError("A Sentinel has no host.");
      return { host: withoutBrackets(hostname), port: Number(port || SENTINEL_PORT) };
    }),
    name: decodeURIComponent(name),
    username: decodeURIComponent(username) || undefined,
    password: decodeURIComponent(password.join(":")) || undefined,
    sentinelUsername,
    sentinelPassword,
    // Without this, a client goes on writing to a primary that the Sentinels have replaced, and those writes are lost.
    failoverDetector: true,
    ...(tls && { enableTLSForSentinelMode: true, tls: {}, sentinelTLS: {} }),
  } satisfies RedisAddress;
}

const withoutBrackets = (hostname: string) => hostname.replace(/^\[(.*)\]$/, "$1");
