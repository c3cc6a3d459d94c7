import type { Redis } from "ioredis";
import { every, type Running } from "./every.ts";
import type { Log } from "./log.ts";
import { createRedis, redisOutage } from "./redis.ts";

/** A subscriber only listens, so it would never notice by itself that its connection has died. */
const PING_MS = 1000;

/** Listens to one Redis channel, on a connection of its own. What is published while that is down is lost. */
export class Subscription implements Running {
  readonly #subscriber: Redis;
  #pings: Running | undefined;

  constructor(
    redisUrl: string,
    private readonly channel: string,
    onMessage: (message: string) => void,
  ) {
    this.#subscriber = createRedis(redisUrl, { autoResubscribe: false });
    this.#subscriber.on("message", (_, message: string) => onMessage(message));
  }

  /** Throws an `Outage` if Redis cannot be reached now. Either way, the subscription retries until it is closed. */
  async start(name: string, log: Log): Promise<void> {
    const subscribe = () => this.#subscriber.subscribe(this.channel).catch(redisOutage);
    try {
      await this.#subscriber.connect().catch(redisOutage);
      await subscribe();
    } finally {
      // Subscribing again serves as the ping, and also mends a subscription that a reconnect has lost.
      this.#pings = every(PING_MS, `listening for ${name}`, log, subscribe);
      this.#subscriber.on("ready", () => subscribe().catch(() => {}));
    }
  }

  async close(): Promise<void> {
    const stopped = this.#pings?.close();
    this.#subscriber.disconnect();
    await stopped;
  }
}
