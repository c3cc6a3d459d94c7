import { BOUNDS } from "../../platform/bounds.ts";
import type { PendingAccept, Wait } from "../inbox/record.ts";

// Why an accept is slow. Only an accept that something holds up has any waits, so no other pays for them.

/** The reason for any time in which nothing else held an accept up. */
export const QUEUED = "it is queued for a worker";

export interface Period extends Wait {
  ms: number;
}

/** Adds a wait, unless it only continues the last. Past the bound, the shortest wait is counted to the one before it. */
export function withWait(waits: Wait[] | undefined, next: Wait): Wait[] {
  if (waits?.at(-1)?.reason === next.reason) return waits;
  if (!waits || waits.length < BOUNDS.waitsPerAccept) return [...(waits ?? []), next];
  const lengths = waits.map(({ since }, i) => (waits[i + 1] ?? next).since - since);
  const shortest = lengths.indexOf(Math.min(...lengths));
  return [...waits.filter((_, i) => i !== shortest), next];
}

/** The time from an accept's arrival until `end`, cut up by what it waited for. It has at least one period. */
export function periodsOf(receivedAt: number, waits: Wait[] | null | undefined, end: number): Period[] {
  const queued = { since: receivedAt, reason: QUEUED };
  const periods = [queued, ...(waits ?? [])]
    .map(({ since, reason }) => ({ since: Math.max(since, receivedAt), reason }))
    .map((wait, i, all) => ({ ...wait, ms: (all[i + 1]?.since ?? end) - wait.since }))
    .filter(({ ms }) => ms > 0);
  return periods.length > 0 ? periods : [{ ...queued, ms: 0 }];
}

/**
 * The last time that a worker could decide nothing, as in a pause or an outage. The worker remembers that itself,
 * since telling Redis would cost a write for each accept of the backlog.
 */
export class Stall {
  #last = { reason: "", since: 0, until: 0 };
  #isOver = true;
  #passAt = 0;

  /** `now` is by the clock of `receivedAt`, and is NaN if no accept waits. */
  notePass(now: number): void {
    this.#passAt = now || 0;
    if (!this.#isOver) this.#last.until = this.#passAt;
  }

  /** The latest pass could decide nothing. */
  begin(reason: string): void {
    if (this.#isOver || reason !== this.#last.reason) this.#last = { reason, since: this.#passAt, until: this.#passAt };
    this.#isOver = false;
  }

  end(): void {
    this.#isOver = true;
  }

  /** Adds the stall to the waits of an accept that sat through it. */
  addTo(accept: PendingAccept): PendingAccept {
    const { reason, since, until } = this.#last;
    const knownUntil = accept.waits?.at(-1)?.since ?? accept.attempts[0]?.receivedAt ?? until;
    if (until <= knownUntil) return accept;
    const stalled = withWait(accept.waits, { since: Math.max(since, knownUntil), reason });
    return { ...accept, waits: withWait(stalled, { since: until, reason: QUEUED }) };
  }
}
