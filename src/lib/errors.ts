/** Something that whoever runs a command must put right. Its message is one line that says what to do. */
export class SetupError extends Error {}

/** A store could not do the work just now. Whether it took effect is not known, and trying again is safe. */
export class Outage extends Error {
  constructor(
    readonly store: "Postgres" | "Redis",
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

/** For a value that the code around it guarantees, such as the row of an `insert … returning`. */
export function certain<T>(value: T | null | undefined, what = "value"): T {
  if (value === undefined || value === null) throw new Error(`A ${what} that must exist is missing.`);
  return value;
}
