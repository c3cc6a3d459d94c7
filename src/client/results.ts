import type { OutcomeUnknownError, RefusedError } from "./errors.ts";
import type { Change, Intent } from "./store.ts";
import type { Accept, Order, Outcome } from "./types.ts";

// Each item of a batch has its own result, so that a failed item spoils no other.

export type Unanswered<Request> =
  | { status: "refused"; request: Request; error: RefusedError }
  | { status: "unknown"; request: Request; error: OutcomeUnknownError };

export type AcceptResult = Outcome | Unanswered<Accept>;

export type ChangeResult<Answer = unknown> = { status: "done"; request: Change; answer: Answer } | Unanswered<Change>;

export interface Resumed {
  accepts: AcceptResult[];
  orders: ChangeResult<Order>[];
  /** All other changes. */
  changes: ChangeResult[];
  /** Saved under another API key, superseded or old. They were not sent, and stay in the store. */
  skipped: Intent[];
}
