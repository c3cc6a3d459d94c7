import { appendEvents, type NewEvent } from "../events/append.ts";
import { goodUntil } from "../keys/revocations.ts";
import type { Postgres, Transaction } from "../lib/postgres.ts";
import { type Instant, instant } from "../lib/time.ts";
import { Ledger } from "../limits/ledger.ts";
import { type Ending, endQuotes, findQuotes, instrumentsOf, lockOffers, type Offer } from "../quotes/store.ts";
import { expireQuotes } from "../quotes/withdraw.ts";
import { Booking } from "../trades/book.ts";
import { decide } from "./decide.ts";
import type { Attempt, Intent } from "./intent.ts";
import type { Result } from "./outcome.ts";
import { findOutcomes, insertOutcomes, type NewOutcome } from "./outcomes.ts";

/** What became of a pack. Once it is known, it has been committed. */
export interface Applied {
  /** Decided by this transaction. */
  decided: NewOutcome[];
  /** Decided before. */
  repeated: Result[];
  /** Their quote does not exist, as after a restore. */
  unknown: Result[];
  /** Sent only under credentials that had been revoked. They leave the token unused. */
  dropped: Intent[];
  decidedAt: Instant;
}

/** Decides a pack of intents, each for a different quote, in one transaction of two round trips. */
export function applyIntents(postgres: Pick<Postgres, "transaction">, intents: Intent[]): Promise<Applied> {
  const quoteIds = intents.map((intent) => intent.quoteId);
  const credentialIds = new Set(intents.flatMap((intent) => intent.attempts.map((attempt) => attempt.credentialId)));

  return postgres.transaction(async (tx) => {
    const [offers, outcomes, revoked, ledger, now] = await Promise.all([
      lockOffers(tx, quoteIds),
      // After the locks, so that it sees what was committed while we waited for them.
      findOutcomes(tx, quoteIds),
      goodUntil(tx, [...credentialIds]),
      Ledger.lock(
        tx,
        intents.map((intent) => intent.counterpartyId),
        instrumentsOf(quoteIds),
      ),
      tx.now(),
    ]);

    const quotes = new Map(offers.map((offer) => [offer.id, offer]));
    const stored = new Map(outcomes.map(({ quoteId, body }) => [quoteId, body]));
    const counts = ({ credentialId, receivedAt }: Attempt) => receivedAt <= (revoked.get(credentialId) ?? Infinity);
    const pack = new Pack(ledger, now, intents.length);

    for (const intent of intents.sort(byArrival)) {
      const { quoteId, counterpartyId } = intent;
      const quote = quotes.get(quoteId);
      const attempt = intent.attempts.find(counts);
      if (quote?.counterpartyId !== counterpartyId) pack.applied.unknown.push({ quoteId, counterpartyId, body: null });
      else if (!attempt) pack.applied.dropped.push(intent);
      else pack.decide(quote, attempt, stored.get(quoteId));
    }
    await pack.commit(tx);
    return pack.applied;
  }, "prepared");
}

const byArrival = (a: Intent, b: Intent) => (a.attempts[0]?.receivedAt ?? 0) - (b.attempts[0]?.receivedAt ?? 0);

/** Gathers the effects of one transaction's decisions, to write them all at once. */
class Pack {
  readonly applied: Applied;
  readonly #booking: Booking;
  readonly #nowMs: number;
  /** Accepts that were recorded together share their time. */
  readonly #instants = new Map<number, Instant>();
  readonly #events: NewEvent[] = [];
  readonly #endings: Ending[] = [];
  readonly #lapsed: string[] = [];

  constructor(
    private readonly ledger: Ledger,
    private readonly now: Instant,
    size: number,
  ) {
    this.applied = { decided: [], repeated: [], unknown: [], dropped: [], decidedAt: now };
    this.#booking = new Booking(ledger, now, size);
    this.#nowMs = Date.parse(now);
  }

  decide(quote: Offer, attempt: Attempt, stored: string | undefined): void {
    const { id: quoteId, counterpartyId } = quote;
    const { via, reference, metadata, credentialId: actor } = attempt;
    const proposal = this.#booking.propose(quote, {
      quoteId,
      orderId: null,
      via,
      deskReference: quote.reference,
      counterpartyReference: reference,
      metadata,
    });
    const decision = decide({
      stored,
      quote,
      receivedAt: attempt.receivedAt,
      now: this.#nowMs,
      suspended: this.ledger.isSuspended(counterpartyId),
      breach: proposal.breach,
    });
    if (decision.kind === "repeat") {
      this.applied.repeated.push({ quoteId, counterpartyId, body: decision.outcome });
      return;
    }

    const receivedAt = this.#instants.get(attempt.receivedAt) ?? instant(attempt.receivedAt);
    this.#instants.set(attempt.receivedAt, receivedAt);
    const decidedAt = this.now;
    if (decision.kind === "accept") {
      const event = this.#booking.book(proposal, actor);
      // The trade is already rendered, for its event.
      const head = JSON.stringify({ quoteId, status: "accepted", reference, receivedAt, decidedAt });
      const body = `${head.slice(0, -1)},"trade":${event.data}}`;
      this.applied.decided.push({ quoteId, counterpartyId, receivedAt, reason: null, body });
      this.#events.push(event);
      this.#endings.push({ id: quoteId, status: "accepted", tradeId: proposal.trade.id, replacedBy: null });
      return;
    }

    const { reason } = decision;
    const body = JSON.stringify({ quoteId, status: "rejected", reference, receivedAt, decidedAt, reason });
    this.applied.decided.push({ quoteId, counterpartyId, receivedAt, reason, body });
    this.#events.push({ type: "accept.rejected", subjectId: quoteId, counterpartyId, actor, data: body });
    if (quote.status !== "open") return;
    if (this.#nowMs >= quote.finalAt) this.#lapsed.push(quoteId);
    else this.#endings.push({ id: quoteId, status: "rejected", tradeId: null, replacedBy: null });
  }

  async commit(tx: Transaction): Promise<void> {
    // As the sweep would have done, had it come by first.
    if (this.#lapsed.length > 0) await expireQuotes(tx, await findQuotes(tx, this.#lapsed), this.now);
    const { decided } = this.applied;
    if (decided.length === 0) return;
    await Promise.all([
      tx.write(
        insertOutcomes(decided, this.now),
        ...this.#booking.writes(),
        ...endQuotes(this.#endings, this.now),
        ...appendEvents(this.now, this.#events),
      ),
      tx.commit(),
    ]);
  }
}
