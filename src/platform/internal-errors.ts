import { messageOf, Outage } from "./errors.ts";
import type { Log } from "./log.ts";

// An internal error is any failure that is not an outage: a bug, or data that cannot be read. Each process keeps its
// latest one here until it has passed it on, and that raises the `internal_errors` alarm.

export interface InternalError {
  /** What failed and why, with no token or key in it. */
  summary: string;
  /** In milliseconds since the epoch. */
  at: number;
}

const MAX_SUMMARY = 300;
const SECRET = /fq[ktl]_[\w-]+/g;

let latest: InternalError | undefined;

/** Logs a failure with its cause and raises the alarm, unless it is an outage: those have alarms of their own. */
export function reportUnlessOutage(log: Log, what: string, err: unknown, fields: object = {}): void {
  if (err instanceof Outage) return;
  log.error({ err, ...fields }, what);
  noteUnlessOutage(what, err);
}

/** Raises the alarm without a log line, for a caller that writes its own. */
export function noteUnlessOutage(what: string, err: unknown): void {
  if (err instanceof Outage) return;
  latest = { summary: `${what}: ${messageOf(err)}`.replace(SECRET, "…").slice(0, MAX_SUMMARY), at: Date.now() };
}

/** The latest internal error of this process, unless it has been passed on. */
export const unsharedError = () => latest;

export function markShared(error: InternalError): void {
  if (latest === error) latest = undefined;
}
