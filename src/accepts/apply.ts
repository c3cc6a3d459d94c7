import { goodUntil } from "../access/revocations.ts";
import type { NewEvent } from "../books/events/append.ts";
import { Ledger, lockCounterparties, lockInstruments } from "../books/limits/ledger.ts";
import type { Ending } from "../books/quotes/end.ts";
import { endQuotes } from "../books/quotes/end.ts";
import type { QuoteToDecide } from "../books/quotes/store.ts";
import { instrumentsOf, lockQuotesToDecide } from "../books/quotes/store.ts";
import { Booking } from "../books/trades/book.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import type { Sql } from "../platform/postgres/sql.ts";
import { NOW } from "../platform/postgres/statement.ts";
import type { Instant } from "../platform/time.ts";
import { instant } from "../platform/time.ts";
import { decide } from "./decide.ts";
import type { Outcome, Result } from "./outcome.ts";
import type { NewOutcome } from "./outcome-store.ts";
import { findOutcomes, insertOutcomes } from "./outcome-store.ts";
import type { Attempt, PendingAccept } from "./record.ts";

// Step 4 of an accept: the transaction that decides it, with all the others of its batch.

/** What became of a batch. Once it is known, it has been committed. */
export interface Applied {
  /** Decided by this transaction. */
  decided: NewOutcome[];
  /** Decided before. */
  repeated: Result[];
  /** Their quote does not exist, as after a restore. */
  unknown: Result[];
  /** Sent only under credentials that had been revoked. They leave the token unused. */
  dropped: PendingAccept[];
  decidedAt: Instant;
}

/** Decides accepts of different quotes in two round trips: one to lock and read, and one to write and commit. */
export function applyAccepts(postgres: Postgres, accepts: PendingAccept[]): Promise<Applied> {
  const quoteIds = accepts.map((accept) => accept.quoteId);
  return postgres.transaction(async (tx) => {
    const [locked, outcomes, revoked, counterparties, instruments, now] = await tx.pipeline(
      lockQuotesToDecide(quoteIds),
      // After the quotes' locks, so that it sees what was committed while we waited for them.
      findOutcomes(quoteIds),
      goodUntil(accepts.flatMap((accept) => accept.attempts.map((attempt) => attempt.credentialId))),
      lockCounterparties(accepts.map((accept) => accept.counterpartyId)),
      lockInstruments(instrumentsOf(quoteIds)),
      NOW,
    );
    const quotes = new Map(locked.map((quote) => [quote.id, quote]));
    const stored = new Map(outcomes.map(({ quoteId, body }) => [quoteId, body]));
    const counts = ({ credentialId, receivedAt }: Attempt) => receivedAt <= (revoked.get(credentialId) ?? Infinity);
    const decisions = new Decisions(new Booking(new Ledger(counterparties, instruments), now, accepts.length), now);

    for (const accept of accepts.toSorted(byArrival)) {
      const { quoteId, counterpartyId } = accept;
      const [quote, attempt] = [quotes.get(quoteId), accept.attempts.find(counts)];
      if (quote?.counterpartyId !== counterpartyId)
        decisions.applied.unknown.push({ quoteId, counterpartyId, body: null });
      else if (!attempt) decisions.applied.dropped.push(accept);
      else decisions.make(quote, attempt, stored.get(quoteId));
    }
    tx.write(...decisions.writes());
    return decisions.applied;
  }, "prepared");
}

const byArrival = (a: PendingAccept, b: PendingAccept) =>
  (a.attempts[0]?.receivedAt ?? 0) - (b.attempts[0]?.receivedAt ?? 0);

/** Gathers the effects of one transaction's decisions, to write them all at once. */
class Decisions {
  readonly applied: Applied;
  readonly #events: NewEvent[] = [];
  readonly #endings: Ending[] = [];

  constructor(
    private readonly booking: Booking,
    private readonly now: Instant,
  ) {
    this.applied = { decided: [], repeated: [], unknown: [], dropped: [], decidedAt: now };
  }

  make(quote: QuoteToDecide, attempt: Attempt, stored: string | undefined): void {
    const { id: quoteId, counterpartyId } = quote;
    const { via, reference, metadata, receivedAt, credentialId: actor } = attempt;
    const origin = {
      quoteId,
      orderId: null,
      via,
      deskReference: quote.reference,
      counterpartyReference: reference,
      metadata,
    };
    const proposal = this.booking.propose(quote, origin);
    const now = Date.parse(this.now);
    const decision = decide({ stored, quote, receivedAt, now, obstacle: proposal.obstacle });
    const common = { reference, receivedAt: instant(receivedAt), decidedAt: this.now };

    switch (decision.kind) {
      case "repeat":
        this.applied.repeated.push({ quoteId, counterpartyId, body: decision.outcome });
        return;
      case "accept": {
        const { trade } = proposal;
        this.#store(quote, { quoteId, status: "accepted", ...common, trade });
        this.#events.push(this.booking.book(proposal, actor));
        this.#endings.push({ id: quoteId, counterpartyId, status: "accepted", tradeId: trade.id });
        return;
      }
      case "reject": {
        const data = this.#store(quote, { quoteId, status: "rejected", ...common, reason: decision.reason });
        this.#events.push({ type: "accept.rejected", subjectId: quoteId, counterpartyId, actor, data });
        // Past `finalAt` it ends as the expiry loop would have ended it, had that come by first.
        const status = now >= quote.finalAt ? "expired" : "rejected";
        if (quote.status === "open") this.#endings.push({ id: quoteId, counterpartyId, status });
      }
    }
  }

  writes(): Sql[] {
    const { decided } = this.applied;
    if (decided.length === 0) return [];
    return [
      insertOutcomes(decided, this.now),
      ...this.booking.writes(),
      ...endQuotes(this.#endings, this.now, this.#events),
    ];
  }

  /** Gives the text that every repeat will get. */
  #store({ counterpartyId }: QuoteToDecide, outcome: Outcome): string {
    const { quoteId, receivedAt } = outcome;
    const body = JSON.stringify(outcome);
    const reason = outcome.status === "rejected" ? outcome.reason : null;
    this.applied.decided.push({ quoteId, counterpartyId, receivedAt, reason, body });
    return body;
  }
}
