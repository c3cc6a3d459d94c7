import type { Problem, ProblemCode } from "./types.ts";

/** The server said no, and this call changed nothing. With the code `pruned`, an earlier copy was carried out long ago. */
export class RefusedError extends Error {
  override readonly name = "RefusedError";
  readonly code: ProblemCode;

  constructor(
    readonly problem: Problem,
    /** The `X-Request-Id` of the answer. */
    readonly requestId?: string,
  ) {
    super(problem.detail);
    this.code = problem.code;
  }
}

/** The call may have taken effect, or may yet. Its intent stays in the store. */
export class OutcomeUnknownError extends Error {
  override readonly name = "OutcomeUnknownError";
  readonly code = "outcome_unknown";
  /** The `X-Request-Id` of the last answer, if any came. */
  readonly requestId: string | undefined;

  constructor(override readonly cause: unknown) {
    super(`The outcome is not known: the request may have taken effect, or may yet. ${messageOf(cause)}`);
    this.requestId = cause instanceof RefusedError || cause instanceof NoAnswerError ? cause.requestId : undefined;
  }
}

/** The waiting ended with no answer. `cause` is the signal's reason. */
export class NoAnswerError extends Error {
  override readonly name = "NoAnswerError";
  readonly code = "no_answer";

  constructor(
    override readonly cause: unknown,
    lastAttempt: string | undefined,
    /** The `X-Request-Id` of the last answer, such as a 202 or a 503, if any came. */
    readonly requestId?: string,
  ) {
    super(`The waiting ended with no answer${lastAttempt ? ` (last attempt: ${lastAttempt})` : ""}.`);
  }
}

/** An export stopped before its end. Throw away what came, and ask for it again. */
export class IncompleteExportError extends Error {
  override readonly name = "IncompleteExportError";
  readonly code = "incomplete_export";

  constructor(
    override readonly cause: unknown,
    /** The `X-Request-Id` of the export. */
    readonly requestId?: string,
  ) {
    super(`The export broke off, so what came of it is not the whole list. ${messageOf(cause)}`);
  }
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error ?? ""));

/** Why a fetch failed. Its own message is only that it did. */
export const causeOf = (error: unknown) =>
  messageOf((error instanceof Error && error.cause) || error) || "no connection";
