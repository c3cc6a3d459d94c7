import type { Timings } from "../src/platform/bounds.ts";
import { every, type Running } from "../src/platform/every.ts";
import type { Log } from "../src/platform/log.ts";
import { endAbandonedSessions, type Postgres } from "../src/platform/postgres/pool.ts";

const REST_MS = 1000;

/** Frees the locks of processes that stopped in the middle of a statement. */
export const workLocks = ({ postgres, timings, log }: { postgres: Postgres; timings: Timings; log: Log }): Running =>
  every(REST_MS, "freeing abandoned locks", log, () => endAbandonedSessions(postgres, timings.abandonedMs));
