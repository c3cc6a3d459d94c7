import { notionalOf } from "../../platform/decimal.ts";
import { idsAt } from "../../platform/ids.ts";
import type { Sql } from "../../platform/postgres/sql.ts";
import type { Terms } from "../../platform/schema/shapes.ts";
import type { Instant } from "../../platform/time.ts";
import type { NewEvent } from "../events/append.ts";
import { type Obstacle, preTradeCheck } from "../limits/check.ts";
import type { Delta, Ledger } from "../limits/ledger.ts";
import type { Reserving } from "../limits/reservations.ts";
import { insertTrades } from "./store.ts";
import { footprint, type Trade } from "./trade.ts";

export type Origin = Pick<
  Trade,
  "quoteId" | "orderId" | "via" | "deskReference" | "counterpartyReference" | "metadata"
>;

export interface Proposal {
  trade: Trade;
  delta: Delta;
  obstacle: Exclude<Obstacle, "halted"> | null;
}

/** The trades of one transaction. Accepts and matched orders both book through this, and so meet the same limits. */
export class Booking {
  readonly #trades: Trade[] = [];
  readonly #nextId: () => string;

  /** It can propose up to `most` trades. */
  constructor(
    readonly ledger: Ledger,
    private readonly now: Instant,
    most: number,
  ) {
    this.#nextId = idsAt(now, most);
  }

  /** The trade that these terms would make now. Book it or drop it before proposing another. */
  propose(terms: Terms, origin: Origin, quote?: Reserving): Proposal {
    const trade: Trade = {
      id: this.#nextId(),
      version: 1,
      status: "booked",
      quoteId: origin.quoteId,
      orderId: origin.orderId,
      counterpartyId: terms.counterpartyId,
      instrument: terms.instrument,
      side: terms.side,
      quantity: terms.quantity,
      price: terms.price,
      currency: terms.currency,
      notional: notionalOf(terms),
      allocations: [],
      via: origin.via,
      deskReference: origin.deskReference,
      counterpartyReference: origin.counterpartyReference,
      metadata: origin.metadata,
      bookedAt: this.now,
      updatedAt: this.now,
      changeReason: null,
      settlementId: null,
      agreement: "agreed",
      agreementReason: null,
      lastAgreed: null,
      corrects: null,
      override: false,
    };
    const delta = footprint(trade);
    return { trade, delta, obstacle: preTradeCheck(this.ledger.checksFor(delta, quote)) };
  }

  /** Gives the trade's event, which the caller appends with its own. */
  book({ trade, delta }: Proposal, actor: string): NewEvent {
    this.ledger.post(delta);
    this.#trades.push(trade);
    // An accept's outcome holds its trade already.
    const { id: subjectId, counterpartyId, quoteId } = trade;
    return { type: "trade.booked", subjectId, counterpartyId, actor, data: quoteId ? null : JSON.stringify(trade) };
  }

  /** The writes that store the trades, with the exposures and positions that they moved. */
  writes(): Sql[] {
    return [...(this.#trades.length > 0 ? [insertTrades(this.#trades, this.now)] : []), ...this.ledger.writes()];
  }
}
