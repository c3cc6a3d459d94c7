import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "./errors.ts";
import { noteUnlessOutage } from "./internal-errors.ts";
import type { Log } from "./log.ts";

/** Something that runs until it is closed. Closing waits for the work in hand. */
export interface Running {
  close(): Promise<void>;
}

/**
 * Runs a task over and over, resting between runs unless it returns `true` to say that there is more to do.
 * A failure is logged once, however long it lasts, and the task goes on. Any but an `Outage` raises an alarm.
 */
export function every(restMs: number, name: string, log: Log, task: () => Promise<unknown>): Running {
  const closing = new AbortController();
  async function loop() {
    let failure: string | null = null;
    while (!closing.signal.aborted) {
      try {
        const more = await task();
        if (failure !== null) log.info(`${name} works again`);
        failure = null;
        if (more === true) continue;
      } catch (err) {
        if (failure !== messageOf(err) && !closing.signal.aborted) log.error({ err }, `${name} failed`);
        if (!closing.signal.aborted) noteUnlessOutage(`${name} failed`, err);
        failure = messageOf(err);
      }
      await sleep(restMs, undefined, { signal: closing.signal }).catch(() => {});
    }
  }
  const finished = loop();
  return {
    close() {
      closing.abort();
      return finished;
    },
  };
}

export async function closeAll(parts: Running[]): Promise<void> {
  await Promise.all(parts.map((part) => part.close()));
}
