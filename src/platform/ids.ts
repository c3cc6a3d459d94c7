import { randomBytes, randomInt } from "node:crypto";
import { v7 } from "uuid";
import { type Instant, instant } from "./time.ts";

/** Makes up to `count` UUIDv7s, which carry the given time and sort in the order in which they are made. */
export function idsAt(time: Instant, count: number): () => string {
  const msecs = Date.parse(time);
  // Steps of random size from a random start: a plain count would show one counterparty the others' volume.
  const maxStep = Math.floor(2 ** 30 / (count + 1));
  let seq = randomInt(2 ** 30);
  // Drawn all at once: a draw for each id would cost more than the rest of it.
  let random = randomBytes(16 * count);
  return () => {
    seq += 1 + randomInt(maxStep);
    const id = v7({ msecs, seq, random });
    random = random.subarray(16);
    return id;
  };
}

export const idAt = (time: Instant) => idsAt(time, 1)();

/** Sorts before every id of this time or later, and after every earlier one. */
export const firstIdAt = (time: Instant) => v7({ msecs: Date.parse(time), seq: 0, random: new Uint8Array(16) });

export const UUID = /^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}$/;

/** The time that a UUIDv7 carries. */
export const timeOf = (id: string): Instant => instant(Number.parseInt(id.slice(0, 8) + id.slice(9, 13), 16));
