import { messageOf } from "./errors.ts";
import { noteUnlessOutage } from "./internal-errors.ts";
import type { Log } from "./log.ts";

/** Something that runs until it is closed. Closing waits for the work in hand. */
export interface Running {
  close(): Promise<void>;
}

export interface Loop extends Running {
  /** Ends the rest, or skips the next one if the task is running. The rest after a failure is always taken in full. */
  wake(): void;
}

/**
 * Runs a task over and over, resting between runs unless it returns `true` to say that there is more to do.
 * A failure is logged once, however long it lasts, and the task goes on. Any but an `Outage` raises an alarm.
 */
export function every(restMs: number, name: string, log: Log, task: () => Promise<unknown>): Loop {
  let [closing, woken] = [false, false];
  let failure: string | null = null;
  let endRest = () => {};

  async function loop() {
    while (!closing) {
      woken = false;
      try {
        const more = await task();
        if (failure !== null) log.info(`${name} works again`);
        failure = null;
        if (more === true || woken) continue;
      } catch (err) {
        if (failure !== messageOf(err) && !closing) log.error({ err }, `${name} failed`);
        if (!closing) noteUnlessOutage(`${name} failed`, err);
        failure = messageOf(err);
      }
      if (!closing) await rest();
    }
  }

  function rest() {
    return new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, restMs);
      endRest = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  const finished = loop();
  return {
    wake() {
      woken = true;
      if (failure === null) endRest();
    },
    close() {
      closing = true;
      endRest();
      return finished;
    },
  };
}

export async function closeAll(parts: Running[]): Promise<void> {
  await Promise.all(parts.map((part) => part.close()));
}
