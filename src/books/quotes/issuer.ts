import Big from "big.js";
import { byId } from "../../platform/collections.ts";
import { notionalOf } from "../../platform/decimal.ts";
import { assertDefined } from "../../platform/errors.ts";
import { idsAt } from "../../platform/ids.ts";
import type { Sql } from "../../platform/postgres/sql.ts";
import { NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { invalid, Refusal } from "../../platform/refusal.ts";
import { expiryOf } from "../../platform/schema/lifetime.ts";
import { addSeconds, type Instant } from "../../platform/time.ts";
import { type NewEvent, quoteEvent } from "../events/append.ts";
import { type Bounds, findBounds, refuseOutOfBounds } from "../limits/bounds.ts";
import type { PreTradeFacts } from "../limits/check.ts";
import { refuseIfBlocked } from "../limits/check.ts";
import { findCounterparties, type StoredCounterparty } from "../limits/counterparties.ts";
import { COUNTERPARTIES, INSTRUMENTS, Ledger, lockCounterparties, lockInstruments } from "../limits/ledger.ts";
import type { Limit, Line } from "../limits/reservations.ts";
import { Reservations } from "../limits/reservations.ts";
import { type Lookalikes, lockNewSymbols, refuseLookalike, registerInstruments } from "../limits/symbols.ts";
import { asOf, refuseIfEnded, refuseUnlessAnswers, type StoredRequest } from "../requests/request.ts";
import { findRequests } from "../requests/store.ts";
import { PASS_GATE } from "./gate.ts";
import { findHalted } from "./halts.ts";
import { isLive, type NewQuote, type Quote } from "./quote.ts";
import type { Deal } from "./scope.ts";
import { insertQuotes } from "./store.ts";
import type { MassCancels } from "./withdrawn.ts";
import { MASS_CANCELS } from "./withdrawn.ts";

/** A quote that is asked for, with the group that it is to be in, and the tick that asks for it. */
export type Wanted = NewQuote & Pick<Quote, "groupId" | "asOf">;

/** Quotes that are issued together, and the locked ones that end in the same step and hand on what they reserve. */
export interface Step {
  wanted: Wanted[];
  ending: Quote[];
}

interface Known {
  massCancels: MassCancels;
  isHalted(deal: Deal): boolean;
  owners: Map<string, StoredCounterparty>;
  lookalikes: Lookalikes;
  bounds: Map<string, Bounds>;
  requests: Map<string, StoredRequest>;
  ledger: Ledger;
  /** The lines that would have to hold more, and were not locked because they are stuck. */
  stuck: Line[];
}

/** Drafts, checks and stores new quotes, for an issue, a replace and a tick. */
export class Issuer {
  readonly #nextId: () => string;
  readonly #issued: Quote[] = [];
  readonly #events: NewEvent[] = [];

  /**
   * `locked` are the quotes that are to end, and the live quotes of every group that is to gain one. Only a counterparty
   * or an instrument that is to hold more is locked. With `skipStuck`, one that stays locked refuses its own quotes,
   * and does not hold up the rest.
   */
  static async open(tx: Transaction, steps: Step[], locked: Quote[], { skipStuck = false } = {}): Promise<Issuer> {
    const wanted = steps.flatMap((step) => step.wanted);
    const requestIds = wanted.flatMap(({ requestId }) => requestId ?? []);
    const requests = requestIds.length > 0 ? await tx.run(findRequests(requestIds)) : [];

    const reservations = new Reservations(locked.filter(isLive));
    const rises = steps
      .flatMap((step, i) =>
        reservations.movesFor(
          step.wanted.flatMap((quote) => (quote.reserve ? { ...quote, id: `${i}` } : [])),
          step.ending,
        ),
      )
      .filter(({ amount }) => amount.gt(0));
    const isStuck = ({ limit, key }: Line) =>
      skipStuck && tx.lockedRows?.isStuck(limit === "credit" ? COUNTERPARTIES : INSTRUMENTS, key) === true;
    const stuck = rises.filter(isStuck);
    const toLock = (limit: Limit) => rises.flatMap((line) => (line.limit === limit && !isStuck(line) ? line.key : []));
    const [ids, symbols] = [toLock("credit"), toLock("position")];
    let [counterparties, instruments] =
      rises.length > 0 ? await tx.pipeline(lockCounterparties(ids), lockInstruments(symbols)) : [[], []];

    const [, massCancels, isHalted, owners, bounds, now] = await tx.pipeline(
      PASS_GATE,
      MASS_CANCELS,
      findHalted(wanted),
      findCounterparties(wanted.map(({ counterpartyId }) => counterpartyId)),
      findBounds(wanted.map(({ instrument }) => instrument)),
      NOW,
    );
    const unknown = wanted.flatMap(({ instrument }) => (bounds.has(instrument) ? [] : instrument));
    const lookalikes = await lockNewSymbols(tx, unknown);
    // A new instrument needs its row before anything can be reserved against it.
    if (instruments.length < new Set(symbols).size) {
      const fit = symbols.filter((symbol) => !lookalikes.has(symbol));
      [, instruments] = await tx.pipeline(registerInstruments(fit), lockInstruments(fit));
    }
    const ledger = new Ledger(counterparties, instruments, reservations);
    await ledger.sumIfTightFor(tx, rises);
    const known = {
      massCancels,
      isHalted,
      owners: byId(owners),
      lookalikes,
      bounds,
      requests: byId(requests),
      ledger,
      stuck,
    };
    return new Issuer(known, now, wanted.length);
  }

  private constructor(
    private readonly known: Known,
    readonly now: Instant,
    count: number,
  ) {
    this.#nextId = idsAt(now, count);
  }

  get massCancels(): MassCancels {
    return this.known.massCancels;
  }

  isHalted(deal: Deal): boolean {
    return this.known.isHalted(deal);
  }

  /** The quote that this would make, with its fields in the order in which they are shown. It refuses one that is not valid as of the given time. */
  draft(wanted: Wanted, asOf: Instant, path = ""): Quote {
    const { owners, lookalikes, requests, bounds } = this.known;
    const { counterpartyId, instrument, quantity, minQuantity, requestId } = wanted;
    if (!owners.has(counterpartyId)) throw invalid({ path: `${path}counterpartyId`, message: "names no counterparty" });
    refuseLookalike(lookalikes, instrument, `${path}instrument`);
    if (minQuantity && Big(minQuantity).gt(quantity)) {
      throw invalid({
        path: `${path}minQuantity`,
        message: `is ${minQuantity}, which is above the quantity, ${quantity}`,
      });
    }
    if (requestId) refuseUnlessAnswers(requests.get(requestId), wanted, path);
    const expiresAt = expiryOf(wanted, asOf, path);
    return {
      id: this.#nextId(),
      status: "open",
      counterpartyId,
      instrument,
      side: wanted.side,
      quantity,
      price: wanted.price,
      currency: wanted.currency,
      notional: notionalOf(wanted),
      unit: wanted.unit,
      reference: wanted.reference,
      description: wanted.description,
      graceSeconds: wanted.graceSeconds,
      createdAt: this.now,
      expiresAt,
      finalAt: addSeconds(expiresAt, wanted.graceSeconds),
      tradeId: null,
      replacedBy: null,
      groupId: wanted.groupId,
      requestId,
      minQuantity,
      reserve: wanted.reserve,
      declineReason: null,
      quantityStep: bounds.get(instrument)?.quantityStep ?? null,
      asOf: wanted.asOf,
    };
  }

  /** Refuses quotes that may not be issued now, after those that were added before, in place of those `ending`. */
  check(quotes: Quote[], ending: Quote[], pathOf: (quote: Quote) => string = () => ""): void {
    const { isHalted, owners, bounds, requests, ledger, stuck } = this.known;
    const first = assertDefined(quotes[0]);
    const counterparty = owners.get(first.counterpartyId);
    const refuseFor = (facts: PreTradeFacts) => refuseIfBlocked(facts, first, { counterparty });
    for (const quote of quotes) {
      if (quote.requestId) refuseIfEnded(asOf(assertDefined(requests.get(quote.requestId)), this.now));
      refuseOutOfBounds(bounds, quote, pathOf(quote));
    }
    refuseFor({ halted: isHalted(first), suspended: counterparty?.suspended });
    for (const move of ledger.reservations.movesFor(quotes, ending)) {
      if (move.amount.lte(0)) continue;
      if (stuck.some(({ limit, key }) => limit === move.limit && key === move.key)) {
        throw new Refusal(
          "wrong_state",
          `The ${move.limit} of ${move.key} is locked, so no more of it can be reserved.`,
        );
      }
      refuseFor(ledger.checksForReserving(move));
    }
  }

  add(quote: Quote, actor: string): void {
    this.known.ledger.reserve([quote], []);
    this.#issued.push(quote);
    this.#events.push(quoteEvent("quote.issued", quote, actor));
  }

  /** Frees what a quote that has just ended had reserved, for the quotes that are added after it. */
  release(quote: Quote): void {
    this.known.ledger.reserve([], [quote]);
  }

  /** The caller appends these with its own. */
  get events(): NewEvent[] {
    return this.#events;
  }

  writes(): Sql[] {
    if (this.#issued.length === 0) return this.known.ledger.writes();
    const { generation } = this.massCancels;
    return [
      ...this.known.ledger.writes(),
      registerInstruments(this.#issued.map((quote) => quote.instrument)),
      insertQuotes(
        this.#issued.map((quote) => ({ ...quote, generation })),
        this.now,
      ),
    ];
  }
}
