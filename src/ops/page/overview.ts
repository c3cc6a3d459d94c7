import type { Edge } from "../../edge-parts.ts";
import { certain, Outage } from "../../lib/errors.ts";
import type { Queryable } from "../../lib/postgres.ts";
import { array, sql } from "../../lib/sql.ts";
import { type Instant, instant, within } from "../../lib/time.ts";
import type { WebhookHealth } from "../../webhooks/health.ts";
import { readBars, summedUntil } from "../activity.ts";
import type { Alarm } from "../alarms/alarm.ts";
import type { Monitor } from "../alarms/monitor.ts";
import type { QueueReading } from "../alarms/sensors.ts";
import { type Activity, BARS } from "./charts.ts";

/** The spans that the charts offer, and the seconds in a bar of each. */
export const SPANS = { "15m": 10, "3h": 120, "24h": 960 };
export type Span = keyof typeof SPANS;

/** Those who have waited longest are listed. */
const MAX_WAITERS = 20;
/** The page matters most in an outage, so it goes without what takes longer than this. */
const PATIENCE_MS = 3000;

/** What is missing could not be read. */
export interface Overview {
  now: Instant;
  alarms: Alarm[];
  queue?: QueueReading;
  webhooks?: WebhookHealth;
  waiters: (QueueReading["backlog"][number] & { name?: string })[];
  books?: { activity: Activity; sinceDecisionMs: number | null };
}

export function unlessOutage<T>(work: Promise<T>): Promise<T | undefined> {
  return within(PATIENCE_MS, work).catch((error) => (error instanceof Outage ? undefined : Promise.reject(error)));
}

export async function readOverview({ stores: { postgres } }: Edge, monitor: Monitor, span: Span): Promise<Overview> {
  async function readQueue() {
    const queue = await monitor.sensors.queue();
    const longest = queue?.backlog.toSorted((a, b) => b.oldestMs - a.oldestMs).slice(0, MAX_WAITERS) ?? [];
    const ids = longest.map(({ counterpartyId }) => counterpartyId);
    const names = ids.length > 0 ? await unlessOutage(readNames(postgres, ids)) : undefined;
    return { queue, waiters: longest.map((waiter) => ({ ...waiter, name: names?.get(waiter.counterpartyId) })) };
  }
  const [queue, books] = await Promise.all([readQueue(), unlessOutage(readBooks(postgres, SPANS[span]))]);
  return { now: instant(Date.now()), alarms: monitor.alarms, webhooks: monitor.webhooks, books, ...queue };
}

async function readNames(db: Queryable, ids: string[]): Promise<Map<string, string>> {
  const rows = await db.query<{ id: string; name: string }>(
    sql`select id, name from counterparties where id = any(${array("text", ids)})`,
  );
  return new Map(rows.map(({ id, name }) => [id, name]));
}

async function readBooks(db: Queryable, barSeconds: number): Promise<Overview["books"]> {
  const { now, until } = await summedUntil(db);
  const from = instant((Math.floor(Date.parse(now) / 1000 / barSeconds) + 1 - BARS) * barSeconds * 1000);
  const bars = await readBars(db, from, barSeconds);
  const [last] = await db.query<{ ms: number | null }>(
    sql`select 1000 * date_part('epoch', clock_timestamp() - (select max(decided_at) from outcomes)) as ms`,
  );
  return { activity: { from, until, barSeconds, bars }, sinceDecisionMs: certain(last).ms };
}
