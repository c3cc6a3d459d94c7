import { sequenceEvents } from "../src/books/events/sequence.ts";
import { every, type Running } from "../src/platform/every.ts";
import type { Log } from "../src/platform/log.ts";
import type { Postgres } from "../src/platform/postgres/pool.ts";

const REST_MS = 100;

/** Moves committed events into the feed. */
export const workEvents = ({ postgres, log }: { postgres: Postgres; log: Log }): Running =>
  every(REST_MS, "sequencing events", log, () => sequenceEvents(postgres));
