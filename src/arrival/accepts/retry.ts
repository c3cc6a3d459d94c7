import { WAITS } from "../../platform/bounds.ts";

/** Why an accept cannot be decided yet. */
export type Obstruction =
  /** A withdrawal, or an accept in its group, arrived first and is being finished. */
  | "earlier_arrival"
  | "lock"
  /** Its record cannot be read, or its transaction fails. */
  | "failure";

const DELAYS: Record<Obstruction, { shareOfAge: number; leastMs: number; mostMs: number }> = {
  earlier_arrival: { shareOfAge: 0.1, leastMs: 5, mostMs: 1000 },
  lock: { shareOfAge: 0.1, leastMs: 20, mostMs: 1000 },
  failure: { shareOfAge: 0.5, leastMs: 1000, mostMs: WAITS.maxRetryMs },
};

/** The backoff grows with the time that the accept has waited, so a short wait stays short and a long one is cheap. */
export function retryDelayMs(obstruction: Obstruction, ageMs: number): number {
  const { shareOfAge, leastMs, mostMs } = DELAYS[obstruction];
  return Math.min(Math.max(shareOfAge * ageMs, leastMs), mostMs);
}
