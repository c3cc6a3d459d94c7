import type { Monitor } from "../../ops/alarms/monitor.ts";
import type { SensorNeeds } from "../../ops/alarms/sensors.ts";
import { reportUnlessOutage } from "../../platform/internal-errors.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { within } from "../../platform/time.ts";

/** What the ops page reads from. */
export interface Sources extends SensorNeeds {
  postgres: Postgres;
  monitor: Monitor;
}

const TIMEOUT_MS = 3000;

/** The page matters most when something is wrong, so it goes without any part that fails or is slow. */
export function unlessFailing<T>({ log }: Sources, work: Promise<T>): Promise<T | undefined> {
  return within(TIMEOUT_MS, work).catch((error) => {
    reportUnlessOutage(log, "a part of the ops page cannot be read", error);
    return undefined;
  });
}
