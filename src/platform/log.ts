import { type DestinationStream, type Logger, pino } from "pino";
import { messageOf, Outage } from "./errors.ts";

export type Log = Logger;

export function createLog(level: string, destination?: DestinationStream): Log {
  return pino({ level, timestamp: pino.stdTimeFunctions.isoTime, serializers: { err: describe } }, destination);
}

/** The drivers hang whole clients and command arguments on their errors, so only these parts are logged. */
function describe(error: unknown) {
  const isBug = error instanceof Error && !(error instanceof Outage);
  return { message: messageOf(error), stack: isBug ? error.stack : undefined };
}
