import { isLegacy, revocationIdOf } from "../../access/link-secret.ts";
import { findOutOfReach } from "../../access/reach.ts";
import { type CameTooLate, checkRevocations } from "../../access/revocations.ts";
import { Fills } from "../../books/limits/fill-limit.ts";
import { footprintOf, Ledger, lockCounterparties, lockInstruments } from "../../books/limits/ledger.ts";
import { Reservations } from "../../books/limits/reservations.ts";
import { groupsOf, lockGroups } from "../../books/quotes/groups.ts";
import { isLive } from "../../books/quotes/quote.ts";
import { instrumentsOf, lockQuotesToDecide, type QuoteToDecide } from "../../books/quotes/store.ts";
import type { FirstAccepts } from "../../books/quotes/withdraw.ts";
import { MASS_CANCELS } from "../../books/quotes/withdrawn.ts";
import { Booking } from "../../books/trades/book.ts";
import { WAITS } from "../../platform/bounds.ts";
import { byId } from "../../platform/collections.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { array, sql } from "../../platform/postgres/sql.ts";
import { allAtOnce, NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { isNewer, LEFT_TO_NEWER } from "../format.ts";
import type { Attempt, PendingAccept } from "../inbox/record.ts";
import type { SavedAttempt } from "../inbox/saved.ts";
import { deleteSaved, findSaved, savedCredentialsOf, withLostAttempts } from "../inbox/saved.ts";
import type { Outstanding } from "../withdrawals/cover.ts";
import type { Applied } from "./batch.ts";
import { DecidedBatch } from "./batch.ts";
import { findOutcomes } from "./outcome-store.ts";
import { Rivals } from "./rivals.ts";

// Step 4 of an accept: the transaction that decides it, with all the others of its batch.

/** What a batch must know of Redis, beside its own records. */
export interface Arrivals {
  /** As of just after the records were read. */
  withdrawals: Outstanding;
  firstAccepts: FirstAccepts;
}

/** Decides accepts of different quotes, usually in two round trips: one to lock and read, and one to write and commit. */
export function applyAccepts(postgres: Postgres, recorded: PendingAccept[], arrivals: Arrivals): Promise<Applied> {
  const work = (tx: Transaction) => decideAll(tx, recorded, arrivals);
  return postgres.transaction(work, "prepared", { lockWaitMs: WAITS.batchLockMs });
}

async function decideAll(tx: Transaction, recorded: PendingAccept[], arrivals: Arrivals): Promise<Applied> {
  const quoteIds = recorded.map((accept) => accept.quoteId);
  const credentials = new Set(recorded.flatMap((accept) => accept.attempts.map((attempt) => attempt.credentialId)));
  const [, locked, counterparties, instruments, [outcomes, saved, cameTooLate, massCancels, now]] = await tx.pipeline(
    lockGroups(groupsOf(quoteIds)),
    lockQuotesToDecide(quoteIds),
    lockCounterparties(recorded.map((accept) => accept.counterpartyId)),
    lockInstruments(instrumentsOf(quoteIds)),
    // The reads come after the locks, so that they see what was committed while we waited.
    allAtOnce(
      findOutcomes(quoteIds),
      findSaved(quoteIds),
      checkRevocations(sql`${array("text", [...credentials])} || ${savedCredentialsOf(quoteIds)}`),
      MASS_CANCELS,
      NOW,
    ),
  );
  const quotes = byId(locked);
  const stored = new Map(outcomes.map(({ quoteId, body }) => [quoteId, body]));
  const inBatch = new Set(quoteIds);
  const live = locked.filter(isLive);

  const ledger = new Ledger(counterparties, instruments, new Reservations(live));
  if (ledger.mayHaveReservations) {
    const toCheck = live.filter((quote) => inBatch.has(quote.id) && !quote.reserve);
    await ledger.sumIfTight(
      tx,
      toCheck.map((quote) => footprintOf(quote)),
    );
  }
  const fills = new Fills(counterparties);
  const batch = new DecidedBatch(locked, new Booking(ledger, now, recorded.length), fills, massCancels, now);
  const { applied } = batch;
  const rivals = await Rivals.find(
    tx,
    live.filter((quote) => !inBatch.has(quote.id)),
    arrivals.firstAccepts,
  );

  /** Puts an accept off if something that arrived before it may still end its quote, and says whether it did. */
  function deferIfNotFirst(quote: QuoteToDecide, accept: PendingAccept, { stamp }: Attempt): boolean {
    if (!isLive(quote)) return false;
    const [withdrawal, earlier] = [arrivals.withdrawals.before(quote, stamp), rivals.before(quote, stamp)];
    if (!withdrawal && earlier.length === 0) return false;
    const reason = withdrawal
      ? `the withdrawal ${withdrawal} arrived first, and is not done`
      : "an accept in its group arrived first, and is not decided";
    applied.deferred.push({ accept, reason, rivals: earlier.filter(({ quoteId }) => !inBatch.has(quoteId)) });
    rivals.add(quote, stamp);
    return true;
  }

  /** The same for an attempt of a newer format that only Postgres holds, because Redis has lost it. */
  function deferIfNewer(quote: QuoteToDecide, accept: PendingAccept, attempts: Attempt[]): boolean {
    if (stored.has(quote.id) || !attempts.some(isNewer)) return false;
    applied.deferred.push({ accept, reason: LEFT_TO_NEWER, rivals: [] });
    if (isLive(quote)) rivals.add(quote, attempts[0]?.stamp ?? 0);
    return true;
  }

  const isValid = await loadValidityTest(tx, recorded, saved, cameTooLate);
  const done: SavedAttempt[] = [];
  for (const { accept, attempts, attempt } of inOrderOfArrival(recorded, saved, isValid)) {
    const { quoteId, counterpartyId } = accept;
    const quote = quotes.get(quoteId);
    if (quote?.counterpartyId !== counterpartyId) applied.unknown.push({ quoteId, counterpartyId, body: null });
    else if (deferIfNewer(quote, accept, attempts)) continue;
    else if (!attempt) applied.dropped.push(accept);
    else if (deferIfNotFirst(quote, accept, attempt)) continue;
    else batch.decide(quote, attempt, stored.get(quoteId), accept.waits);
    // If the accept is dropped, a later attempt under another credential stays saved.
    if (saved.has(quoteId))
      done.push(...(attempt ? (saved.get(quoteId) ?? []) : attempts).map((attempt) => ({ quoteId, attempt })));
  }
  tx.write(...batch.writes(), ...deleteSaved(done));
  tx.write(...fills.writes());
  return applied;
}

type IsValid = (quoteId: string, attempt: Attempt) => boolean;

/**
 * Gives a test of whether an attempt counts: it arrived before its credential was revoked, and is within its link's
 * reach. An edge that is cut off from Postgres can know neither.
 */
async function loadValidityTest(
  tx: Transaction,
  recorded: PendingAccept[],
  saved: Map<string, Attempt[]>,
  cameTooLate: CameTooLate,
): Promise<IsValid> {
  const byLinks = recorded.flatMap(({ quoteId, attempts }) =>
    [...attempts, ...(saved.get(quoteId) ?? [])].flatMap(({ via, credentialId }) =>
      via === "link" ? { quoteId, credentialId } : [],
    ),
  );
  const [isOutOfReach, legacyCameTooLate] =
    byLinks.length === 0
      ? []
      : await tx.pipeline(
          findOutOfReach(
            byLinks.flatMap((use) => (isLegacy(use) ? [] : { linkId: use.credentialId, quoteId: use.quoteId })),
          ),
          checkRevocations(
            array(
              "text",
              byLinks.filter(isLegacy).map((use) => revocationIdOf(use.credentialId, use.quoteId)),
            ),
          ),
        );
  return (quoteId, { credentialId, receivedAt }) =>
    !cameTooLate(credentialId, receivedAt) &&
    !legacyCameTooLate?.(revocationIdOf(credentialId, quoteId), receivedAt) &&
    !isOutOfReach?.({ linkId: credentialId, quoteId });
}

/** Each accept with its attempts in both stores, and the first that counts, if any does. */
function inOrderOfArrival(recorded: PendingAccept[], saved: Map<string, Attempt[]>, isValid: IsValid) {
  return recorded
    .map((accept) => {
      const attempts = withLostAttempts(accept.attempts, saved.get(accept.quoteId));
      return { accept, attempts, attempt: attempts.find((attempt) => isValid(accept.quoteId, attempt)) };
    })
    .sort((a, b) => (a.attempt?.stamp ?? 0) - (b.attempt?.stamp ?? 0));
}
