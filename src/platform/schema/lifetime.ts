import { invalid } from "../refusal.ts";
import { addSeconds, type Instant } from "../time.ts";
import { optional, time, wholeNumber } from "./fields.ts";

const MAX_DAYS = 90;
const MAX_SECONDS = MAX_DAYS * 86_400;

export const ttlSeconds = wholeNumber(1, MAX_SECONDS);

/** The two ways to say when a quote or an order expires. */
export const lifetime = {
  ttlSeconds: optional(ttlSeconds).openapi({ description: "Or give `expiresAt`.", example: 30 }),
  expiresAt: optional(time).openapi({ description: `At most ${MAX_DAYS} days ahead.` }),
};

export interface Lifetime {
  ttlSeconds: number | null;
  expiresAt: Instant | null;
}

/** This is no part of a schema because it depends on the time, and a repeat must not be judged by the time again. */
export function expiryOf({ ttlSeconds, expiresAt }: Lifetime, now: Instant, pathPrefix = ""): Instant {
  const refuse = (message: string) => invalid({ path: `${pathPrefix}expiresAt`, message });
  if (ttlSeconds !== null && expiresAt !== null) throw refuse("cannot be given together with ttlSeconds");
  if (ttlSeconds !== null) return addSeconds(now, ttlSeconds);
  if (expiresAt === null) throw refuse("or ttlSeconds is required");
  if (expiresAt <= now) throw refuse(`is in the past (it is now ${now})`);
  if (expiresAt > addSeconds(now, MAX_SECONDS)) throw refuse(`must be at most ${MAX_DAYS} days ahead`);
  return expiresAt;
}
