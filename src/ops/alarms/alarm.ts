import { z } from "@hono/zod-openapi";
import * as shape from "../../platform/schema/shapes.ts";

/** Causes come before their effects, so the first that is raised is the one to start with. */
export const ALARM_NAMES = [
  "books_rewound",
  "postgres_down",
  "redis_down",
  "internal_errors",
  "no_workers",
  "accepts_stalled",
  "failed_jobs",
  "clock_skew",
  "counterparty_failing",
  "cadence_drop",
  "counterparty_silent",
  "webhook_failing",
] as const;

export type AlarmName = (typeof ALARM_NAMES)[number];

export const AlarmSchema = z
  .object({
    name: z.enum(ALARM_NAMES),
    since: shape.time,
    detail: z.string().openapi({ description: "What is wrong.", example: "No worker is running." }),
    action: z.string().openapi({ description: "What to do about it.", example: "Start a worker." }),
    counterpartyIds: z.array(shape.counterpartyId).optional().openapi({
      description: "In `counterparty_failing` and `counterparty_silent`: up to 20, the latest first.",
    }),
  })
  .openapi("Alarm");

export type Alarm = z.output<typeof AlarmSchema>;

/** For each alarm: what is wrong, or null if nothing is. An alarm that cannot be judged now is left out. */
export type Verdicts = Partial<Record<AlarmName, string | null>>;

/** For the alarms that are about counterparties: those that each names. */
export type Named = Partial<Record<AlarmName, string[]>>;

export const ACTIONS: Record<AlarmName, string> = {
  books_rewound:
    "If DATABASE_URL leads to the wrong server, correct it. Otherwise stop every edge and worker, run `firmquote restored`, and start them again.",
  postgres_down:
    "Bring Postgres and its synchronous standby back, or fail over to that standby. Accepts queue until then.",
  redis_down: "Bring Redis back, or give it more memory. New accepts get 503 until then.",
  internal_errors:
    "Find this error in the logs of the edges and workers. Repair the data that it names, or roll back a new release.",
  no_workers: "Start a worker, or restart those that hang. Waiting accepts time out at their quote's finalAt.",
  accepts_stalled:
    "Resume the queue if it is paused. If a withdrawal is named, read its last error in GET /v1/withdrawals?status=pending. Otherwise read the workers' logs, and restart or add workers.",
  failed_jobs: "Read the cause in Bull Board's failed list and put it right, then retry or remove the job.",
  clock_skew: "Repair time synchronisation on these hosts. Expiry is judged wrongly by as much as the stores differ.",
  cadence_drop: "Check that counterparties and relays can reach the edges, and whether accepts are being rejected.",
  counterparty_failing:
    "Read each one's refusals on /ops or in the console. Then give it a working key, tell it what is wrong, or raise its limit.",
  counterparty_silent:
    "Check that each one gets its quotes and can reach the edges, and call it. Suspend one that has stopped on purpose.",
  webhook_failing:
    "Resume the webhook queue if it is paused. If a receiver fails, tell its owner. Once it works, send POST /v1/webhooks/{id}/retry; or delete the webhook.",
};
