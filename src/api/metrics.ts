import { Gauge, Registry } from "prom-client";
import { ALARM_NAMES } from "../ops/alarms/alarm.ts";
import type { Monitor } from "../ops/alarms/monitor.ts";
import { oldestMs, type QueueReading, waiting } from "../ops/alarms/sensors.ts";
import { decisionTotals } from "../ops/metrics/decisions.ts";
import { exposition } from "../ops/metrics/registry.ts";
import { reportUnlessOutage } from "../platform/internal-errors.ts";
import type { Log } from "../platform/log.ts";
import type { Keyspace } from "../platform/redis.ts";
import type { Api } from "./http/api.ts";

interface Needs {
  keyspace: Keyspace;
  monitor: Monitor;
  /** This process's own metrics. */
  registry: Registry;
  log: Log;
}

export function metricsRoute(api: Api, { keyspace, monitor, registry, log }: Needs): void {
  api.app.get("/metrics", async (c) => {
    await api.authorize(c, ["ops"]);
    // What cannot be read in an outage is left out: a zero would be a lie.
    const [queue, totals] = await Promise.all([
      monitor.sensors.queue(),
      decisionTotals(keyspace).catch((error) => reportUnlessOutage(log, "the totals cannot be read", error)),
    ]);
    return exposition(totals ?? new Registry(), gauges(monitor, queue), registry);
  });
}

function gauges({ alarms, webhooks, troubled }: Monitor, queue: QueueReading | undefined): Registry {
  const registry = new Registry();
  const gauge = (name: string, help: string, labelNames: string[] = []) =>
    new Gauge({ name: `firmquote_${name}`, help, labelNames, registers: [registry] });

  const raised = gauge("alarm", "1 while the alarm is raised.", ["name"]);
  for (const name of ALARM_NAMES) raised.set({ name }, Number(alarms.some((alarm) => alarm.name === name)));
  const about = gauge("alarm_counterparties", "The counterparties that an alarm is about.", ["name"]);
  for (const [name, { count }] of troubled) about.set({ name }, count);
  if (queue) {
    gauge("backlog", "Accepts that are recorded and not yet decided.").set(waiting(queue));
    gauge("backlog_oldest_seconds", "How long the oldest of the backlog has waited.").set(oldestMs(queue) / 1000);
    gauge("workers", "Workers with a recent heartbeat.").set(queue.workers);
    gauge("failed_jobs", "Jobs in the accept queue's failed list.").set(queue.failedJobs);
  }
  if (webhooks) {
    gauge("webhook_lag_seconds", "Age of the oldest event that a webhook is still to get.").set(webhooks.lagSeconds);
    gauge("webhook_outstanding", "Events that webhooks are still to get.").set(webhooks.outstanding);
  }
  return registry;
}
