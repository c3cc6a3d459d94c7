import type { EventEmitter } from "node:events";
import type { Intake } from "./accepts/intake.ts";
import type { Pending, Standing } from "./accepts/pending.ts";
import type { AcceptQueue } from "./accepts/queue.ts";
import type { EdgeSettings } from "./config.ts";
import type { Log } from "./lib/log.ts";
import type { Postgres } from "./lib/postgres.ts";
import type { Stores } from "./stores.ts";

/** What an edge's routes and loops are given. */
export interface Edge {
  settings: EdgeSettings;
  stores: Stores;
  log: Log;
  /** Connections for the quick reads that accepts depend on. Each read gives up after a second. */
  lookups: Postgres;
  intake: Intake;
  pending: Pending;
  acceptQueue: AcceptQueue;
  signals: EventEmitter<{ admitted: [Standing[]] }>;
  /** Aborted when the edge starts to shut down. */
  stopping: AbortSignal;
  publicUrl(): string;
}
