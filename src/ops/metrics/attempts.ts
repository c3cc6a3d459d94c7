import { Counter, Histogram, type Registry } from "prom-client";
import type { RecordStatus } from "../../arrival/inbox/inbox.ts";
import { BATCH_SIZES } from "./registry.ts";

function kindOf(status: RecordStatus) {
  switch (status) {
    case "new":
    case "backlog_full":
    case "memory_full":
    case "internal_error":
      return status;
    case "unavailable":
      return "redis_down";
    default:
      return "repeat";
  }
}

export function attemptRecorder(registry: Registry): (statuses: RecordStatus[]) => void {
  const attempts = new Counter({
    name: "firmquote_attempts_total",
    help: "Accepts with a valid token that this edge put to Redis, by what Redis made of them.",
    labelNames: ["kind"],
    registers: [registry],
  });
  const batches = new Histogram({
    name: "firmquote_intake_pack_size",
    help: "Attempts in one call to Redis.",
    buckets: BATCH_SIZES,
    registers: [registry],
  });
  const none = () => ({ new: 0, repeat: 0, backlog_full: 0, memory_full: 0, redis_down: 0, internal_error: 0 });
  for (const kind of Object.keys(none())) attempts.inc({ kind }, 0);

  return (statuses) => {
    const counts = none();
    for (const status of statuses) counts[kindOf(status)]++;
    for (const [kind, count] of Object.entries(counts)) if (count > 0) attempts.inc({ kind }, count);
    batches.observe(statuses.length);
  };
}
