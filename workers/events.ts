import type { Advance } from "../src/books/events/channel.ts";
import { feedSubscription } from "../src/books/events/channel.ts";
import { startSequencer } from "../src/books/events/sequencer.ts";
import { closeAll, type Running } from "../src/platform/every.ts";
import type { Log } from "../src/platform/log.ts";
import type { Postgres } from "../src/platform/postgres/pool.ts";
import type { Keyspace } from "../src/platform/redis.ts";

/** The least time between two moves into the feed. A worker's events can wait: callers get their outcomes directly. */
const GAP_MS = 100;

interface Needs {
  postgres: Postgres;
  redisUrl: string;
  keyspace: Keyspace;
  restMs: number;
  log: Log;
  /** Called when the feed has grown, whichever process added to it. */
  onAdvances(advances: Advance[]): void;
}

/** Moves committed events into the feed, and listens for those that other processes move there. */
export function workEvents({ postgres, redisUrl, keyspace, restMs, log, onAdvances }: Needs): Running {
  const subscription = feedSubscription(redisUrl, keyspace.prefix, onAdvances);
  // The subscription logs a failure itself, and retries.
  const started = subscription.start("events", log).catch(() => {});
  const sequencer = startSequencer({ postgres, keyspace, restMs, gapMs: GAP_MS, log, onAdvances });
  return { close: () => started.then(() => closeAll([sequencer, subscription])) };
}
