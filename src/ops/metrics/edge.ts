import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Standing } from "../../accepts/pending.ts";
import type { Edge } from "../../edge-parts.ts";
import type { Api } from "../../http/api.ts";
import { reportUnlessOutage } from "../../lib/internal-errors.ts";
import { ALARM_NAMES } from "../alarms/alarm.ts";
import type { Monitor } from "../alarms/monitor.ts";
import { oldestMs, type QueueReading, waiting } from "../alarms/sensors.ts";
import { decisionTotals } from "./decisions.ts";
import { exposition, PACK_SIZES, processRegistry } from "./registry.ts";

export function metricsRoute(api: Api, { signals, stores, log }: Edge, monitor: Monitor): void {
  const registry = processRegistry();
  signals.on("admitted", attemptRecorder(registry));
  api.app.get("/metrics", async (c) => {
    await api.authorize(c, ["ops"]);
    // What cannot be read in an outage is left out: a zero would be a lie.
    const [queue, totals] = await Promise.all([
      monitor.sensors.queue(),
      decisionTotals(stores).catch((error) => reportUnlessOutage(log, "the totals cannot be read", error)),
    ]);
    return exposition(totals ?? new Registry(), gauges(monitor, queue), registry);
  });
}

function kindOf(standing: Standing) {
  switch (standing) {
    case "new":
    case "backlog_full":
    case "memory_full":
    case "internal_error":
      return standing;
    case "unavailable":
      return "redis_down";
    default:
      return "repeat";
  }
}

function attemptRecorder(registry: Registry): (standings: Standing[]) => void {
  const attempts = new Counter({
    name: "firmquote_attempts_total",
    help: "Accepts with a valid token that this edge put to Redis, by what Redis made of them.",
    labelNames: ["kind"],
    registers: [registry],
  });
  const packs = new Histogram({
    name: "firmquote_intake_pack_size",
    help: "Attempts in one call to Redis.",
    buckets: PACK_SIZES,
    registers: [registry],
  });
  const none = () => ({ new: 0, repeat: 0, backlog_full: 0, memory_full: 0, redis_down: 0, internal_error: 0 });
  for (const kind of Object.keys(none())) attempts.inc({ kind }, 0);

  return (standings) => {
    const counts = none();
    for (const standing of standings) counts[kindOf(standing)]++;
    for (const [kind, count] of Object.entries(counts)) if (count > 0) attempts.inc({ kind }, count);
    packs.observe(standings.length);
  };
}

function gauges({ alarms, webhooks }: Monitor, queue: QueueReading | undefined): Registry {
  const registry = new Registry();
  const gauge = (name: string, help: string, labelNames: string[] = []) =>
    new Gauge({ name: `firmquote_${name}`, help, labelNames, registers: [registry] });

  const raised = gauge("alarm", "1 while the alarm is raised.", ["name"]);
  for (const name of ALARM_NAMES) raised.set({ name }, Number(alarms.some((alarm) => alarm.name === name)));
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
