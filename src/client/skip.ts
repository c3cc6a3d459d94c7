import type { Change, Intent } from "./store.ts";

// Which stored intents are unsafe to send again unasked.

/** Long enough for a relaunch. After that, a change may no longer be what its author wants. */
const MAX_AGE_MS = 15 * 60_000;

export type SkipReason = "other_key" | "superseded" | "old";

/** Asked once for each reason to skip an intent. It is finished only if every answer is true. */
export type Adopt = (intent: Intent, reason: SkipReason) => boolean;

export function reasonsToSkip(intent: Intent, owner: string, now: number): SkipReason[] {
  const reasons: SkipReason[] = [];
  // Under another party's key, an order would be that party's.
  if (intent.owner !== owner) reasons.push("other_key");
  if (intent.superseded) reasons.push("superseded");
  if ("change" in intent && !hasExpiry(intent.change) && now - intent.savedAt > MAX_AGE_MS) reasons.push("old");
  return reasons;
}

/** The server itself refuses an order, a quote or a batch of quotes that comes too late. */
const hasExpiry = ({ body }: Change) => "expiresAt" in body || "quotes" in body || "replacements" in body;

/** What a PUT sets, and nothing for another intent. A symbol is read in any letter case. */
export const targetOf = (intent: Intent) =>
  "change" in intent && intent.change.method === "PUT" ? intent.change.path.toLowerCase() : undefined;
