import assert from "node:assert";

// The sizes and times that calls, accepts and withdrawals meet on their way, and the order that must hold among them.

export const BOUNDS = {
  /** The items of a batch, and of one call to Redis. Lua takes about 8,000 values to a call. */
  batch: 1000,
  /** A transaction of this many takes some 80 ms, which is the longest that a backlog delays another's accept. */
  acceptsPerTransaction: 1000,
  /** The most of one counterparty's accepts in a transaction while others are sending too, so that theirs wait little. */
  smallShare: 100,
  /** How many reasons for waiting are kept of one accept. */
  waitsPerAccept: 8,

  // What one edge holds. A call weighs one for each item, or more if it is long: see api/http/scheduler.ts.

  /** A single accept costs an edge about as much as this many items of a batch. */
  singleAccept: 4,
  /** One counterparty's accepts that wait for their stamps: four full batches, or 1,000 singles. */
  unstamped: 4000,
  /** All counterparties' together: about what is stamped in 200 ms. Past it, each gets an equal share. */
  unstampedInAll: 12_000,
  /** With more than this open, a counterparty's accepts keep their place in its lane until their turn to be answered. */
  flood: 12_000,
  /** One counterparty's changes, and apart from those its reads. Calls with no valid key have as many in all. */
  calls: 256,
  /** The same for the desk and for ops. The desk's brakes have no bound. */
  deskCalls: 10_000,
  /** While a quiet caller is active, how many calls of busy counterparties get their outcomes in one turn of the event loop. */
  answersPerTurn: { all: 32, lane: 8 },
  /** Requests for one of the pages. */
  pageCalls: 1000,
  exports: 4,
  /** All of one counterparty's calls, also those that only wait: 100 full batches, or 10,000 other calls. */
  open: 100_000,

  /** A counterparty's pending orders and open requests together. */
  ordersAndRequests: 10_000,
  /** How many quotes, prices and scopes the recorded withdrawals may name. Past that, one gets a stamp but no record. */
  recorded: { deskQuotes: 20_000, deskPrices: 100_000, deskScopes: 1000, counterparty: 256 },
} as const;

/** Postgres connections of one process. */
export const CONNECTIONS = {
  /** Calls in their lanes, and the loops. */
  shared: 10,
  /** Of those, what the lanes may fill: in all, one lane of the desk's, and any other lane. */
  lanes: { all: 8, desk: 4, other: 2 },
  /** Of the lanes' seats, what links' reads may fill together. */
  pages: 4,
  /** For the desk's brakes: in all, and for one kind of brake. */
  brakes: { all: 4, kind: 3 },
  /** For the quick reads that accepts depend on. */
  lookups: 3,
  /** One to read each export, and one to spool it. */
  exports: 2 * BOUNDS.exports,
} as const;

export const WAITS = {
  /** The longest that a 429 is held back. Sent at once, it would let a looping client fill the event loop. */
  refusalMs: 900,
  /** For a turn in a lane. Then the call gets a 503, as when Postgres is down. */
  turnMs: 3000,
  /** After a quiet call, an edge keeps headroom for this long: see api/http/headroom.ts. */
  headroomMs: 2000,
  /** The longest that a full lane rests between two turns. */
  maxRestMs: 250,

  /** For a lock, in Postgres. After that, the wait goes on in the process: see postgres/locked-rows.ts. */
  lockMs: 50,
  /** What that grows to, for a row that is always locked but never by the same holder. */
  maxLockMs: 400,
  /** The same for a worker's batch, which may have to follow another worker's. */
  batchLockMs: 100,
  /** Between two looks at the rows that are locked. */
  lockWatchMs: 20,
  /** A replace gives up on credit that has been locked for this long, and only cancels. */
  stuckRowMs: 500,
  /** How long in all a withdrawal waits for locks, before its edge leaves it to the workers. */
  withdrawalLockMs: 2000,
  /** The edge that took a withdrawal has this long, and then a worker finishes it. */
  withdrawalMs: 3000,

  /** A published result can be lost, so a caller who waits has Postgres read this often (a batch less often). */
  lookupRestMs: 1000,
  /** For one such read, and for the other quick reads that accepts depend on. */
  lookupMs: 1000,
  /** For a fresh copy of the keys, links or relays, when a call names one that the edge does not know. */
  unknownKeyMs: 2500,
  /** For saving an accept in Postgres before a 202. After that it rests on Redis, if Redis is durable. */
  saveMs: 1500,
  /** For Postgres to say whether a link reaches a quote. After that, the accept is recorded, and a worker checks it. */
  reachMs: 100,
  /** Between two jobs of one edge. */
  jobGapMs: 100,

  /** For Redis to connect or answer. Twice this is the longest that a caller waits to hear that Redis is unavailable. */
  redisMs: 1500,
  /** For a connection to Postgres, new or free. */
  connectMs: 3000,

  /** A worker that nothing wakes looks for accepts this often. */
  pollMs: 250,
  /** After a batch of several counterparties' accepts, a worker keeps to `smallShare` for this long. */
  smallSharesMs: 2000,
  /** A counterparty's queue is left to the worker that last served it for this long. */
  leaseMs: 1000,
  /** The longest that an accept is put off at a time. */
  maxRetryMs: 5000,
  /** An accept that took this long has what it waited for logged, and stored with its outcome. */
  slowAcceptMs: 250,

  /** For a tracing SDK to send its last spans, once a process has closed. */
  flushSpansMs: 1500,
} as const;

/** The long waits of an edge and a worker. They are not settings: the code that starts a process hands them in. */
export const TIMINGS = {
  /** Supervisors commonly kill a process 10 s after SIGTERM, so it exits by itself before that. */
  shutdownMs: 8000,
  /** A frozen process loses its locks in Postgres after this long. */
  abandonedMs: 4000,
  /** For one statement, and for all the locks that a command other than a withdrawal waits for. */
  statementMs: 8000,
  /** Between two looks for saved accepts that Redis has lost. */
  recoveryRestMs: 1000,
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
  /** A backlog this old has stalled. */
  stalledMs: 10_000,
  /** A counterparty whose accepts have all failed for this long is failing. */
  failingMs: 60_000,
  /** An alarm rises anew for a further counterparty after this long for each that it has named. */
  renoticeMs: 60_000,
};

export type Timings = typeof TIMINGS;

assert(BOUNDS.unstamped >= BOUNDS.singleAccept * BOUNDS.batch, "a lane holds as many singles as a batch has items");
assert(BOUNDS.unstamped < BOUNDS.unstampedInAll && BOUNDS.unstampedInAll < BOUNDS.open);
assert(BOUNDS.recorded.counterparty >= BOUNDS.calls, "every withdrawal that a lane admits has room for its record");
assert(CONNECTIONS.lanes.all < CONNECTIONS.shared, "the lanes leave connections for the loops");
assert(2 * CONNECTIONS.lanes.other < CONNECTIONS.lanes.all, "one counterparty's reads and changes leave seats");
assert(CONNECTIONS.pages + CONNECTIONS.lanes.desk <= CONNECTIONS.lanes.all, "open pages leave the desk its seats");
assert(CONNECTIONS.brakes.kind < CONNECTIONS.brakes.all, "a flood of cancels leaves a connection for a halt");
assert(WAITS.maxLockMs < WAITS.stuckRowMs && WAITS.stuckRowMs < WAITS.withdrawalLockMs);
assert(WAITS.withdrawalLockMs < WAITS.withdrawalMs, "an edge gives a withdrawal up before a worker takes it over");
assert(WAITS.pollMs < WAITS.leaseMs && WAITS.leaseMs < WAITS.maxRetryMs);
assert(TIMINGS.shutdownMs + WAITS.flushSpansMs < 10_000, "a process exits before its supervisor kills it");
assert(TIMINGS.abandonedMs < TIMINGS.statementMs, "a command outwaits a frozen holder of its lock");
assert(
  WAITS.maxRetryMs < TIMINGS.stalledMs && WAITS.withdrawalMs < TIMINGS.stalledMs,
  "no alarm for one ordinary wait",
);
