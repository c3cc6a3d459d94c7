/** Something that whoever runs a command must put right. Its message is one line that says what to do. */
export class SetupError extends Error {}

/** A server that we depend on could not do the work just now. It may have taken effect, and trying again is safe. */
export class Outage extends Error {
  constructor(
    readonly store: "Postgres" | "Redis" | "The alarm receiver",
    cause: unknown,
  ) {
    super(`${store} is unavailable: ${messageOf(cause)}`, { cause });
  }
}

export function messageOf(error: unknown): string {
  // A refused connection to a name with several addresses has no message of its own.
  if (error instanceof AggregateError) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** Whether Node reports a failed socket or TLS session. */
export function isNetworkError(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return "syscall" in error || ("code" in error && /^(E[A-Z]+$|ERR_(SSL|TLS|SOCKET|STREAM)_)/.test(String(error.code)));
}

/** For a value that the code around it guarantees, such as the row of an `insert … returning`. */
export function assertDefined<T>(value: T | null | undefined, what = "value"): T {
  if (value === undefined || value === null) throw new Error(`A ${what} that must exist is missing.`);
  return value;
}
