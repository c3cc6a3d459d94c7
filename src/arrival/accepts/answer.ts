import type { RecordStatus } from "../inbox/inbox.ts";
import type { Saved } from "../inbox/saver.ts";
import type { Result } from "./outcome.ts";

export type Answer =
  | { kind: "decided"; outcome: string }
  | { kind: "pending"; quoteId: string }
  | { kind: "not_found" | "backlog_full" | "unavailable" };

/** All that an edge has learnt of an accept by the time that it must answer. */
export interface Findings {
  /** From the result channel, or from Postgres. */
  result: Result | undefined;
  /** Whether it is stored so safely that it will be decided, whatever becomes of Redis. */
  saved: Saved | undefined;
  /** What Redis said. */
  status: RecordStatus;
  /** Whether Postgres was read for an outcome, and answered. */
  postgresAnswered: boolean;
}

export const NOT_FOUND: Answer = { kind: "not_found" };

/** The surest knowledge comes first: an outcome, then a promise that there will be one, then why there is neither. */
export function answerFor(quoteId: string, { result, saved, status, postgresAnswered }: Findings): Answer {
  if (result) return result.body === null ? NOT_FOUND : { kind: "decided", outcome: result.body };
  if (saved) return saved === "no_quote" ? NOT_FOUND : { kind: "pending", quoteId };
  if (status === "backlog_full") return { kind: status };
  // We say that nothing was received only after checking both stores.
  return status === "absent" && postgresAnswered ? NOT_FOUND : { kind: "unavailable" };
}
