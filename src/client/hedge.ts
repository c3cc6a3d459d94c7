import { onAbort, onWake } from "./listen.ts";
import { Again, type Allowance } from "./retry.ts";

export interface Hedging extends Allowance {
  /** How long nothing may be heard before another copy is sent. With null, silence sends none. */
  silenceMs: number | null;
}

/** Sends one copy of a request, and calls `onProgress` whenever a part of its answer arrives. It must not throw. */
export type SendCopy<Result> = (signal: AbortSignal, onProgress: () => void) => Promise<Result>;

/**
 * Makes one attempt as a hedged request. Silence may mean a lost request, which should be sent again at once, or a slow
 * line, which should be left alone. So the first copy gets the whole time-out, and further copies are sent beside it.
 * The first result of any copy ends the attempt.
 *
 * Each further copy replaces the one before. An attempt thus holds two connections at most, of the six that a browser
 * allows for a host, and a dead one is closed and not used again.
 */
export function hedge<Result>(send: SendCopy<Result>, hedging: Hedging): Promise<Result | Again> {
  const { timeoutMs, silenceMs, signal } = hedging;
  return new Promise((resolve) => {
    const first = new AbortController();
    let latest: AbortController | undefined;
    let silence: ReturnType<typeof setTimeout> | undefined;
    const timeout = setTimeout(giveUp, timeoutMs);
    const stops = [onAbort(signal, giveUp), onWake(sendAnother)];
    if (signal?.aborted) giveUp();
    else start(first.signal);

    function start(copy: AbortSignal) {
      const restartSilence = () => {
        if (copy.aborted || silenceMs === null) return;
        clearTimeout(silence);
        silence = setTimeout(sendAnother, silenceMs);
      };
      restartSilence();
      send(copy, restartSilence).then((result) => copy.aborted || end(result));
    }

    function sendAnother() {
      latest?.abort();
      latest = new AbortController();
      start(latest.signal);
    }

    function giveUp() {
      end(new Again("no answer in time", "timed_out"));
    }

    function end(result: Result | Again) {
      clearTimeout(timeout);
      clearTimeout(silence);
      for (const stop of stops) stop();
      first.abort();
      latest?.abort();
      resolve(result);
    }
  });
}
