import { goodUntil } from "../../access/revocations.ts";
import { Ledger, lockCounterparties, lockInstruments } from "../../books/limits/ledger.ts";
import { findReservations } from "../../books/limits/reservations.ts";
import { RESTRICTIONS } from "../../books/quotes/gate.ts";
import { groupsOf, lockGroups } from "../../books/quotes/groups.ts";
import { isLive } from "../../books/quotes/quote.ts";
import { instrumentsOf, lockQuotesToDecide, type QuoteToDecide, unreservedDealsOf } from "../../books/quotes/store.ts";
import type { FirstAccepts } from "../../books/quotes/withdraw.ts";
import { Booking } from "../../books/trades/book.ts";
import { byId } from "../../platform/collections.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { array, sql } from "../../platform/postgres/sql.ts";
import { allAtOnce, NOW } from "../../platform/postgres/statement.ts";
import type { Attempt, PendingAccept } from "../inbox/record.ts";
import { deleteSaved, findSaved, merged, savedCredentialsOf } from "../inbox/saved.ts";
import type { Outstanding } from "../withdrawals/records.ts";
import { type Applied, Decisions } from "./decisions.ts";
import { findOutcomes } from "./outcome-store.ts";
import { Rivals } from "./rivals.ts";

// Step 4 of an accept: the transaction that decides it, with all the others of its batch.

/** What a batch must know of Redis, beside its own records. */
export interface Arrivals {
  /** As of just after the records were read. */
  withdrawals: Outstanding;
  readWithdrawals(): Promise<Outstanding>;
  firstAccepts: FirstAccepts;
}

/** Decides accepts of different quotes, usually in two round trips: one to lock and read, and one to write and commit. */
export function applyAccepts(postgres: Postgres, recorded: PendingAccept[], arrivals: Arrivals): Promise<Applied> {
  const quoteIds = recorded.map((accept) => accept.quoteId);
  const credentials = new Set(recorded.flatMap((accept) => accept.attempts.map((attempt) => attempt.credentialId)));
  return postgres.transaction(async (tx) => {
    const [, locked, counterparties, instruments, [reservations, outcomes, saved, revoked, restrictions, now]] =
      await tx.pipeline(
        lockGroups(groupsOf(quoteIds)),
        lockQuotesToDecide(quoteIds),
        lockCounterparties(recorded.map((accept) => accept.counterpartyId)),
        lockInstruments(instrumentsOf(quoteIds)),
        // The reads come after the locks, so that they see what was committed while we waited.
        allAtOnce(
          findReservations(unreservedDealsOf(quoteIds)),
          findOutcomes(quoteIds),
          findSaved(quoteIds),
          goodUntil(sql`${array("text", [...credentials])} || ${savedCredentialsOf(quoteIds)}`),
          RESTRICTIONS,
          NOW,
        ),
      );
    const batch = inOrderOfArrival(recorded, saved, revoked);
    // An attempt that only Postgres showed us may be later than our look at the withdrawals.
    const looksAgain = batch.some(({ accept, attempt }) => attempt && !accept.attempts.includes(attempt));
    const withdrawals = looksAgain ? await arrivals.readWithdrawals() : arrivals.withdrawals;

    const quotes = byId(locked);
    const stored = new Map(outcomes.map(({ quoteId, body }) => [quoteId, body]));
    const booking = new Booking(new Ledger(counterparties, instruments, reservations), now, recorded.length);
    const decisions = new Decisions(locked, booking, looksAgain ? await tx.run(RESTRICTIONS) : restrictions, now);
    const { applied } = decisions;

    const inBatch = new Set(batch.map(({ accept }) => accept.quoteId));
    const siblings = locked.filter((quote) => quote.groupId && isLive(quote) && !inBatch.has(quote.id));
    const rivals = await Rivals.find(tx, siblings, arrivals.firstAccepts);

    /** Puts an accept off if something that arrived before it may still end its quote, and says whether it did. */
    function defers(quote: QuoteToDecide, accept: PendingAccept, { stamp }: Attempt): boolean {
      const earlier = rivals.before(quote, stamp);
      if (!isLive(quote) || (earlier.length === 0 && !withdrawals.mayPrecede(quote, stamp))) return false;
      applied.deferred.push(accept, ...earlier);
      rivals.add(quote, stamp);
      saved.delete(quote.id);
      return true;
    }

    for (const { accept, attempt } of batch) {
      const { quoteId, counterpartyId } = accept;
      const quote = quotes.get(quoteId);
      if (quote?.counterpartyId !== counterpartyId) applied.unknown.push({ quoteId, counterpartyId, body: null });
      else if (!attempt) applied.dropped.push(accept);
      else if (!defers(quote, accept, attempt)) decisions.make(quote, attempt, stored.get(quoteId));
    }

    const done = [...saved].flatMap(([quoteId, attempts]) => attempts.map((attempt) => ({ quoteId, attempt })));
    tx.write(...decisions.writes(), ...deleteSaved(done));
    return applied;
  }, "prepared");
}

/** Each accept that has an attempt in either store, with the first that counts, if its credentials left it one. */
function inOrderOfArrival(recorded: PendingAccept[], saved: Map<string, Attempt[]>, revoked: Map<string, number>) {
  const counts = ({ credentialId, receivedAt }: Attempt) => receivedAt <= (revoked.get(credentialId) ?? Infinity);
  return recorded
    .map((accept) => ({ accept, attempts: merged(accept.attempts, saved.get(accept.quoteId)) }))
    .filter(({ attempts }) => attempts.length > 0)
    .map(({ accept, attempts }) => ({ accept, attempt: attempts.find(counts) }))
    .sort((a, b) => (a.attempt?.stamp ?? 0) - (b.attempt?.stamp ?? 0));
}
