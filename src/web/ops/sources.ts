import type { Monitor } from "../../ops/alarms/monitor.ts";
import type { SensorNeeds } from "../../ops/alarms/sensors.ts";
import { reportUnlessOutage } from "../../platform/internal-errors.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { array, sql } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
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

export async function readNames(db: Queryable, ids: string[]): Promise<Map<string, string>> {
  const rows = await db.query<{ id: string; name: string }>(
    sql`select id, name from counterparties where id = any(${array("text", ids)})`,
  );
  return new Map(rows.map(({ id, name }) => [id, name]));
}
