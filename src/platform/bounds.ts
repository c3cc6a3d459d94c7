/** The long waits of an edge and a worker. They are not settings: the code that starts a process hands them in. */
export const TIMINGS = {
  /** Supervisors commonly kill a process 10 s after SIGTERM, so it exits by itself before that. */
  shutdownMs: 8000,
  /** A frozen process loses its locks in Postgres after this long. */
  abandonedMs: 4000,
  /** Longer than `abandonedMs`, so that a statement outwaits a frozen holder of its lock. */
  statementMs: 8000,
  /** An accept that has waited this long has probably lost its job, and the sweep takes it up. */
  overdueMs: 5000,
  /** The wait for a relayed accept's outcome. Short enough that a relay hears our 503 before its own time-out. */
  relayWaitMs: 4000,
  /** For a whole attempt at a webhook, from the look-up of the name to the end of the answer. */
  webhookTimeoutMs: 15_000,
  /** Between two looks at the feed when nothing wakes a process. It finds what a lost wake-up was for. */
  feedRestMs: 1000,
  /** Between two judgements of the alarms. */
  alarmRestMs: 1000,
  /** A Postgres that takes longer than this over a trivial statement counts as down. */
  alarmProbeMs: 3000,
  /** How long a fault must last before its alarm rises. */
  alarmHoldMs: 5000,
  /** The same for `no_workers`, with time for a worker to restart. */
  noWorkersHoldMs: 8000,
  /** A backlog this old has stalled. It is twice `overdueMs`, so that the sweep has had its turn. */
  stalledMs: 10_000,
};

export type Timings = typeof TIMINGS;
