import { every, type Running } from "../src/lib/every.ts";
import { endAbandonedSessions } from "../src/lib/postgres.ts";
import type { Work } from "../src/worker-parts.ts";

const REST_MS = 1000;

/** Frees the locks of processes that stopped in the middle of a statement. */
export const workLocks = ({ stores, log }: Work): Running =>
  every(REST_MS, "freeing abandoned locks", log, () => endAbandonedSessions(stores.postgres));
