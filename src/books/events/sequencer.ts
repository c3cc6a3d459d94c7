import { setTimeout as sleep } from "node:timers/promises";
import { every, type Running } from "../../platform/every.ts";
import type { Log } from "../../platform/log.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import type { Keyspace } from "../../platform/redis.ts";
import { onEventsCommitted } from "./append.ts";
import { type Advance, publishAdvances } from "./channel.ts";
import { sequenceEvents } from "./sequence.ts";

/** After a quiet spell, this many runs need no gap. */
const BURST = 4;

interface Needs {
  postgres: Postgres;
  keyspace: Keyspace;
  /** Unwoken, it runs this often, for the events of a command or of a process that died just after its commit. */
  restMs: number;
  /** Each run is a durable commit. Under load they are this far apart, and each takes all that has gathered. */
  gapMs: number;
  log: Log;
  /** Hears what is published, without the trip through Redis. */
  onAdvances(advances: Advance[]): void;
}

/** Moves events into the feed as soon as this process has committed some, and tells the other processes. */
export function startSequencer({ postgres, keyspace, restMs, gapMs, log, onAdvances }: Needs): Running {
  let nextRunAt = Number.NEGATIVE_INFINITY;

  const loop = every(restMs, "sequencing events", log, async () => {
    const { advances, more } = await sequenceEvents(postgres);
    if (advances.length > 0) {
      onAdvances(advances);
      publishAdvances(keyspace, advances);
    }
    if (more) return true;
    const now = performance.now();
    nextRunAt = Math.max(nextRunAt, now - BURST * gapMs) + gapMs;
    if (nextRunAt > now) await sleep(nextRunAt - now);
    return false;
  });
  const stopListening = onEventsCommitted(loop.wake);

  return {
    close() {
      stopListening();
      return loop.close();
    },
  };
}
