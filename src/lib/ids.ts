import { randomBytes } from "node:crypto";
import { v7 } from "uuid";
import type { Instant } from "./time.ts";

/** Makes up to `count` UUIDv7s, which carry the given time and sort in the order in which they are made. */
export function idsAt(time: Instant, count: number): () => string {
  const msecs = Date.parse(time);
  const random = randomBytes(16 * count);
  let seq = -1;
  return () => {
    seq++;
    return v7({ msecs, seq, random: random.subarray(16 * seq, 16 * seq + 16) });
  };
}

export const idAt = (time: Instant) => idsAt(time, 1)();

/** Sorts before every id of this time or later, and after every earlier one. */
export const firstIdAt = (time: Instant) => v7({ msecs: Date.parse(time), seq: 0, random: new Uint8Array(16) });

export const UUID = /^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}$/;
