import type { FirstAccepts } from "../../books/quotes/withdraw.ts";
import type { Inbox } from "./inbox.ts";
import type { Attempt } from "./record.ts";
import { findSaved } from "./saved.ts";

/**
 * Looks for undecided accepts in Postgres, and with `pending` in Redis too. While we hold a live quote's lock, no worker
 * can decide its accept, so what they say stays true.
 */
export const firstAcceptsIn =
  (inbox: Inbox | null): FirstAccepts =>
  async (tx, quoteIds) => {
    const first = new Map<string, number>();
    if (quoteIds.length === 0) return first;
    function note(quoteId: string, [attempt]: Pick<Attempt, "stamp">[]) {
      if (attempt) first.set(quoteId, Math.min(attempt.stamp, first.get(quoteId) ?? Infinity));
    }
    const [saved, recorded = []] = await Promise.all([
      tx.run(findSaved(quoteIds)),
      // A record that cannot be read may be of an earlier accept.
      inbox?.read(quoteIds, (quoteId) => note(quoteId, [{ stamp: 0 }])),
    ]);
    for (const [quoteId, attempts] of saved) note(quoteId, attempts);
    for (const { quoteId, attempts } of recorded) note(quoteId, attempts);
    return first;
  };
