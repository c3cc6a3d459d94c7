import { goodUntil } from "../access/revocations.ts";
import { Ledger, lockCounterparties, lockInstruments } from "../books/limits/ledger.ts";
import { RESTRICTIONS } from "../books/quotes/gate.ts";
import { instrumentsOf, lockQuotesToDecide } from "../books/quotes/store.ts";
import { Booking } from "../books/trades/book.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { array, sql } from "../platform/postgres/sql.ts";
import { NOW } from "../platform/postgres/statement.ts";
import type { Applied } from "./decisions.ts";
import { Decisions } from "./decisions.ts";
import { findOutcomes } from "./outcome-store.ts";
import type { Attempt, PendingAccept } from "./record.ts";
import { deleteSaved, findSaved, merged, savedCredentialsOf } from "./saved.ts";
import type { Outstanding } from "./withdrawals/records.ts";

// Step 4 of an accept: the transaction that decides it, with all the others of its batch.

/** Decides accepts of different quotes in two round trips: one to lock and read, and one to write and commit. */
export function applyAccepts(
  postgres: Postgres,
  recorded: PendingAccept[],
  withdrawals: Outstanding,
): Promise<Applied> {
  const quoteIds = recorded.map((accept) => accept.quoteId);
  const credentials = new Set(recorded.flatMap((accept) => accept.attempts.map((attempt) => attempt.credentialId)));
  return postgres.transaction(async (tx) => {
    const [locked, counterparties, instruments, outcomes, saved, revoked, restrictions, now] = await tx.pipeline(
      lockQuotesToDecide(quoteIds),
      lockCounterparties(recorded.map((accept) => accept.counterpartyId)),
      lockInstruments(instrumentsOf(quoteIds)),
      // The reads come after the locks, so that they see what was committed while we waited.
      findOutcomes(quoteIds),
      findSaved(quoteIds),
      goodUntil(sql`${array("text", [...credentials])} || ${savedCredentialsOf(quoteIds)}`),
      RESTRICTIONS,
      NOW,
    );
    const quotes = new Map(locked.map((quote) => [quote.id, quote]));
    const stored = new Map(outcomes.map(({ quoteId, body }) => [quoteId, body]));
    const booking = new Booking(new Ledger(counterparties, instruments), now, recorded.length);
    const decisions = new Decisions(booking, restrictions, now);
    const { applied } = decisions;

    const counts = ({ credentialId, receivedAt }: Attempt) => receivedAt <= (revoked.get(credentialId) ?? Infinity);
    const inOrderOfArrival = recorded
      .map((accept) => ({ accept, attempts: merged(accept.attempts, saved.get(accept.quoteId)) }))
      .filter(({ attempts }) => attempts.length > 0)
      .map(({ accept, attempts }) => ({ accept, attempt: attempts.find(counts) }))
      .sort((a, b) => (a.attempt?.stamp ?? 0) - (b.attempt?.stamp ?? 0));
    for (const { accept, attempt } of inOrderOfArrival) {
      const { quoteId, counterpartyId } = accept;
      const quote = quotes.get(quoteId);
      if (quote?.counterpartyId !== counterpartyId) applied.unknown.push({ quoteId, counterpartyId, body: null });
      else if (!attempt) applied.dropped.push(accept);
      else if (quote.status === "open" && withdrawals.mayPrecede(quote, attempt.stamp)) applied.deferred.push(accept);
      else decisions.make(quote, attempt, stored.get(quoteId));
    }

    for (const { quoteId } of applied.deferred) saved.delete(quoteId);
    const done = [...saved].flatMap(([quoteId, attempts]) => attempts.map((attempt) => ({ quoteId, attempt })));
    tx.write(...decisions.writes(), ...deleteSaved(done));
    return applied;
  }, "prepared");
}
