import Big from "big.js";
import { byId } from "../../platform/collections.ts";
import { notionalOf } from "../../platform/decimal.ts";
import { assertDefined } from "../../platform/errors.ts";
import { idsAt } from "../../platform/ids.ts";
import type { Sql } from "../../platform/postgres/sql.ts";
import { NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { invalid } from "../../platform/refusal.ts";
import { expiryOf } from "../../platform/schema/lifetime.ts";
import { addSeconds, type Instant } from "../../platform/time.ts";
import { type NewEvent, quoteEvent } from "../events/append.ts";
import { type Bounds, findBounds, refuseOutOfBounds } from "../limits/bounds.ts";
import { preTradeCheck, refuseIf } from "../limits/check.ts";
import { findCounterparties, type StoredCounterparty } from "../limits/counterparties.ts";
import { Ledger } from "../limits/ledger.ts";
import { type Lookalikes, lockNewSymbols, refuseLookalike, registerInstruments } from "../limits/symbols.ts";
import { asOf, refuseIfEnded, refuseUnlessAnswers, type StoredRequest } from "../requests/request.ts";
import { findRequests } from "../requests/store.ts";
import { PASS_GATE, RESTRICTIONS, type Restrictions } from "./gate.ts";
import { asQuote, isLive, type NewQuote, type Quote } from "./quote.ts";
import { insertQuotes } from "./store.ts";

/** A quote that is asked for, and the group that it is to be in. */
export type Wanted = NewQuote & Pick<Quote, "groupId">;

interface Known {
  restrictions: Restrictions;
  owners: Map<string, StoredCounterparty>;
  lookalikes: Lookalikes;
  bounds: Map<string, Bounds>;
  requests: Map<string, StoredRequest>;
  /** Only if some quote reserves. */
  ledger: Ledger | undefined;
}

/** Drafts, checks and stores new quotes, for an issue and for a replace. */
export class Issuer {
  readonly #nextId: () => string;
  readonly #issued: Quote[] = [];
  readonly #events: NewEvent[] = [];

  /** `locked` are the quotes that are to be replaced, and the live quotes of every group that is to gain one. */
  static async open(tx: Transaction, wanted: Wanted[], locked: Quote[]): Promise<Issuer> {
    const requestIds = wanted.flatMap(({ requestId }) => requestId ?? []);
    const requests = requestIds.length > 0 ? await tx.run(findRequests(requestIds)) : [];
    const reserving = wanted.filter(({ reserve }) => reserve);
    const { ledger } = reserving.length > 0 ? await Ledger.lockFor(tx, ...reserving) : {};
    ledger?.reservations.know(locked.filter(isLive));

    const symbols = wanted.map(({ instrument }) => instrument);
    const [, restrictions, owners, bounds, now] = await tx.pipeline(
      PASS_GATE,
      RESTRICTIONS,
      findCounterparties(wanted.map(({ counterpartyId }) => counterpartyId)),
      findBounds(symbols),
      NOW,
    );
    const lookalikes = await lockNewSymbols(
      tx,
      symbols.filter((symbol) => !bounds.has(symbol)),
    );
    const known = { restrictions, owners: byId(owners), lookalikes, bounds, requests: byId(requests), ledger };
    return new Issuer(known, now, wanted.length);
  }

  private constructor(
    private readonly known: Known,
    readonly now: Instant,
    count: number,
  ) {
    this.#nextId = idsAt(now, count);
  }

  get restrictions(): Restrictions {
    return this.known.restrictions;
  }

  /** The quote that this would make. It refuses one that is not valid as of the given time. */
  draft(wanted: Wanted, asOf: Instant, path = ""): Quote {
    const { owners, lookalikes, requests } = this.known;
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
    return asQuote({
      ...wanted,
      id: this.#nextId(),
      status: "open",
      notional: notionalOf(wanted),
      createdAt: this.now,
      expiresAt,
      finalAt: addSeconds(expiresAt, wanted.graceSeconds),
      tradeId: null,
      replacedBy: null,
      declineReason: null,
    });
  }

  /** Refuses a quote that may not be issued now, after those that were added before it. */
  check(quote: Quote, { path = "", replaced }: { path?: string; replaced?: Quote }): void {
    const { restrictions, owners, bounds, requests, ledger } = this.known;
    const counterparty = owners.get(quote.counterpartyId);
    if (quote.requestId) refuseIfEnded(asOf(assertDefined(requests.get(quote.requestId)), this.now));
    refuseOutOfBounds(bounds, quote, path);
    const obstacle = preTradeCheck({
      halted: restrictions.isHalted(quote),
      suspended: counterparty?.suspended,
      ...(quote.reserve && assertDefined(ledger).checksForReserving(quote, replaced)),
    });
    refuseIf(obstacle, quote, { counterparty });
  }

  add(quote: Quote, actor: string, replaced?: Quote): void {
    const reservations = this.known.ledger?.reservations;
    if (replaced) reservations?.release(replaced);
    reservations?.hold(quote);
    this.#issued.push(quote);
    this.#events.push(quoteEvent("quote.issued", quote, actor));
  }

  /** The caller appends these with its own. */
  get events(): NewEvent[] {
    return this.#events;
  }

  writes(): Sql[] {
    if (this.#issued.length === 0) return [];
    const { generation } = this.restrictions;
    return [
      registerInstruments(this.#issued.map((quote) => quote.instrument)),
      insertQuotes(
        this.#issued.map((quote) => ({ ...quote, generation })),
        this.now,
      ),
    ];
  }
}
