import pg from "pg";
import { isNetworkError, Outage } from "../errors.ts";
import type { Rows } from "./lock.ts";

/** Lost connections, deadlocks, time-outs, exhausted resources, shutdowns, and a server that is now a standby. */
const PASSING_FAULT = /^(08|40|53|57|58|25P03|25P04|25006|72000)/;
/** pg gives its own errors for a lost or silent connection no code, so their messages are all there is to go by. */
const LOST_CONNECTION = /^(Connection terminated|Query read timeout|Client (has encountered a connection|was closed))/;

/** A server that answers, but must not be used. */
export class Unfit extends Error {}
/** A database that has forgotten commits, as after a restore or the promotion of a standby that was behind. */
export class Rewound extends Unfit {}
/** A database that has had a breaking migration which this release lacks. */
export class SchemaTooNew extends Unfit {
  constructor(readonly migration: string) {
    super(`its schema has ${migration}, which this release cannot serve`);
  }
}

export const isUnfit = (error: unknown): error is Outage => error instanceof Outage && error.cause instanceof Unfit;
export const isRewound = (error: unknown): error is Outage => error instanceof Outage && error.cause instanceof Rewound;

/** A lock that was not to be had in time. `key` is set where the row was known to be locked, and so was not tried. */
export class LockTimeout extends Outage {
  constructor(
    cause: unknown,
    readonly rows?: Rows,
    readonly key?: string,
  ) {
    super("Postgres", cause);
  }
}

/** Gives an `Outage` for a fault of the server or the connection, and anything else, such as a bug, as it is. */
export function classify(error: unknown, locks?: Rows): unknown {
  if (hasCode(error, "55P03")) return new LockTimeout(error, locks);
  const cause = unfitness(error) ?? (isOutage(error) && error);
  return cause ? new Outage("Postgres", cause) : error;
}

/** The errors that `check_books` raises. */
function unfitness(error: unknown): Unfit | undefined {
  if (hasCode(error, "FQ001")) return new Unfit(error.message);
  if (hasCode(error, "FQ003")) return new SchemaTooNew(error.message);
  return hasCode(error, "FQ002") ? new Rewound(error.message) : undefined;
}

function isOutage(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) {
    // Postgres uses this connection code for a wrong number of parameters too. A pooler's errors name no routine.
    if (error.code === "08P01" && error.routine === "exec_bind_message") return false;
    return PASSING_FAULT.test(error.code ?? "");
  }
  return isNetworkError(error) || (error instanceof Error && LOST_CONNECTION.test(error.message));
}

export const hasCode = (error: unknown, ...codes: string[]): error is pg.DatabaseError =>
  error instanceof pg.DatabaseError && codes.includes(error.code ?? "");

export const isUniqueViolation = (error: unknown) => hasCode(error, "23505");

export const isLockTimeout = (error: unknown) => error instanceof LockTimeout;

/** A prepared statement is missing, or is there already: a pooler has moved this connection to another session. */
export const isStatementMixUp = (error: unknown) => hasCode(error, "26000", "42P05");

/** A table or a function does not exist. */
export const isUndefined = (error: unknown) => hasCode(error, "42P01", "42883");
