import { type Keyspace, redisOutage } from "../../platform/redis.ts";
import { type Instant, instant } from "../../platform/time.ts";
import type { Outcome, Result } from "../accepts/outcome.ts";
import type { PendingAccept } from "./record.ts";

// Redis counts a repeat on arrival if it finds a record. Any other repeat looks new until a
// worker finds the stored outcome, and is counted when its record is cleared.

export type LateRepeat = [quoteId: string, receivedAt: number, requestId: string];

export interface Repeats {
  /** Not counting the first attempt. */
  count: number;
  lastAt: Instant;
  lastRequestId: string | null;
}

/** When this accept arrived, if that was after the attempt that was decided. Else it is that attempt, read again. */
export function lateArrival({ attempts }: PendingAccept, outcome: Pick<Outcome, "receivedAt">): number | undefined {
  const receivedAt = attempts[0]?.receivedAt ?? 0;
  return receivedAt > Date.parse(outcome.receivedAt) ? receivedAt : undefined;
}

/** The late repeats among accepts, given the outcomes that were already stored for them. */
export function lateRepeats(accepts: PendingAccept[], stored: Result[]): LateRepeat[] {
  if (stored.length === 0) return [];
  const bodies = new Map(stored.map(({ quoteId, body }) => [quoteId, body]));
  return accepts.flatMap((accept): LateRepeat[] => {
    const body = bodies.get(accept.quoteId);
    const receivedAt = body && lateArrival(accept, JSON.parse(body));
    return receivedAt ? [[accept.quoteId, receivedAt, accept.attempts.at(-1)?.rid ?? ""]] : [];
  });
}

/** Undefined if none was counted, or the count is no longer kept. */
export async function readRepeats({ redis, prefix }: Keyspace, quoteId: string): Promise<Repeats | undefined> {
  const [count, last, lastRequestId] = await Promise.all([
    redis.hget(`${prefix}:repeats`, quoteId),
    redis.zscore(`${prefix}:repeats:last`, quoteId),
    redis.hget(`${prefix}:repeats:ids`, quoteId),
  ]).catch(redisOutage);
  return count && last ? { count: Number(count), lastAt: instant(Number(last)), lastRequestId } : undefined;
}
