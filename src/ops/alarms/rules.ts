import type { WebhookHealth } from "../../delivery/webhooks/health.ts";
import type { Timings } from "../../platform/bounds.ts";
import type { Trouble, Troubled } from "../counterparties/trouble.ts";
import { counted, duration, figure, hostOf } from "../words.ts";
import { ALARM_NAMES, type AlarmName, type Verdicts } from "./alarm.ts";
import type { Cadence } from "./cadence.ts";
import { type Offset, oldestMs, type QueueReading, type StoreReading, waiting } from "./sensors.ts";

const SKEW_MS = 1000;
/** Time for a few retries, so that a receiver's restart wakes nobody. */
const WEBHOOK_FAILING_MS = 60_000;
/** Deliveries give way to accepts, so a burst must have time to pass. */
const WEBHOOK_LAG_SECONDS = 300;

/** How long a fault must last before its alarm rises. The other alarms' conditions already include a duration. */
const holds = ({ alarmHoldMs, noWorkersHoldMs }: Timings): Partial<Record<AlarmName, number>> => ({
  // A process that is the last to leave an old primary finds that it lacks the others' commits.
  books_rewound: Math.min(alarmHoldMs, 2000),
  postgres_down: alarmHoldMs,
  redis_down: alarmHoldMs,
  no_workers: noWorkersHoldMs,
  accepts_stalled: alarmHoldMs,
  clock_skew: alarmHoldMs,
});

/** What is missing could not be read. */
export interface Readings {
  now: number;
  postgres: StoreReading;
  redis: StoreReading;
  /** The latest internal error of any process, or null if none is recent. */
  recentError?: string | null;
  queue?: QueueReading;
  webhooks?: WebhookHealth;
  cadence?: Cadence;
  trouble?: Trouble;
}

/** What is wrong at this moment. */
export function findFaults(readings: Readings, { stalledMs }: Timings): Verdicts {
  const { now, postgres, redis, recentError, queue, webhooks, cadence, trouble } = readings;
  return {
    books_rewound: rewound(postgres),
    postgres_down: postgres.rewound ? null : postgres.fault && `Postgres cannot be used: ${postgres.fault}.`,
    redis_down: redis.fault && `Redis cannot be used: ${redis.fault}.`,
    internal_errors:
      recentError && `Something failed that is no outage. The latest: ${recentError.replace(/\.$/, "")}.`,
    // Workers cannot beat on a Redis that takes no writes.
    no_workers: queue && redis.offset && noWorkers(queue, stalledMs),
    accepts_stalled: queue && stalled(queue, stalledMs),
    failed_jobs: queue && (queue.failedJobs > 0 ? `${counted(queue.failedJobs, "accept job")} failed.` : null),
    clock_skew: postgres.offset && redis.offset && skew({ Postgres: postgres.offset, Redis: redis.offset }),
    counterparty_failing: trouble && allAcceptsFail(trouble),
    cadence_drop: cadence && dropped(cadence),
    counterparty_silent: trouble && silent(trouble),
    webhook_failing: webhooks && (failing(webhooks, now) ?? lagging(webhooks)),
  };
}

/** A Postgres that is down cannot be judged. */
function rewound({ rewound, fault }: StoreReading): string | null | undefined {
  if (rewound) return `The database has gone back in time, so nothing is served: ${fault}.`;
  return fault ? undefined : null;
}

/** An edge that has just started cannot tell how long the job that it found has waited, so it clears no alarm. */
function untaken(
  { untakenMs, untakenFromStart }: QueueReading,
  stalledMs: number,
  fault: string,
): string | null | undefined {
  if (untakenMs >= stalledMs) return fault;
  return untakenFromStart ? undefined : null;
}

function noWorkers(queue: QueueReading, stalledMs: number): string | null | undefined {
  const { workers, paused, activeJobs } = queue;
  if (workers === 0) return "No worker is running.";
  if (paused || activeJobs > 0) return null;
  return untaken(queue, stalledMs, `No worker takes jobs, with ${counted(workers, "worker")} alive.`);
}

function stalled(queue: QueueReading, stalledMs: number): string | null | undefined {
  const oldest = oldestMs(queue);
  const backlog = `${counted(waiting(queue), "accept")} waiting, the oldest for ${duration(oldest)}.`;
  if (queue.paused) return `The accept queue is paused. ${waiting(queue) > 0 ? backlog : "No accept is waiting yet."}`;
  if (oldest >= stalledMs) return backlog + whyPostponed(queue);
  if (queue.newerWithdrawals > 0) {
    return `${counted(queue.newerWithdrawals, "recorded withdrawal")} can be read only by a worker of a newer release.`;
  }
  // Accepts do not wait for their jobs, but jobs that nobody takes fill Redis.
  return untaken(queue, stalledMs, `No job was taken from the queue for ${duration(queue.untakenMs)}.`);
}

/** Of the counterparty that has waited longest, among those with an accept that is put off. */
function whyPostponed({ backlog }: QueueReading): string {
  const [longest] = backlog.filter((row) => row.oldestPostponed).sort((a, b) => b.oldestMs - a.oldestMs);
  const reason = longest?.oldestPostponed?.reason.replace(/\.$/, "");
  return longest ? ` One of ${longest.counterpartyId}'s is put off: ${reason}.` : "";
}

function skew(stores: Record<string, Offset>): string | null {
  const clocks = Object.entries<Offset>({ ...stores, "an edge": [0, 0] });
  const gaps = clocks.flatMap(([fast, [least]]) =>
    clocks.map(([slow, [, most]]) => ({ fast, slow, ms: least - most })),
  );
  const { fast, slow, ms } = gaps.reduce((widest, gap) => (gap.ms > widest.ms ? gap : widest));
  return ms > SKEW_MS ? `The clock of ${fast} is ${duration(ms)} ahead of that of ${slow}.` : null;
}

function dropped(cadence: Cadence): string | null | undefined {
  if (cadence.kind !== "dropped") return cadence.kind === "normal" ? null : undefined;
  const { trades, minutes, usual } = cadence;
  return `${counted(trades, "trade")} in the last ${duration(minutes * 60_000)}, where ${figure(usual)} are usual.`;
}

function allAcceptsFail({ failing }: Trouble): string | null {
  const who = listed(failing, ({ failures, since }) => `${figure(failures)} since ${since}`);
  return who && `Every accept is refused, or rejected for a limit, from ${who}.`;
}

function silent({ silent }: Trouble): string | null {
  const who = listed(silent, ({ lastTradeAt }) => `last trade ${lastTradeAt ?? "not known"}`);
  return who && `While others trade, the usual trades have stopped from ${who}.`;
}

function listed<Facts>({ count, named }: Troubled<Facts>, describe: (facts: Facts) => string): string | null {
  if (count === 0) return null;
  const more = count > named.length ? ` and ${figure(count - named.length)} more` : "";
  return named.map((one) => `${one.id} (${describe(one)})`).join(", ") + more;
}

/** By the alarms that are about counterparties. */
export const troubledBy = ({ failing, silent }: Trouble): [AlarmName, Troubled][] => [
  ["counterparty_failing", failing],
  ["counterparty_silent", silent],
];

function failing({ failing }: WebhookHealth, now: number): string | null {
  const lasting = failing.filter(({ since, disabled }) => disabled || now - Date.parse(since) >= WEBHOOK_FAILING_MS);
  const [first] = lasting;
  if (!first) return null;
  const state = first.disabled ? "is disabled" : `has been failing since ${first.since}`;
  const others = lasting.length > 1 ? ` It is the first of ${lasting.length}.` : "";
  return `Webhook ${first.id} (to ${hostOf(first.url)}) ${state}.${others}`;
}

/** A paused queue fails nothing, and one event that is always refused hides among successes. */
function lagging({ lagSeconds }: WebhookHealth): string | null {
  if (lagSeconds <= WEBHOOK_LAG_SECONDS) return null;
  return `An event has waited ${duration(1000 * lagSeconds)} for a webhook. Deliveries give way to accepts, so a long flood of those can cause this.`;
}

/** Withholds the verdict on a fault until it has lasted, so that a blip raises nothing. */
export class Debouncer {
  readonly #firstSeen = new Map<AlarmName, number>();

  constructor(private readonly timings: Timings) {}

  judge(faults: Verdicts, nowMs: number): Verdicts {
    const verdicts = { ...faults };
    for (const name of ALARM_NAMES) {
      const firstSeen = this.#firstSeen.get(name) ?? nowMs;
      if (!faults[name]) this.#firstSeen.delete(name);
      else {
        this.#firstSeen.set(name, firstSeen);
        if (nowMs - firstSeen < (holds(this.timings)[name] ?? 0)) verdicts[name] = undefined;
      }
    }
    return verdicts;
  }
}
