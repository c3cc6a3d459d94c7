import { notionalOf } from "../../platform/decimal.ts";
import { idsAt } from "../../platform/ids.ts";
import type { Sql } from "../../platform/postgres/sql.ts";
import { NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { invalid } from "../../platform/refusal.ts";
import { expiryOf } from "../../platform/schema/lifetime.ts";
import type { Instant } from "../../platform/time.ts";
import { addSeconds } from "../../platform/time.ts";
import { appendEvents, quoteEvent } from "../events/append.ts";
import { preTradeCheck, refuseIf } from "../limits/check.ts";
import type { Counterparty } from "../limits/counterparties.ts";
import { findCounterparties } from "../limits/counterparties.ts";
import type { Lookalikes } from "../limits/instruments.ts";
import { findLookalikes, refuseLookalike, registerInstruments } from "../limits/instruments.ts";
import { PASS_GATE, RESTRICTIONS, type Restrictions } from "./gate.ts";
import type { NewQuote, Quote } from "./quote.ts";
import { asQuote } from "./quote.ts";
import { insertQuotes } from "./store.ts";

/** Issues all of these quotes or none. `pathOf` says where one stands in the request, for errors. */
export async function issueQuotes(
  tx: Transaction,
  requests: NewQuote[],
  actor: string,
  pathOf = (_index: number) => "",
): Promise<Quote[]> {
  const issuer = await Issuer.open(tx, requests);
  const quotes = requests.map((request, i) => issuer.draft(request, issuer.now, pathOf(i)));
  for (const quote of quotes) issuer.check(quote);
  tx.write(...issuer.writes(quotes), ...appendEvents(issuer.now, issuedEvents(quotes, actor)));
  return quotes;
}

export const issuedEvents = (quotes: Quote[], actor: string) =>
  quotes.map((quote) => quoteEvent("quote.issued", quote, actor));

/** All that must be known to issue some quotes, read in one round trip. */
export class Issuer {
  readonly #nextId: () => string;

  static async open(tx: Transaction, requests: NewQuote[]): Promise<Issuer> {
    const [, restrictions, counterparties, lookalikes, now] = await tx.pipeline(
      PASS_GATE,
      RESTRICTIONS,
      findCounterparties(requests.map((request) => request.counterpartyId)),
      findLookalikes(requests.map((request) => request.instrument)),
      NOW,
    );
    const owners = new Map(counterparties.map((counterparty) => [counterparty.id, counterparty]));
    return new Issuer(restrictions, now, owners, lookalikes, requests.length);
  }

  private constructor(
    readonly restrictions: Restrictions,
    readonly now: Instant,
    private readonly owners: Map<string, Counterparty>,
    private readonly lookalikes: Lookalikes,
    count: number,
  ) {
    this.#nextId = idsAt(now, count);
  }

  /** The quote that a request would make. It refuses one that is not valid as of the given time. */
  draft(request: NewQuote, asOf: Instant, path = ""): Quote {
    if (!this.owners.has(request.counterpartyId)) {
      throw invalid({ path: `${path}counterpartyId`, message: "names no counterparty" });
    }
    refuseLookalike(this.lookalikes, request.instrument, `${path}instrument`);
    const expiresAt = expiryOf(request, asOf, path);
    return asQuote({
      ...request,
      id: this.#nextId(),
      status: "open",
      notional: notionalOf(request),
      createdAt: this.now,
      expiresAt,
      finalAt: addSeconds(expiresAt, request.graceSeconds),
      tradeId: null,
      replacedBy: null,
    });
  }

  /** Refuses a quote that may not be issued now. */
  check(quote: Quote): void {
    const counterparty = this.owners.get(quote.counterpartyId);
    const obstacle = preTradeCheck({ halted: this.restrictions.isHalted(quote), suspended: counterparty?.suspended });
    refuseIf(obstacle, quote, { counterparty });
  }

  /** The caller appends their events. */
  writes(quotes: Quote[]): Sql[] {
    if (quotes.length === 0) return [];
    const { generation } = this.restrictions;
    return [
      registerInstruments(quotes.map((quote) => quote.instrument)),
      insertQuotes(
        quotes.map((quote) => ({ ...quote, generation })),
        this.now,
      ),
    ];
  }
}
