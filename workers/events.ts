import { sequenceEvents } from "../src/events/sequence.ts";
import { every, type Running } from "../src/lib/every.ts";
import type { Work } from "../src/worker-parts.ts";

const REST_MS = 100;

/** Moves committed events into the feed. */
export const workEvents = ({ stores, log }: Work): Running =>
  every(REST_MS, "sequencing events", log, () => sequenceEvents(stores.postgres));
