import type { EventEmitter } from "node:events";
import type { Applied } from "./accepts/apply.ts";
import type { Pending } from "./accepts/pending.ts";
import type { Processor } from "./accepts/processor.ts";
import type { AcceptQueue } from "./accepts/queue.ts";
import type { WorkerSettings } from "./config.ts";
import type { Log } from "./lib/log.ts";
import type { Stores } from "./stores.ts";

/** What a worker's loops are given. */
export interface Work {
  settings: WorkerSettings;
  stores: Stores;
  log: Log;
  processor: Processor;
  pending: Pending;
  acceptQueue: AcceptQueue;
  signals: EventEmitter<{ applied: [Applied] }>;
}
