/** The refusals that depend on the state of the books. Each is stored under its request's key, as a success is. */
const CONFLICTS = [
  "wrong_state",
  "version_conflict",
  "halted",
  "expired",
  "credit_limit",
  "position_limit",
  "out_of_bounds",
  "crossed",
  "quota_exceeded",
] as const;

export type RefusalCode =
  | (typeof CONFLICTS)[number]
  | "invalid_request"
  | "idempotency_key_required"
  | "unauthorized"
  | "forbidden"
  | "not_found"
  | "unknown_token"
  | "not_received"
  | "not_acceptable"
  | "pruned"
  | "too_large"
  | "unsupported_encoding"
  | "idempotency_key_reused"
  | "backlog_full"
  | "too_many_requests"
  | "internal"
  | "unavailable";

/** A request that we will not carry out, and why. `extra` is shown to the caller too. */
export class Refusal extends Error {
  constructor(
    readonly code: RefusalCode,
    detail: string,
    readonly extra: object = {},
  ) {
    super(detail);
  }

  get isConflict(): boolean {
    return CONFLICTS.some((code) => code === this.code);
  }

  /** The same refusal, showing more. */
  with(extra: object): Refusal {
    return new Refusal(this.code, this.message, { ...this.extra, ...extra });
  }

  toJSON() {
    return { code: this.code, detail: this.message, ...this.extra };
  }
}

/** A refusal as an item of a batch's results. */
export const itemErrorOf = (refusal: Refusal) => ({ status: "error" as const, ...refusal.toJSON() });

export interface FieldError {
  path: string;
  message: string;
}

export function invalid(...errors: FieldError[]): Refusal {
  const detail = errors.map(({ path, message }) => `${path || "The body"} ${message}`).join("; ");
  return new Refusal("invalid_request", `${detail}.`, { errors });
}

/** Passes on a thing that was found, and refuses if it was not. */
export function found<T>(thing: T | null | undefined | false, what: string): T {
  if (!thing) throw new Refusal("not_found", `There is no such ${what}.`);
  return thing;
}

/** What `work` gives, or the refusal that it throws. It is for the items of a batch, of which none spoils another. */
export function orRefusal<T>(work: () => T): T | Refusal {
  try {
    return work();
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}
