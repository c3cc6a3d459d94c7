/** Gives each caller a few turns at once. The rest of its work queues up, so it cannot crowd out anyone else's. */
export class Turns {
  readonly #callers = new Map<string, { running: number; queued: (() => void)[] }>();

  constructor(private readonly atOnce: number) {}

  /** How much of a caller's work is running or queued. */
  inFlight(caller: string): number {
    const { running = 0, queued = [] } = this.#callers.get(caller) ?? {};
    return running + queued.length;
  }

  async take<T>(caller: string, work: () => T | Promise<T>): Promise<T> {
    const state = this.#callers.get(caller) ?? { running: 0, queued: [] };
    this.#callers.set(caller, state);
    if (state.running < this.atOnce) state.running++;
    else await new Promise<void>((start) => state.queued.push(start));
    try {
      return await work();
    } finally {
      // The turn passes straight to the next in line.
      const next = state.queued.shift();
      if (next) next();
      else if (--state.running === 0) this.#callers.delete(caller);
    }
  }
}
