import { performance } from "node:perf_hooks";
import { WAITS } from "../../platform/bounds.ts";

/**
 * A call takes several turns of the event loop, one for each trip to a store, so a loop that is always busy makes it
 * slow however fairly its lane is served. While a quiet caller, one with few calls open, is active, this keeps the loop
 * idle half of the time, by saying how long full lanes must rest. Beside 1,000 accepts in flight, it cut another
 * party's accept from 150 ms to about 20.
 */
export class Headroom {
  /** The last two parties that made a quiet call, and when. */
  readonly #quietAt = new Map<string, number>();
  #usage = performance.eventLoopUtilization();
  /** By how much the loop has lately been busy for longer than it has been idle. */
  #overworkMs = 0;

  noteQuietCall(party: string): void {
    this.#quietAt.delete(party);
    this.#quietAt.set(party, performance.now());
    const [oldest = ""] = this.#quietAt.keys();
    if (this.#quietAt.size > 2) this.#quietAt.delete(oldest);
  }

  /** Whether anyone but this party needs it. */
  isNeededBeside(party: string): boolean {
    return [...this.#quietAt].some(([other, at]) => other !== party && performance.now() - at < WAITS.headroomMs);
  }

  restMsFor(party: string, mostMs: number): number {
    if (!this.isNeededBeside(party)) return 0;
    const usage = performance.eventLoopUtilization();
    const { active, idle } = performance.eventLoopUtilization(usage, this.#usage);
    this.#usage = usage;
    this.#overworkMs = Math.min(Math.max(this.#overworkMs + active - idle, 0), WAITS.maxRestMs);
    return Math.floor(Math.min(this.#overworkMs, mostMs));
  }
}
