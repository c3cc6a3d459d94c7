import type { NewEvent } from "../../books/events/append.ts";
import type { Fills } from "../../books/limits/fill-limit.ts";
import { type Ending, endQuotes } from "../../books/quotes/end.ts";
import { isLive } from "../../books/quotes/quote.ts";
import type { QuoteToDecide } from "../../books/quotes/store.ts";
import type { MassCancels } from "../../books/quotes/withdrawn.ts";
import { endRequests, type RequestEnding } from "../../books/requests/store.ts";
import type { Booking } from "../../books/trades/book.ts";
import { WAITS } from "../../platform/bounds.ts";
import { groupBy } from "../../platform/collections.ts";
import type { Sql } from "../../platform/postgres/sql.ts";
import { type Instant, instant } from "../../platform/time.ts";
import type { AcceptRef, Attempt, PendingAccept, Wait } from "../inbox/record.ts";
import { decide } from "./decide.ts";
import type { Outcome, Result } from "./outcome.ts";
import { insertOutcomes, type NewOutcome } from "./outcome-store.ts";
import { indexRequestIds } from "./request-ids.ts";

/** What became of a batch. Once it is known, it has been committed. */
export interface Applied {
  /** Decided by this transaction. */
  decided: NewOutcome[];
  /** Decided before. */
  repeated: Result[];
  /** Their quote does not exist, as after a restore. */
  unknown: Result[];
  /** Sent only under credentials that had been revoked, or do not reach their quote. They leave the token unused. */
  dropped: PendingAccept[];
  /** Not decided, because something arrived first. `rivals` are earlier accepts of the group, in no batch yet. */
  deferred: { accept: PendingAccept; reason: string; rivals: AcceptRef[] }[];
  decidedAt: Instant;
}

/** Gathers the effects of one transaction's decisions, to write them all at once. */
export class DecidedBatch {
  readonly applied: Applied;
  readonly #nowMs: number;
  readonly #events: NewEvent[] = [];
  readonly #endings: Ending[] = [];
  readonly #tradedRequests: RequestEnding[] = [];
  readonly #groups: Map<string | null, QuoteToDecide[]>;

  /** `locked` are the quotes of the accepts, and the live quotes of their groups. It changes them as they end. */
  constructor(
    locked: QuoteToDecide[],
    private readonly booking: Booking,
    private readonly fills: Fills,
    private readonly massCancels: MassCancels,
    private readonly now: Instant,
  ) {
    this.applied = { decided: [], repeated: [], unknown: [], dropped: [], deferred: [], decidedAt: now };
    this.#nowMs = Date.parse(now);
    this.#groups = groupBy(locked, (quote) => quote.groupId);
  }

  decide(quote: QuoteToDecide, attempt: Attempt, stored: string | undefined, waits?: Wait[]): void {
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
    const terms = attempt.quantity ? { ...quote, quantity: attempt.quantity } : quote;
    const proposal = this.booking.propose(terms, origin, quote);
    const now = this.#nowMs;
    const withdrawal = this.massCancels.closureOf(quote);
    const isPastFillLimit = this.fills.isPastLimit(counterpartyId, receivedAt);
    const decision = decide({ stored, quote, attempt, withdrawal, now, obstacle: proposal.obstacle, isPastFillLimit });
    const common = { reference, receivedAt: instant(receivedAt), decidedAt: this.now };

    switch (decision.kind) {
      case "repeat":
        this.applied.repeated.push({ quoteId, counterpartyId, body: decision.outcome });
        return;
      case "accept": {
        const { trade } = proposal;
        this.#store(quote, attempt, { quoteId, status: "accepted", ...common, trade }, waits);
        // The outcome holds the data of both this event and the one below.
        this.#events.push(this.booking.book(proposal, actor));
        this.fills.count(counterpartyId, receivedAt);
        this.#end(quote, { status: "accepted", tradeId: trade.id });
        this.#takeGroup(quote, trade.id, actor);
        return;
      }
      case "reject": {
        this.#store(quote, attempt, { quoteId, status: "rejected", ...common, reason: decision.reason }, waits);
        this.#events.push({ type: "accept.rejected", subjectId: quoteId, counterpartyId, actor, data: null });
        if (quote.status !== "open") return;
        // It ends as the withdrawal or the expiry loop would have ended it, had that come by first.
        const status = decision.reason === "cancelled" ? "cancelled" : now >= quote.finalAt ? "expired" : "rejected";
        this.#end(quote, { status, actor: withdrawal?.actor });
      }
    }
  }

  writes(): Sql[] {
    const { decided } = this.applied;
    if (decided.length === 0) return [];
    return [
      insertOutcomes(decided, this.now),
      ...indexRequestIds(decided, this.now),
      ...this.booking.writes(),
      ...endQuotes(this.#endings, this.now, this.#events),
      ...endRequests(this.#tradedRequests),
    ];
  }

  #takeGroup({ groupId, requestId }: QuoteToDecide, tradeId: string, actor: string): void {
    if (!groupId) return;
    for (const sibling of this.#groups.get(groupId)?.filter(isLive) ?? []) {
      this.#end(sibling, { status: "cancelled", groupTaken: true, actor });
    }
    if (requestId) this.#tradedRequests.push({ id: requestId, status: "traded", tradeId, reason: null });
  }

  #end(quote: QuoteToDecide, ending: Omit<Ending, "id" | "counterpartyId">): void {
    quote.status = ending.status;
    quote.groupTaken = ending.groupTaken ?? false;
    if (quote.reserve) this.booking.ledger.reserve([], [quote]);
    const massCancel = this.massCancels.covering(quote)?.serial;
    this.#endings.push({ id: quote.id, counterpartyId: quote.counterpartyId, massCancel, ...ending });
  }

  /** Stores the text that every repeat will get. */
  #store({ counterpartyId }: QuoteToDecide, attempt: Attempt, outcome: Outcome, waited?: Wait[]): void {
    const { quantity, price, side } = attempt;
    const { quoteId, receivedAt } = outcome;
    const body = JSON.stringify(outcome);
    const reason = outcome.status === "rejected" ? outcome.reason : null;
    const stated = reason === "terms_mismatch" ? { quantity, price, side } : null;
    const waits = waited && this.#nowMs - attempt.receivedAt >= WAITS.slowAcceptMs ? waited : null;
    this.applied.decided.push({ quoteId, counterpartyId, receivedAt, reason, stated, body, attempt, waits });
  }
}
