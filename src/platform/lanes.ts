/** Runs work when its lane's turn has come. */
export type Turn = <T>(work: () => T | Promise<T>) => Promise<T>;

export interface LaneLimits {
  /** How many seats all running work may fill. */
  seats: number;
  /** How many seats one lane may fill. By default, all. */
  seatsOf?(lane: string): number;
  /** Work that has queued for this long never runs, and fails with `timedOut`. */
  timeoutMs: number;
  timedOut(): Error;
}

interface Queued {
  seats: number;
  start(): void;
}

interface Lane {
  name: string;
  seats: number;
  queue: Set<Queued>;
  seatsFilled: number;
  /** Seats times milliseconds, counted from where `Lanes.#workDone` stood when the lane became busy. */
  workDone: number;
}

/** The work that a lane would have had done, were its head and all its running work to take 1 ms. The lowest goes first. */
const rankOf = (lane: Lane, head: Queued) => lane.workDone + lane.seatsFilled + head.seats;

/**
 * Fair queuing, as in Kubernetes' API Priority and Fairness. Each lane is first in, first out. A free seat goes to the
 * lane that has had the least work done, so a lane with a long queue or heavy work delays a quiet one by at most the
 * work that is already running.
 */
export class Lanes {
  readonly #lanes = new Map<string, Lane>();
  /** The lanes that have work queued. */
  readonly #waiting = new Set<Lane>();
  #seatsFilled = 0;
  /** How far the lanes have been served. A lane that was idle starts here, so it cannot save up a claim. */
  #workDone = 0;

  constructor(private readonly limits: LaneLimits) {}

  /**
   * Runs `work` in this lane's turn. Work that is wider than the lane fills the whole lane. If the lane is full when the
   * work ends, it leaves those seats empty for `restMs`, and other lanes go on.
   */
  async run<T>(
    name: string,
    width: number,
    work: () => T | Promise<T>,
    restMs?: (workMs: number) => number,
  ): Promise<T> {
    const lane = this.#lanes.get(name) ?? {
      name,
      seats: this.#seatsOf(name),
      queue: new Set(),
      seatsFilled: 0,
      workDone: this.#workDone,
    };
    this.#lanes.set(name, lane);
    const seats = Math.min(width, lane.seats);
    // With nothing queued, there is nobody to be fair to.
    if (this.#waiting.size === 0 && this.#fits(lane, seats)) this.#seat(lane, seats);
    else await this.#queue(lane, seats);
    const began = performance.now();
    try {
      return await work();
    } finally {
      const workMs = performance.now() - began;
      lane.workDone += seats * workMs;
      const rest = restMs && lane.seatsFilled >= lane.seats ? restMs(workMs) : 0;
      this.#seatsFilled -= seats;
      if (rest > 0) setTimeout(() => this.#free(lane, seats), rest);
      this.#free(lane, rest > 0 ? 0 : seats);
    }
  }

  #fits(lane: Lane, seats: number): boolean {
    return lane.seatsFilled + seats <= lane.seats && this.#seatsFilled + seats <= this.limits.seats;
  }

  #seat(lane: Lane, seats: number): void {
    lane.seatsFilled += seats;
    this.#seatsFilled += seats;
    this.#workDone = Math.max(this.#workDone, lane.workDone);
  }

  #free(lane: Lane, seats: number): void {
    lane.seatsFilled -= seats;
    if (lane.seatsFilled === 0 && lane.queue.size === 0) this.#forget(lane);
    this.#dispatch();
  }

  /**
   * An idle lane's work moves the starting point on. Otherwise callers who send one call at a time would start level
   * each time, and pass a waiting lane for ever. It moves no further than it takes to put newcomers behind those who wait.
   */
  #forget(idle: Lane): void {
    this.#lanes.delete(idle.name);
    for (const lane of this.#waiting) {
      const [head] = lane.queue;
      if (head) this.#workDone = Math.max(this.#workDone, Math.min(idle.workDone, rankOf(lane, head)));
    }
  }

  /** Resolves once the work has its seats. */
  #queue(lane: Lane, seats: number): Promise<void> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#dequeue(lane, queued);
        this.#free(lane, 0);
        reject(this.limits.timedOut());
      }, this.limits.timeoutMs);
      const queued = {
        seats,
        start() {
          clearTimeout(timer);
          resolve();
        },
      };
      lane.queue.add(queued);
      this.#waiting.add(lane);
      this.#dispatch();
    });
  }

  #dequeue(lane: Lane, queued: Queued): void {
    lane.queue.delete(queued);
    if (lane.queue.size === 0) this.#waiting.delete(lane);
  }

  #dispatch(): void {
    for (let next = this.#next(); next; next = this.#next()) {
      const [lane, queued] = next;
      // Narrower work does not slip past, or wide work would never start.
      if (!this.#fits(lane, queued.seats)) return;
      this.#dequeue(lane, queued);
      this.#seat(lane, queued.seats);
      queued.start();
    }
  }

  /** Of the lanes that have room for their head, the one with the lowest rank. */
  #next(): [Lane, Queued] | undefined {
    let next: [Lane, Queued] | undefined;
    let least = Number.POSITIVE_INFINITY;
    for (const lane of this.#waiting) {
      const [head] = lane.queue;
      if (!head || lane.seatsFilled + head.seats > lane.seats) continue;
      const rank = rankOf(lane, head);
      if (rank < least) [next, least] = [[lane, head], rank];
    }
    return next;
  }

  #seatsOf(name: string): number {
    return this.limits.seatsOf?.(name) ?? this.limits.seats;
  }
}
