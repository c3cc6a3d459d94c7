import type { Breach } from "../limits/check.ts";
import type { Offer } from "../quotes/store.ts";
import type { Reason } from "./outcome.ts";

export interface Situation {
  /** The outcome that is already stored for this quote, if any. */
  stored: string | undefined;
  quote: Pick<Offer, "status" | "expiresAt" | "finalAt">;
  /** When the first attempt was recorded. */
  receivedAt: number;
  /** Read once every lock is held. */
  now: number;
  suspended: boolean;
  /** The limit that the trade would pass, after all that were decided before it. */
  breach: Breach | null;
}

export type Decision = { kind: "repeat"; outcome: string } | { kind: "reject"; reason: Reason } | { kind: "accept" };

const reject = (reason: Reason): Decision => ({ kind: "reject", reason });

/** The rule of the whole product. */
export function decide({ stored, quote, receivedAt, now, suspended, breach }: Situation): Decision {
  // Before any look at the present, so that nothing that has happened since can change the answer.
  if (stored !== undefined) return { kind: "repeat", outcome: stored };

  if (quote.status === "cancelled" || quote.status === "replaced") return reject(quote.status);

  // Time in our queue does not count against the counterparty, up to a point: an outage must not book a stale price.
  if (receivedAt >= quote.expiresAt) return reject("expired");
  if (quote.status === "expired" || now >= quote.finalAt) return reject("timed_out");

  if (suspended) return reject("counterparty_suspended");
  if (breach) return reject(breach);
  return { kind: "accept" };
}
