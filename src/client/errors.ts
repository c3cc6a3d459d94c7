import type { Problem, ProblemCode } from "./types.ts";

/** The server said no, and this call changed nothing. */
export class RefusedError extends Error {
  override readonly name = "RefusedError";
  readonly code: ProblemCode;

  constructor(readonly problem: Problem) {
    super(problem.detail);
    this.code = problem.code;
  }
}

/** The call may have taken effect, or may yet. Its intent stays in the store. */
export class OutcomeUnknownError extends Error {
  override readonly name = "OutcomeUnknownError";
  readonly code = "outcome_unknown";

  constructor(override readonly cause: unknown) {
    super(`The outcome is not known: the request may have taken effect, or may yet. ${messageOf(cause)}`);
  }
}

/** The waiting ended with no answer. `cause` is the signal's reason. */
export class NoAnswerError extends Error {
  override readonly name = "NoAnswerError";
  readonly code = "no_answer";

  constructor(
    override readonly cause: unknown,
    lastAttempt: string | undefined,
  ) {
    super(`The waiting ended with no answer${lastAttempt ? ` (last attempt: ${lastAttempt})` : ""}.`);
  }
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error ?? ""));
