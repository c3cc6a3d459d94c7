import { NoAnswerError } from "./errors.ts";

// The one retry policy, of the library and of the accept page.

/** Short, because a lost request must be sent again while its quote still lives. */
const FIRST_TIMEOUT_MS = 5000;
/** Each time-out doubles the next up to this, so that a large body gets through a slow line in the end. */
const MAX_TIMEOUT_MS = 60_000;
const FIRST_PAUSE_MS = 200;
/** So that the end of an outage is noticed soon. */
const MAX_PAUSE_MS = 5000;
/** A proxy's Retry-After can name next week. */
const MAX_RETRY_AFTER_MS = 300_000;

/** What an attempt gives when it has no final answer. */
export class Again {
  constructor(
    readonly reason: string,
    /** `pending`: the server has it, and has done the waiting itself. */
    readonly kind: "failed" | "timed_out" | "pending" = "failed",
    readonly retryAfterMs = 0,
  ) {}
}

export interface Retry {
  /** How many attempts have been made. */
  attempts: number;
  reason: string;
  /** Whether the server has recorded the accept, and is yet to decide it. */
  pending: boolean;
  pauseMs: number;
}

export interface Patience {
  signal?: AbortSignal | undefined;
  onRetry?: ((retry: Retry) => void) | undefined;
}

/** What one attempt may take. */
export interface Allowance {
  timeoutMs: number;
  signal: AbortSignal | undefined;
}

/** Makes attempts until one has a final answer. Only the signal ends it sooner, with a `NoAnswerError`. */
export async function persist<Answer>(
  attempt: (allowance: Allowance) => Promise<Answer | Again>,
  patience: Patience,
): Promise<Answer> {
  // A signal of our own, since Node warns of a leak when many calls listen to one.
  const signal = patience.signal && AbortSignal.any([patience.signal]);
  let timeoutMs = FIRST_TIMEOUT_MS;
  let ceilingMs = FIRST_PAUSE_MS;
  let reason: string | undefined;

  for (let attempts = 1; !signal?.aborted; attempts++) {
    const result = await attempt({ timeoutMs, signal });
    if (!(result instanceof Again)) return result;
    if (signal?.aborted) break;

    const pending = result.kind === "pending";
    if (result.kind === "timed_out") timeoutMs = Math.min(2 * timeoutMs, MAX_TIMEOUT_MS);
    if (pending) ceilingMs = FIRST_PAUSE_MS;
    const pauseMs = Math.min(result.retryAfterMs, MAX_RETRY_AFTER_MS) + Math.random() * ceilingMs;
    ceilingMs = Math.min(2 * ceilingMs, MAX_PAUSE_MS);
    reason = result.reason;
    patience.onRetry?.({ attempts, reason, pending, pauseMs });
    await pause(pauseMs, signal);
  }
  throw new NoAnswerError(signal?.reason, reason);
}

/** In a browser it also ends when the network comes back. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(end, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", end);
    globalThis.addEventListener?.("online", end);
    function end() {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      globalThis.removeEventListener?.("online", end);
      resolve();
    }
  });
}
