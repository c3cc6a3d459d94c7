import { NoAnswerError } from "./errors.ts";
import { onAbort, onWake } from "./listen.ts";

// The one retry policy, of the library and of the accept page.

const FIRST_TIMEOUT_MS = 5000;
/** Each time-out doubles the next up to this, so that a request gets through a slow line in the end. */
const MAX_TIMEOUT_MS = 60_000;
const FIRST_PAUSE_MS = 200;
/** So that the end of an outage is noticed soon. */
const MAX_PAUSE_MS = 3000;

/** What an attempt gives when it has no final answer. */
export class Again {
  constructor(
    readonly reason: string,
    /** `pending`: the server has it, and has done the waiting itself. */
    readonly kind: "failed" | "timed_out" | "pending" = "failed",
    readonly retryAfterMs = 0,
    readonly requestId?: string,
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

export interface RetryOptions {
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
  retrying: RetryOptions,
): Promise<Answer> {
  const { signal } = retrying;
  let timeoutMs = FIRST_TIMEOUT_MS;
  let ceilingMs = FIRST_PAUSE_MS;
  let reason: string | undefined;
  let requestId: string | undefined;

  for (let attempts = 1; !signal?.aborted; attempts++) {
    const result = await attempt({ timeoutMs, signal });
    if (!(result instanceof Again)) return result;
    requestId = result.requestId ?? requestId;
    if (signal?.aborted) break;

    const pending = result.kind === "pending";
    if (result.kind === "timed_out") timeoutMs = Math.min(2 * timeoutMs, MAX_TIMEOUT_MS);
    // Waiting for the server, or for a time-out, has spaced the attempts already.
    if (result.kind !== "failed") ceilingMs = FIRST_PAUSE_MS;
    const pauseMs = result.retryAfterMs + Math.random() * ceilingMs;
    ceilingMs = Math.min(2 * ceilingMs, MAX_PAUSE_MS);
    reason = result.reason;
    retrying.onRetry?.({ attempts, reason, pending, pauseMs });
    await pause(pauseMs, signal);
  }
  throw new NoAnswerError(signal?.reason, reason, requestId);
}

/** In a browser it also ends when the network comes back, or the page is shown again. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(end, signal?.aborted ? 0 : ms);
    const stops = [onAbort(signal, end), onWake(end)];
    function end() {
      clearTimeout(timer);
      for (const stop of stops) stop();
      resolve();
    }
  });
}
