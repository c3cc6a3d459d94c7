import { type Connection, requestIdOf } from "./connection.ts";
import { IncompleteExportError, RefusedError } from "./errors.ts";
import { onAbort } from "./listen.ts";
import { persist, type RetryOptions } from "./retry.ts";

/** Well over the longest that the server takes to read the next rows. */
const SILENCE_MS = 30_000;
const LINE_FEED = 10;

/**
 * Gives an export in pieces. Retries until data comes, for `startMs` if there is no signal. After that it cannot:
 * a second export would be of another moment.
 */
export async function* download(
  connection: Connection,
  path: string,
  retrying: RetryOptions,
  startMs: number,
): AsyncGenerator<Uint8Array, void> {
  // The oldest browsers have no AbortSignal.timeout.
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(new DOMException("The export did not begin.", "TimeoutError")), startMs);
  const body = await persist((allowance) => connection.openCsv(path, allowance), {
    ...retrying,
    signal: retrying.signal ?? limit.signal,
  }).finally(() => clearTimeout(timer));
  if (body instanceof RefusedError) throw body;

  const brokenOff = (cause: unknown) => new IncompleteExportError(cause, requestIdOf(body));
  const reader = body.getReader();
  let stopped: unknown;
  const stop = (why: unknown) => {
    stopped ??= why;
    reader.cancel().catch(() => {});
  };
  // In the oldest browsers a signal has no reason.
  const stopListening = onAbort(retrying.signal, () => stop(retrying.signal?.reason || "It was aborted."));
  try {
    for (let lastByte: number | undefined; ; ) {
      const silence = setTimeout(() => stop(`Nothing came for ${SILENCE_MS / 1000} s.`), SILENCE_MS);
      const { done, value } = await reader
        .read()
        .catch((error) => Promise.reject(brokenOff(error)))
        .finally(() => clearTimeout(silence));
      if (stopped) throw brokenOff(stopped);
      // The server ends the last line only when all is sent, which shows a break that a proxy has hidden.
      if (done && lastByte !== LINE_FEED) throw brokenOff("Its last line has no end.");
      if (done) return;
      lastByte = value[value.length - 1] ?? lastByte;
      yield value;
    }
  } finally {
    stopListening();
    reader.cancel().catch(() => {});
  }
}
