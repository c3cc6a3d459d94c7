// A model of the books, written from the rules alone: it shares no code with the service. Quantities are whole and
// prices are quarters, so that plain numbers are exact. Each method gives the answer that the service must give.

export class Books {
  quotes = [];
  trades = [];
  orders = [];
  halts = [];
  requests = [];
  /** A standing link has no `quote`. */
  links = [];
  /** `{at, isOver, items}`, for each tick that the desk has made, sent or not. */
  ticks = [];
  #prices = new Map();
  #massCancels = [];
  #time = 0;
  /** A fill limit's window outlasts the history, so `fills` counts every trade since it opened. */
  owners = [0, 1].map(() => ({ version: 1, creditLimits: null, suspended: false, fillLimit: null, fills: 0 }));
  instruments = [0, 1].map(() => ({ version: 0, limit: null, adjusted: 0, maxPrice: null, isAdjusted: false }));

  exposure(owner, currency, trades = this.trades) {
    const counted = trades.filter((t) => t.owner === owner && t.currency === currency && t.status === "booked");
    return counted.reduce((sum, t) => sum + Math.abs(t.price) * t.quantity, 0);
  }

  /** As the service lists it, or nothing if no trade is booked. */
  balance(owner, currency) {
    const booked = this.trades.filter((t) => t.owner === owner && t.currency === currency && t.status === "booked");
    const due = booked.filter(({ agreement }) => agreement !== "disputed");
    const amounts = due.map(owed);
    const [payable, receivable] = [sum(amounts.filter((n) => n > 0)), sum(amounts.filter((n) => n < 0).map((n) => -n))];
    if (booked.length === 0) return [];
    return {
      currency,
      trades: due.length,
      disputed: booked.length - due.length,
      payable: `${payable}`,
      receivable: `${receivable}`,
      net: `${sum(amounts)}`,
      amount: `${(Math.sign(sum(amounts)) * Math.round(Math.abs(sum(amounts)) * 100)) / 100}`,
    };
  }

  position(instrument, trades = this.trades) {
    const counted = trades.filter((t) => t.instrument === instrument && t.status !== "cancelled");
    return counted.reduce(
      (sum, t) => sum + (t.side === "sell" ? t.quantity : -t.quantity),
      this.instruments[instrument].adjusted,
    );
  }

  /** What these quotes hold, where they are like `deal` in the named ways. A group holds its largest. */
  #held(quotes, deal, names, sizeOf) {
    const largest = new Map();
    for (const quote of quotes.filter((q) => q.reserve && isLive(q) && names.every((name) => q[name] === deal[name]))) {
      largest.set(quote.group ?? quote, Math.max(largest.get(quote.group ?? quote) ?? 0, sizeOf(quote)));
    }
    return [...largest.values()].reduce((sum, size) => sum + size, 0);
  }

  reservedCredit(deal, quotes = this.quotes) {
    return this.#held(quotes, deal, ["owner", "currency"], ({ price, quantity }) => Math.abs(price) * quantity);
  }

  reservedPosition(deal, quotes = this.quotes) {
    return this.#held(quotes, deal, ["instrument", "side"], ({ quantity }) => quantity);
  }

  /** The limit that a deal would pass, in going from one state to another. `side` is the way that it moves the position. */
  #breach(deal, side, before, after) {
    const { owner, currency, instrument } = deal;
    const credit = ({ trades, quotes }) => this.exposure(owner, currency, trades) + this.reservedCredit(deal, quotes);
    const position = ({ trades, quotes }) =>
      this.position(instrument, trades) +
      (side === "sell" ? 1 : -1) * this.reservedPosition({ instrument, side }, quotes);
    const passes = (limit, use) =>
      limit !== null &&
      use(after) !== use(before) &&
      Math.abs(use(after)) > limit &&
      Math.abs(use(after)) >= Math.abs(use(before));
    const { creditLimits } = this.owners[owner];
    if (passes(creditLimits === null ? null : (creditLimits[currency] ?? 0), credit)) return "credit_limit";
    return passes(this.instruments[instrument].limit, position) ? "position_limit" : null;
  }

  /** The limit that would be passed if `trade` were booked, or took the place of `old`. */
  #tradeBreach(trade, old, quotes = this.quotes) {
    const trades = [...this.trades.filter((other) => other !== old), trade];
    const side = this.position(trade.instrument, trades) > this.position(trade.instrument) ? "sell" : "buy";
    return this.#breach(trade, side, { trades: this.trades, quotes }, { trades, quotes });
  }

  #isOutOfBounds({ instrument, price, quantity, divisible }) {
    const { maxPrice, priceStep, quantityStep } = this.instruments[instrument];
    const quantities = [quantity, divisible ? 1 : undefined];
    return price > (maxPrice ?? Infinity) || isOff(price, priceStep) || quantities.some((n) => isOff(n, quantityStep));
  }

  #newQuote({ owner, instrument, side, quantity, price, currency, reserve, divisible }, group) {
    const { quantityStep: step } = this.instruments[instrument];
    return { owner, instrument, side, quantity, price, currency, reserve, divisible, step, group, status: "open" };
  }

  /** Gives the limit that the trade would pass, if any. That stops it, unless the deal has an override. */
  #book(deal, { price = deal.price, quantity = deal.quantity }) {
    const { owner, instrument, side, currency } = deal;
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
      agreement: "agreed",
      agreedTo: `${quantity} at ${price}`,
      override: false,
    };
    const others = this.quotes.filter(({ group }) => !group || group !== deal.group);
    const breach = deal.reserve ? null : this.#tradeBreach(trade, null, others);
    if (!breach || deal.override) {
      this.trades.push(trade);
      deal.trade = trade;
    }
    return breach;
  }

  /** Of an owner or an instrument. */
  put(thing, seen, changes) {
    if ((seen ?? thing.version) !== thing.version) return "409 version_conflict";
    Object.assign(thing, changes, { version: thing.version + 1 });
    return "200";
  }

  /** Whether the desk has created it, or an order or a request waits in it. */
  #canBeStopped(instrument) {
    const { version, isAdjusted } = this.instruments[instrument];
    const orders = this.orders.filter(({ status }) => status === "pending");
    const requests = this.requests.filter(({ ended }) => !ended).map(({ terms }) => terms);
    const deals = [...this.quotes, ...this.trades, ...orders, ...requests];
    return version > 0 || isAdjusted || deals.some((deal) => deal.instrument === instrument);
  }

  adjust(instrument, quantity) {
    this.instruments[instrument].adjusted += quantity;
    this.instruments[instrument].isAdjusted = true;
    return "200";
  }

  /** All or none. A request is its own group. */
  issue(allTerms, group = null, old = null) {
    if (group && isCrossed(allTerms)) return "409 crossed";
    const quotes = [...this.quotes];
    for (const quote of allTerms.map((terms) => this.#newQuote(terms, group))) {
      const { owner, side } = quote;
      if (group?.ended) return "409 wrong_state";
      if (this.#isOutOfBounds(quote)) return "409 out_of_bounds";
      if (this.#isHalted(quote)) return "409 halted";
      if (this.owners[owner].suspended) return "409 wrong_state";
      // The old quote still counts, in one group with the new, so that only a rise is judged.
      const joined = (q) => (old && (q === old || q === quote) ? { ...q, group: group ?? old } : q);
      const state = (quotes) => ({ trades: this.trades, quotes: quotes.map(joined) });
      const breach = this.#breach(quote, side, state(quotes), state([...quotes, quote]));
      if (breach) return `409 ${breach}`;
      quotes.push(quote);
    }
    this.quotes = quotes;
    return "201";
  }

  /** With `isOver`, it was made longer ago than it lives, and before all else in this history. */
  makeTick(items, isOver = false) {
    this.ticks.push({ at: ++this.#time - (isOver ? 1e6 : 0), isOver, items });
    return this.ticks.at(-1);
  }

  /** What a tick does to one price: `{status, acceptedFirst, sides}`, with an error's code as its status. */
  tick({ at, isOver }, item) {
    const name = `${item.owner} ${item.instrument}`;
    const last = this.#prices.get(name) ?? { at: -Infinity, sides: [] };
    if (at < last.at || this.#massCancels.some((cancel) => at < cancel.at && covers(cancel, item))) {
      return { status: "superseded", acceptedFirst: false, sides: last.sides.filter((q) => q.status === "open") };
    }
    if (at === last.at && item === last.item) return last;

    const acceptedFirst = last.sides.some((quote) => quote.status === "accepted" || quote.waiting);
    const ending = last.sides.filter((quote) => isLive(quote) && !quote.waiting);
    const group = item.bid && item.offer ? {} : null;
    const wanted = Object.entries({ sell: item.bid, buy: item.offer }).flatMap(([side, terms]) =>
      terms ? { ...this.#newQuote({ ...item, ...terms, side }, group), isSide: true } : [],
    );
    const error = at === last.at ? "idempotency_key_reused" : this.#refusalOf(wanted, ending, isOver);
    const sides = error ? [] : wanted;
    for (const old of last.sides) {
      const successor = !acceptedFirst && sides.find(({ side }) => side === old.side);
      this.cancel(old, successor ? "replaced" : "cancelled");
      if (old.status === "replaced") old.successor ??= successor;
    }
    this.quotes.push(...sides);
    const result = { at, item, status: error ?? "set", acceptedFirst, sides };
    if (at > last.at) this.#prices.set(name, result);
    return result;
  }

  #refusalOf(sides, ending, isOver) {
    if (sides.length === 0) return null;
    if (isCrossed(sides)) return "crossed";
    if (sides.some((quote) => this.#isOutOfBounds(quote))) return "out_of_bounds";
    if (this.#isHalted(sides[0])) return "halted";
    if (this.owners[sides[0].owner].suspended) return "wrong_state";
    const quotes = [...this.quotes.filter((quote) => !ending.includes(quote)), ...sides];
    for (const quote of sides) {
      const breach = this.#breach(quote, quote.side, this, { trades: this.trades, quotes });
      // A side that holds no more than the old one always fits.
      const rises = this.reservedPosition(quote, quotes) > this.reservedPosition(quote);
      if (breach === "credit_limit" || (breach && rises)) return breach;
    }
    return isOver ? "expired" : null;
  }

  /** As a counterparty lists them: the open sides of each price that has any. */
  openSides(owner) {
    return this.quotes.filter((quote) => quote.isSide && quote.owner === owner && quote.status === "open");
  }

  accept(quote, stated = {}) {
    quote.outcome ??= this.#decide(quote, stated);
    if (!isLive(quote)) return quote.outcome;
    quote.status = quote.outcome === "accepted" ? "accepted" : "rejected";
    if (quote.status === "accepted" && quote.group) {
      quote.group.ended = "traded";
      for (const sibling of this.liveIn(quote.group)) Object.assign(sibling, { status: "cancelled", lost: true });
    }
    return quote.outcome;
  }

  /** Why a link cannot accept a quote, if it cannot. */
  linkRefusal(link, quote) {
    if (link.revoked) return "401 unauthorized";
    const leadsTo = (from) =>
      from && (from === quote || (from.group && from.group === quote.group) || leadsTo(from.successor));
    return link.owner === quote.owner && (!link.quote || leadsTo(link.quote)) ? null : "404 unknown_token";
  }

  #decide(quote, { quantity, side = quote.side }) {
    if (quote.status === "closing") return "expired";
    if (quote.status !== "open") return quote.lost ? "group_taken" : quote.status;
    // The least part of a divisible quote is 1.
    if (quantity === null && quote.divisible && quote.quantity > 1) return "terms_mismatch";
    quantity ??= quote.quantity;
    const fits = quote.divisible
      ? quantity <= quote.quantity && !isOff(quantity, quote.step)
      : quantity === quote.quantity;
    if (!fits || side !== quote.side) return "terms_mismatch";
    const owner = this.owners[quote.owner];
    if (owner.suspended) return "counterparty_suspended";
    if (owner.fills >= (owner.fillLimit ?? Infinity)) return "fill_limit";
    const breach = this.#book(quote, { quantity });
    if (!breach && owner.fillLimit) owner.fills++;
    return breach ?? "accepted";
  }

  liveIn(group) {
    return this.quotes.filter((quote) => quote.group === group && isLive(quote));
  }

  /** A quote whose accept is `waiting` in the queue is out of every withdrawal's reach. */
  cancel(quote, status = "cancelled") {
    if (isLive(quote) && !quote.waiting) quote.status = status;
    return quote.status === status ? "200" : "409 wrong_state";
  }

  /** If the new quote is refused, the old one is cancelled. */
  replace(quote, price) {
    if (quote.isSide) this.cancel(quote);
    if (quote.isSide || quote.waiting) return "409 wrong_state";
    if (this.#isHalted(quote)) return "409 halted";
    if (!isLive(quote)) return "409 wrong_state";
    const answer = this.issue([{ ...quote, price }], quote.group, quote);
    quote.status = answer === "201" ? "replaced" : "cancelled";
    if (answer === "201") quote.successor = this.quotes.at(-1);
    return answer;
  }

  ask(terms) {
    if (this.#isHalted(terms)) return "409 halted";
    if (this.owners[terms.owner].suspended) return "409 wrong_state";
    const books = this;
    this.requests.push({
      terms,
      ended: null,
      get status() {
        return this.ended ?? (books.liveIn(this).length > 0 ? "quoted" : "open");
      },
    });
    return "201";
  }

  endRequest(request, status) {
    for (const quote of this.liveIn(request)) this.cancel(quote);
    request.ended ??= status;
    return request.ended === status ? "200" : "409 wrong_state";
  }

  massCancel(scope) {
    if ("instrument" in scope && !this.#canBeStopped(scope.instrument)) return "400 invalid_request";
    this.#massCancels.push({ ...scope, at: ++this.#time });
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

  bookByDesk(deal) {
    if (this.#isOutOfBounds(deal)) return "409 out_of_bounds";
    const stop = (this.#isHalted(deal) && "halted") || (this.owners[deal.owner].suspended && "wrong_state");
    if (stop && !deal.override) return `409 ${stop}`;
    const breach = this.#book(deal, {});
    if (!deal.trade) return `409 ${breach}`;
    Object.assign(deal.trade, { agreement: "unconfirmed", agreedTo: null, override: Boolean(stop || breach) });
    return "201";
  }

  /** The counterparty's `agreed` or `disputed`. */
  answerTrade(trade, version, agreement) {
    if (version !== trade.version) return "409 version_conflict";
    if (agreement === "disputed" && trade.agreement === "agreed") return "409 wrong_state";
    trade.agreement = agreement;
    if (agreement === "agreed") trade.agreedTo = `${trade.quantity} at ${trade.price}`;
    return "200";
  }

  revise(trade, version, changes, override = false) {
    if (trade.status !== "booked") return "409 wrong_state";
    if (version !== trade.version) return "409 version_conflict";
    const next = { ...trade, ...changes, version: version + 1 };
    if (trade.allocated && next.quantity !== trade.quantity) return "400 invalid_request";
    const changed = ["price", "quantity"].flatMap((name) => (next[name] === trade[name] ? [] : [[name, next[name]]]));
    if (this.#isOutOfBounds({ instrument: trade.instrument, ...Object.fromEntries(changed) }))
      return "409 out_of_bounds";
    const breach = this.#tradeBreach(next, trade);
    if (breach && !override) return `409 ${breach}`;
    if (changed.length > 0)
      next.agreement = `${next.quantity} at ${next.price}` === trade.agreedTo ? "agreed" : "unconfirmed";
    Object.assign(trade, next, { override: Boolean(breach) });
    return "200";
  }

  /** `named` holds pairs of a trade and a version. */
  settle({ owner, currency }, named) {
    const trades = named.map(([trade]) => trade);
    const fit = trades.every((trade) => trade.owner === owner && trade.currency === currency);
    if (!fit || new Set(trades).size < trades.length) return "400 invalid_request";
    if (trades.some(({ status, agreement }) => status !== "booked" || agreement === "disputed"))
      return "409 wrong_state";
    if (named.some(([trade, version]) => trade.version !== version)) return "409 version_conflict";
    for (const trade of trades) this.close(trade, "settled");
    return `settled ${trades.length} for ${sum(trades.map(owed))}`;
  }

  close(trade, status) {
    if (trade.status === "booked" && (status === "cancelled" || trade.agreement !== "disputed")) {
      Object.assign(trade, { status, version: trade.version + 1, override: false });
      if (status === "cancelled") trade.agreement = "unconfirmed";
    }
    return trade.status === status ? "200" : "409 wrong_state";
  }

  place(terms) {
    if (this.#isHalted(terms)) return "409 halted";
    if (this.owners[terms.owner].suspended) return "409 wrong_state";
    if (this.#isOutOfBounds(terms)) return "409 out_of_bounds";
    this.orders.push({ ...terms, status: "pending" });
    return "201";
  }

  match(order, price) {
    if (order.status !== "pending") return "409 wrong_state";
    if (order.side === "buy" ? price > order.price : price < order.price) return "400 invalid_request";
    if (this.#isOutOfBounds({ ...order, price })) return "409 out_of_bounds";
    if (this.#isHalted(order)) return "409 halted";
    if (this.owners[order.owner].suspended) return "409 wrong_state";
    const breach = this.#book(order, { price });
    if (breach) return `409 ${breach}`;
    order.status = "matched";
    return "200";
  }

  end(order, status) {
    if (order.status === "pending") order.status = status;
    return order.status === status ? "200" : "409 wrong_state";
  }
}

const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);

/** What the counterparty owes for a trade. */
const owed = ({ side, price, quantity }) => (side === "buy" ? 1 : -1) * price * quantity;

const isOff = (amount, step) => Boolean(step) && amount !== undefined && amount % step !== 0;

const isCrossed = (quotes) =>
  quotes.some((bid) =>
    quotes.some(
      (offer) =>
        ["owner", "instrument", "currency"].every((name) => bid[name] === offer[name]) &&
        bid.side === "sell" &&
        offer.side === "buy" &&
        bid.price > offer.price,
    ),
  );

export const isLive = ({ status }) => status === "open" || status === "closing";

const covers = ({ owner, instrument }, deal) =>
  (owner ?? deal.owner) === deal.owner && (instrument ?? deal.instrument) === deal.instrument;
