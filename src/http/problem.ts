import { z } from "@hono/zod-openapi";

/** Every error that the API gives, with its status and title. */
export const PROBLEMS = {
  invalid_request: [400, "The request is not valid"],
  idempotency_key_required: [400, "An Idempotency-Key is required"],
  unauthorized: [401, "No valid credential"],
  forbidden: [403, "Not allowed for this credential"],
  not_found: [404, "Not found"],
  unknown_token: [404, "Unknown token"],
  not_received: [404, "No accept was received"],
  wrong_state: [409, "Not possible in the present state"],
  version_conflict: [409, "The trade has changed"],
  credit_limit: [409, "Over the credit limit"],
  position_limit: [409, "Over the position limit"],
  too_large: [413, "The body is too large"],
  unsupported_encoding: [415, "The body is compressed"],
  idempotency_key_reused: [422, "The Idempotency-Key was used for something else"],
  backlog_full: [429, "Too many undecided accepts"],
  internal: [500, "Internal error"],
  unavailable: [503, "Not known: send it again"],
} as const;

export type ProblemCode = keyof typeof PROBLEMS;

export interface FieldError {
  path: string;
  message: string;
}

/** A refusal, as RFC 9457 describes it. Throw it from a route. */
export class Problem extends Error {
  readonly status: number;

  constructor(
    readonly code: ProblemCode,
    detail: string,
    readonly extra: object = {},
  ) {
    // A refusal is no bug, and under a flood of them, capturing stacks would be much of the edge's work.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(detail);
    Error.stackTraceLimit = stackTraceLimit;
    this.status = PROBLEMS[code][0];
  }

  toJSON() {
    const { code, status, message, extra } = this;
    return { type: `urn:firmquote:problem:${code}`, title: PROBLEMS[code][1], status, code, detail: message, ...extra };
  }
}

export function invalid(...errors: FieldError[]): Problem {
  const detail = errors.map(({ path, message }) => `${path || "The body"} ${message}`).join("; ");
  return new Problem("invalid_request", `${detail}.`, { errors });
}

/** Passes on a thing that was found, and refuses with a 404 if it was not. */
export function found<T>(thing: T | null | undefined | false, what: string): T {
  if (!thing) throw new Problem("not_found", `There is no such ${what}.`);
  return thing;
}

export const ProblemSchema = z
  .looseObject({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    code: z.enum(Object.keys(PROBLEMS)),
    detail: z.string(),
    errors: z.array(z.object({ path: z.string(), message: z.string() })).optional(),
    missing: z.literal("route").optional().openapi({ description: "In a 404 whose path is no route of this API." }),
  })
  .openapi("Problem", {
    description: "An error (RFC 9457). A 409 also holds the present state of the `quote`, `trade` or `order`.",
  });
