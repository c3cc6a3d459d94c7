import type { Reason } from "../../arrival/accepts/outcome.ts";
import { type Halt, listHalts } from "../../books/quotes/halts.ts";
import type { WebhookHealth } from "../../delivery/webhooks/health.ts";
import { readBars, readRejections, summedUntil } from "../../ops/activity.ts";
import type { Alarm } from "../../ops/alarms/alarm.ts";
import type { QueueReading } from "../../ops/alarms/sensors.ts";
import { listProcesses, type Process } from "../../ops/processes.ts";
import { assertDefined } from "../../platform/errors.ts";
import { sql } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import { type Instant, instant } from "../../platform/time.ts";
import { type Activity, BARS } from "./charts.ts";
import { type NamedActivity, readNotable } from "./counterparties.ts";
import { readNames, type Sources, unlessFailing } from "./sources.ts";

/** The spans that the charts offer, and the seconds in a bar of each. */
export const SPANS = { "15m": 10, "3h": 120, "24h": 960 };
export type Span = keyof typeof SPANS;

/** Those who have waited longest are listed. */
const MAX_WAITERS = 20;
/** So many rejections in a row, all within the span of the charts, are pointed out. */
export const REJECTED_RUN = 10;

/** What is missing could not be read. */
export interface Overview {
  now: Instant;
  alarms: Alarm[];
  queue?: QueueReading;
  webhooks?: WebhookHealth;
  processes?: Process[];
  waiters: (QueueReading["backlog"][number] & { name?: string })[];
  counterparties?: NamedActivity[];
  books?: {
    activity: Activity;
    halts: Halt[];
    /** In the span of the charts, the most frequent first. */
    rejections: { reason: Reason; count: number }[];
    sinceDecisionMs: number | null;
    sinceTradeMs: number | null;
    lastTradeAt: Instant | null;
    onlyRejections: boolean;
  };
}

export async function readOverview(sources: Sources, span: Span): Promise<Overview> {
  const { postgres, monitor } = sources;
  async function readQueue() {
    const queue = await monitor.sensors.queue();
    const longest = queue?.backlog.toSorted((a, b) => b.oldestMs - a.oldestMs).slice(0, MAX_WAITERS) ?? [];
    const ids = longest.map(({ counterpartyId }) => counterpartyId);
    const names = ids.length > 0 ? await unlessFailing(sources, readNames(postgres, ids)) : undefined;
    return { queue, waiters: longest.map((waiter) => ({ ...waiter, name: names?.get(waiter.counterpartyId) })) };
  }
  const [queue, counterparties, books, processes] = await Promise.all([
    readQueue(),
    readNotable(sources),
    unlessFailing(sources, readBooks(postgres, SPANS[span])),
    unlessFailing(sources, listProcesses(postgres)),
  ]);
  return {
    now: instant(Date.now()),
    alarms: monitor.alarms,
    webhooks: monitor.webhooks,
    counterparties,
    books,
    processes,
    ...queue,
  };
}

async function readBooks(db: Queryable, barSeconds: number): Promise<Overview["books"]> {
  const { now, until } = await summedUntil(db);
  const from = instant((Math.floor(Date.parse(now) / 1000 / barSeconds) + 1 - BARS) * barSeconds * 1000);
  const bars = await readBars(db, from, barSeconds);
  const rejections = await readRejections(db, from);
  const [latest] = await db.query<Omit<NonNullable<Overview["books"]>, "activity" | "rejections" | "halts">>(sql`
    select 1000 * date_part('epoch', clock_timestamp() - (select max(decided_at) from outcomes)) as "sinceDecisionMs",
      1000 * date_part('epoch', clock_timestamp() - booked_at) as "sinceTradeMs", booked_at as "lastTradeAt",
      (select count(reason) = ${REJECTED_RUN} from (
        select reason from outcomes where decided_at >= ${from} order by decided_at desc limit ${REJECTED_RUN}
      ) latest) as "onlyRejections"
    from (select (select booked_at from trades order by id desc limit 1)) last_trade`);
  const halts = await listHalts(db, null, { limit: 100 });
  return { activity: { from, until, barSeconds, bars }, rejections, halts, ...assertDefined(latest) };
}
