import { AggregatorRegistry, Counter, Histogram, type MetricValueWithName, Registry } from "prom-client";
import type { Applied } from "../../arrival/accepts/batch.ts";
import { REASONS, type Reason } from "../../arrival/accepts/outcome.ts";
import { groupBy } from "../../platform/collections.ts";
import { type Keyspace, redisOutage } from "../../platform/redis.ts";
import { BATCH_SIZES } from "./registry.ts";

const WAIT_SECONDS = [0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60];

const labelsOf = (reason: Reason | null) => ({ outcome: reason ? "rejected" : "accepted", reason: reason ?? "none" });

function declare(prefix: string) {
  const registry = new Registry();
  const named = (name: string, help: string) => ({ name: prefix + name, help, registers: [registry] });
  const accepts = new Counter({ ...named("accepts_total", "Accepts decided."), labelNames: ["outcome", "reason"] });
  for (const reason of [null, ...REASONS]) accepts.inc(labelsOf(reason), 0);
  return {
    registry,
    accepts,
    lateRepeats: new Counter(named("late_repeats_total", "Queued accepts that turned out to be decided already.")),
    waits: new Histogram({ ...named("decision_seconds", "Time from receipt to decision."), buckets: WAIT_SECONDS }),
    batches: new Histogram({ ...named("transaction_pack_size", "Accepts in one transaction."), buckets: BATCH_SIZES }),
  };
}

const WORKER = "firmquote_worker_";
const DEPLOYMENT = "firmquote_";

/** What names a series among the totals in Redis. */
const fieldOf = (prefix: string, name: string, { metricName = name, labels }: MetricValueWithName<string>) =>
  metricName.slice(prefix.length) + JSON.stringify(labels);

/** What one worker decided. The counts are also added to totals in Redis, so that scraping an edge is enough. */
export class DecisionMetrics {
  readonly #metrics = declare(WORKER);
  readonly #shared = new Map<string, number>();
  readonly registry = this.#metrics.registry;

  record({ decided, repeated, unknown, dropped, decidedAt }: Applied): void {
    const { accepts, lateRepeats, waits, batches } = this.#metrics;
    const decidedMs = Date.parse(decidedAt);
    for (const { receivedAt } of decided) waits.observe(Math.max(0, decidedMs - Date.parse(receivedAt)) / 1000);
    for (const [reason, outcomes] of groupBy(decided, (outcome) => outcome.reason)) {
      accepts.inc(labelsOf(reason), outcomes.length);
    }
    lateRepeats.inc(repeated.length);
    batches.observe(decided.length + repeated.length + unknown.length + dropped.length);
  }

  /** Adds what is new since the last time. */
  async share({ redis, prefix }: Keyspace): Promise<void> {
    const grown = (await this.registry.getMetricsAsJSON())
      .flatMap(({ name, values }) => values.map((series) => [fieldOf(WORKER, name, series), series.value] as const))
      .filter(([field, value]) => value > (this.#shared.get(field) ?? 0));
    if (grown.length === 0) return;
    const adding = redis.multi();
    for (const [field, value] of grown)
      adding.hincrbyfloat(`${prefix}:totals`, field, value - (this.#shared.get(field) ?? 0));
    await adding.exec().catch(redisOutage);
    for (const [field, value] of grown) this.#shared.set(field, value);
  }
}

/** What all workers decided. */
export async function decisionTotals({ redis, prefix }: Keyspace): Promise<Registry> {
  const totals = await redis.hgetall(`${prefix}:totals`).catch(redisOutage);
  const metrics = (await declare(DEPLOYMENT).registry.getMetricsAsJSON()).map((metric) => ({
    ...metric,
    values: metric.values.map((series) => ({
      ...series,
      value: Number(totals[fieldOf(DEPLOYMENT, metric.name, series)] ?? 0),
    })),
  }));
  return AggregatorRegistry.aggregate([metrics]);
}
