import Big from "big.js";
import { isOnStep } from "../../books/limits/bounds.ts";
import type { Obstacle } from "../../books/limits/check.ts";
import type { QuoteToDecide } from "../../books/quotes/store.ts";
import type { Closure } from "../../books/quotes/withdrawn.ts";
import type { Attempt, Stated } from "../inbox/record.ts";
import type { Reason } from "./outcome.ts";

// Step 5 of an accept: the rule.

export interface Situation {
  /** The outcome that is already stored for this quote, if any. */
  stored: string | undefined;
  quote: Pick<
    QuoteToDecide,
    "status" | "groupTaken" | "expiresAt" | "finalAt" | "minQuantity" | "quantityStep" | keyof Stated
  >;
  /** The first attempt that counts. */
  attempt: Pick<Attempt, "stamp" | "receivedAt" | keyof Stated>;
  /** The first withdrawal of the quote, if one has arrived and has not ended it yet. */
  withdrawal: Pick<Closure, "stamp"> | null;
  /** Read once every lock is held. */
  now: number;
  /** What the pre-trade check found, after all the accepts that were decided before this one. */
  obstacle: Exclude<Obstacle, "halted"> | null;
  isPastFillLimit: boolean;
}

export type Decision = { kind: "repeat"; outcome: string } | { kind: "reject"; reason: Reason } | { kind: "accept" };

const reject = (reason: Reason): Decision => ({ kind: "reject", reason });

/** The rule of the whole product. */
export function decide({ stored, quote, attempt, withdrawal, now, obstacle, isPastFillLimit }: Situation): Decision {
  const { stamp, receivedAt } = attempt;
  // Before any look at the present, so that nothing that has happened since can change the answer.
  if (stored !== undefined) return { kind: "repeat", outcome: stored };

  switch (quote.status) {
    case "open":
      break;
    case "cancelled":
      return reject(quote.groupTaken ? "group_taken" : "cancelled");
    case "replaced":
    case "declined":
      return reject(quote.status);
    case "expired":
      return reject(receivedAt >= quote.expiresAt ? "expired" : "timed_out");
    case "accepted":
    case "rejected":
      throw new Error(`The quote is ${quote.status}, but has no outcome. Run \`firmquote verify\`.`);
    default:
      throw new Error(`The quote is ${quote.status satisfies never}, which this version does not know.`);
  }

  // Between an accept and a withdrawal, the one that arrived first wins.
  if (withdrawal && withdrawal.stamp <= stamp) return reject("cancelled");

  // Time in our queue does not count against the counterparty, up to a point: an outage must not book a stale price.
  if (receivedAt >= quote.expiresAt) return reject("expired");
  if (now >= quote.finalAt) return reject("timed_out");

  if (!allows(quote, attempt)) return reject("terms_mismatch");
  if (isPastFillLimit && obstacle !== "counterparty_suspended") return reject("fill_limit");
  return obstacle ? reject(obstacle) : { kind: "accept" };
}

function allows(quote: Situation["quote"], { quantity, price, side }: Stated): boolean {
  if (side && side !== quote.side) return false;
  if (price && !Big(price).eq(quote.price)) return false;
  const least = quote.minQuantity ?? quote.quantity;
  // A quantity that went missing may have been a part, so it must not take all.
  if (quantity === null) return Big(least).eq(quote.quantity);
  if (!quantity) return true;
  return Big(quantity).gte(least) && Big(quantity).lte(quote.quantity) && isOnStep(quantity, quote.quantityStep);
}
