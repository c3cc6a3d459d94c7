import { collectDefaultMetrics, Registry } from "prom-client";

/** A registry with the process's own figures: CPU, memory and event loop. */
export function processRegistry(): Registry {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 100 });
  // Gauges with the names of counters, which Prometheus's linter refuses.
  for (const kind of ["handles", "requests", "resources"]) registry.removeSingleMetric(`nodejs_active_${kind}_total`);
  return registry;
}

export async function exposition(...registries: Registry[]): Promise<Response> {
  const merged = Registry.merge(registries);
  return new Response(await merged.metrics(), { headers: { "content-type": merged.contentType } });
}

/** From a lone accept up to a full batch. */
export const BATCH_SIZES = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000];
