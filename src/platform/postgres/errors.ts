import pg from "pg";
import { isNetworkError, Outage } from "../errors.ts";

/** Lost connections, deadlocks, time-outs, exhausted resources, shutdowns, and a server that is now a standby. */
const PASSING_FAULT = /^(08|40|53|57|58|55P03|25P03|25006)/;
/** pg gives its own errors for a lost or silent connection no code, so their messages are all there is to go by. */
const LOST_CONNECTION = /^(Connection terminated|Query read timeout|Client (has encountered a connection|was closed))/;

/** Gives an `Outage` for a fault of the server or the connection, and anything else, such as a bug, as it is. */
export const classify = (error: unknown) => (isOutage(error) ? new Outage("Postgres", error) : error);

function isOutage(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) {
    // Postgres uses this connection code for a wrong number of parameters too. A pooler's errors name no routine.
    if (error.code === "08P01" && error.routine === "exec_bind_message") return false;
    return PASSING_FAULT.test(error.code ?? "");
  }
  return isNetworkError(error) || (error instanceof Error && LOST_CONNECTION.test(error.message));
}

export const isUniqueViolation = (error: unknown) => error instanceof pg.DatabaseError && error.code === "23505";

export const isLockTimeout = (error: unknown) =>
  error instanceof Outage && error.cause instanceof pg.DatabaseError && error.cause.code === "55P03";
