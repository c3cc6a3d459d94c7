const MINUTE = 60;
const HOUR = 60 * MINUTE;

/** For one webhook, over all workers. A slow receiver can tie up no more attempts than this. */
export const MAX_IN_FLIGHT = 32;
/** A delivery is given up after failing for this long, and a webhook with no success for this long is disabled. */
export const GIVE_UP_SECONDS = 72 * HOUR;
/** After this many failures in a row a receiver is taken to be down, and gets a rest after each further one. */
export const DOWN_AFTER_FAILURES = MAX_IN_FLIGHT;
export const DOWN_REST_SECONDS = 5;

const BACKOFF_SECONDS = [5, 30, 2 * MINUTE, 10 * MINUTE, 30 * MINUTE];
const LONGEST_BACKOFF_SECONDS = HOUR;
/** A mistaken header must not silence a webhook for good. */
const LONGEST_RETRY_AFTER_SECONDS = 24 * HOUR;

/** The wait after this many attempts. Up to a fifth is added, so that what failed together does not return together. */
export const backoffSeconds = (attempts: number, random: number) =>
  (BACKOFF_SECONDS[attempts - 1] ?? LONGEST_BACKOFF_SECONDS) * (1 + random / 5);

/** Reads Retry-After, which is seconds or a date. It gives 0 for anything else. */
export function retryAfterSeconds(header: string, nowMs: number): number {
  const seconds = /^\d+(\.\d+)?$/.test(header) ? Number(header) : (Date.parse(header) - nowMs) / 1000;
  return seconds > 0 ? Math.min(seconds, LONGEST_RETRY_AFTER_SECONDS) : 0;
}
