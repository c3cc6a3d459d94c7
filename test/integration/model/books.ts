// A model of the books, written from the rules alone: it shares no code with the service. Quantities are whole and
// prices are quarters, so that plain numbers are exact. Each method gives the answer that the service must give.

export class Books {
  quotes = [];
  trades = [];
  orders = [];
  halts = [];
  owners = [0, 1].map(() => ({ creditLimits: null, suspended: false }));
  instruments = [0, 1].map(() => ({ limit: null, adjusted: 0 }));

  exposure(owner, currency, trades = this.trades) {
    const counted = trades.filter((t) => t.owner === owner && t.currency === currency && t.status === "booked");
    return counted.reduce((sum, t) => sum + Math.abs(t.price) * t.quantity, 0);
  }

  position(instrument, trades = this.trades) {
    const counted = trades.filter((t) => t.instrument === instrument && t.status !== "cancelled");
    return counted.reduce(
      (sum, t) => sum + (t.side === "sell" ? t.quantity : -t.quantity),
      this.instruments[instrument].adjusted,
    );
  }

  /** The limit that would be passed if `trade` were booked, or took the place of `old`. */
  #breach(trade, old) {
    const { owner, currency, instrument } = trade;
    const then = [...this.trades.filter((other) => other !== old), trade];
    const allowed = (limit, before, after) =>
      limit === null || after === before || Math.abs(after) <= limit || Math.abs(after) < Math.abs(before);
    const { creditLimits } = this.owners[owner];
    const credit = creditLimits === null ? null : (creditLimits[currency] ?? 0);
    if (!allowed(credit, this.exposure(owner, currency), this.exposure(owner, currency, then))) return "credit_limit";
    if (!allowed(this.instruments[instrument].limit, this.position(instrument), this.position(instrument, then)))
      return "position_limit";
    return null;
  }

  /** Gives the limit that stops the trade, or null once it is booked. */
  #book(deal, price = deal.price) {
    const { owner, instrument, side, quantity, currency } = deal;
    const trade = {
      owner,
      instrument,
      side,
      quantity,
      price,
      currency,
      status: "booked",
      version: 1,
      allocated: false,
    };
    const breach = this.#breach(trade);
    if (!breach) {
      this.trades.push(trade);
      deal.trade = trade;
    }
    return breach;
  }

  setOwner(owner, changes) {
    Object.assign(this.owners[owner], changes);
    return "200";
  }

  setLimit(instrument, limit) {
    this.instruments[instrument].limit = limit;
    return "200";
  }

  adjust(instrument, quantity) {
    this.instruments[instrument].adjusted += quantity;
    return "200";
  }

  issue({ owner, instrument, side, quantity, price, currency }) {
    if (this.#isHalted({ owner, instrument })) return "409 halted";
    if (this.owners[owner].suspended) return "409 wrong_state";
    this.quotes.push({ owner, instrument, side, quantity, price, currency, status: "open" });
    return "201";
  }

  accept(quote) {
    quote.outcome ??= this.#decide(quote);
    if (isLive(quote)) quote.status = quote.outcome === "accepted" ? "accepted" : "rejected";
    return quote.outcome;
  }

  #decide(quote) {
    if (quote.status === "closing") return "expired";
    if (quote.status !== "open") return quote.status;
    if (this.owners[quote.owner].suspended) return "counterparty_suspended";
    return this.#book(quote) ?? "accepted";
  }

  /** A quote whose accept is `waiting` in the queue is out of every withdrawal's reach. */
  cancel(quote) {
    if (isLive(quote) && !quote.waiting) quote.status = "cancelled";
    return quote.status === "cancelled" ? "200" : "409 wrong_state";
  }

  replace(quote, price) {
    if (this.#isHalted(quote)) return "409 halted";
    const answer = isLive(quote) && !quote.waiting ? this.issue({ ...quote, price }) : "409 wrong_state";
    if (answer === "201") quote.status = "replaced";
    return answer;
  }

  massCancel(scope) {
    const live = this.quotes.filter((quote) => isLive(quote) && covers(scope, quote));
    const beaten = live.filter(({ waiting }) => waiting);
    for (const quote of live) this.cancel(quote);
    return `cancelled ${live.length - beaten.length}, and ${beaten.length} accepted first`;
  }

  halt(scope) {
    this.halts.push({ ...scope, lifted: false });
    return this.massCancel(scope);
  }

  lift(halt) {
    halt.lifted = true;
    return "lifted";
  }

  #isHalted(deal) {
    return this.halts.some((halt) => !halt.lifted && covers(halt, deal));
  }

  revise(trade, version, changes) {
    if (trade.status !== "booked") return "409 wrong_state";
    if (version !== trade.version) return "409 version_conflict";
    const next = { ...trade, ...changes, version: version + 1 };
    if (trade.allocated && next.quantity !== trade.quantity) return "400 invalid_request";
    const breach = this.#breach(next, trade);
    if (breach) return `409 ${breach}`;
    Object.assign(trade, next);
    return "200";
  }

  close(trade, status) {
    if (trade.status === "booked") Object.assign(trade, { status, version: trade.version + 1 });
    return trade.status === status ? "200" : "409 wrong_state";
  }

  place(terms) {
    if (this.#isHalted(terms)) return "409 halted";
    if (this.owners[terms.owner].suspended) return "409 wrong_state";
    this.orders.push({ ...terms, status: "pending" });
    return "201";
  }

  match(order, price) {
    if (order.status !== "pending") return "409 wrong_state";
    if (order.side === "buy" ? price > order.price : price < order.price) return "400 invalid_request";
    if (this.#isHalted(order)) return "409 halted";
    if (this.owners[order.owner].suspended) return "409 wrong_state";
    const breach = this.#book(order, price);
    if (breach) return `409 ${breach}`;
    order.status = "matched";
    return "200";
  }

  end(order, status) {
    if (order.status === "pending") order.status = status;
    return order.status === status ? "200" : "409 wrong_state";
  }
}

export const isLive = ({ status }) => status === "open" || status === "closing";

const covers = ({ owner, instrument }, deal) =>
  (owner ?? deal.owner) === deal.owner && (instrument ?? deal.instrument) === deal.instrument;
