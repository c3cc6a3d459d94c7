import { ANSWERS } from "./rows.ts";

// Amounts are bigints with 36 places, which hold any product of two of the service's decimals.
const PLACES = 36;
const ONE = 10n ** BigInt(PLACES);

function amount(text) {
  const [whole, fraction = ""] = text.split(".");
  return BigInt(whole + fraction.padEnd(PLACES, "0"));
}

const size = (value) => (value < 0n ? -value : value);

function show(value) {
  const fraction = String(size(value) % ONE).padStart(PLACES, "0");
  return `${value < 0n ? "-" : ""}${size(value) / ONE}.${fraction}`.replace(/\.?0*$/, "");
}

/** What a trade in this state takes of credit and adds to the desk's position. */
function weight({ status = "booked", side, quantity, price }) {
  return {
    credit_limit: status === "booked" ? size(amount(quantity) * amount(price)) / ONE : 0n,
    position_limit: status === "cancelled" ? 0n : amount(quantity) * (side === "sell" ? 1n : -1n),
  };
}

const NO_WEIGHT = { credit_limit: 0n, position_limit: 0n };

/** Credit lines and positions, as the events so far have left them. */
class Model {
  counterparties = new Map();
  positionLimits = new Map();
  used = new Map();

  /** The two lines that a deal moves, under the reason that each would reject it with. */
  linesOf({ counterpartyId, currency, instrument }) {
    const creditLimits = this.counterparties.get(counterpartyId)?.creditLimits;
    return {
      credit_limit: this.#line(exposureOf(counterpartyId, currency), creditLimits && (creditLimits[currency] ?? "0")),
      position_limit: this.#line(positionOf(instrument), this.positionLimits.get(instrument)),
    };
  }

  isSuspended = ({ counterpartyId }) => Boolean(this.counterparties.get(counterpartyId)?.suspended);

  #line(name, limit) {
    const used = this.used.get(name) ?? 0n;
    const passedBy = (change) =>
      Boolean(limit) && change !== 0n && size(used + change) > amount(limit) && size(used + change) >= size(used);
    return { name, used, limit, passedBy };
  }
}

const exposureOf = (counterpartyId, currency) => `the ${currency} exposure of ${counterpartyId}`;
const positionOf = (instrument) => `the position in ${instrument}`;

/**
 * Replays the feed, whose order for one credit line or position is the order of the commits. At every step, a trade
 * must fit the limits of that moment and a rejection must not. The totals must end where the books have them.
 */
export function* limitsHold(history, books) {
  const model = new Model();
  const weights = new Map();

  for (const { type, data } of history.readers[0].events) {
    if (type === "counterparty.changed") model.counterparties.set(data.id, data);
    else if (type === "instrument.changed") model.positionLimits.set(data.symbol, data.positionLimit);
    else if (type === "accept.rejected") yield* judgeRejection(model, data, history.quotes.get(data.quoteId));
    else if (type.startsWith("trade.") && !ANSWERS[type]) {
      const mayPass = data.version === 1 && data.override && history.deskTrades.get(data.id)?.override;
      const breaches = [...post(model, data, weights.get(data.id) ?? NO_WEIGHT)];
      if (!mayPass) yield* breaches;
      weights.set(data.id, weight(data));
    }
  }

  const stored = new Map([
    ...books.instruments.map(({ symbol, position }) => [positionOf(symbol), position]),
    ...books.counterparties.flatMap(({ id, exposure }) =>
      Object.entries(exposure).map(([currency, used]) => [exposureOf(id, currency), used]),
    ),
  ]);
  for (const name of new Set([...stored.keys(), ...model.used.keys()])) {
    const [kept, summed] = [amount(stored.get(name) ?? "0"), model.used.get(name) ?? 0n];
    if (kept !== summed) yield `${name} is ${show(kept)} in the books, but ${show(summed)} by the feed`;
  }
}

function* post(model, trade, was) {
  if (trade.version === 1 && model.isSuspended(trade)) {
    yield `trade ${trade.id} was booked while ${trade.counterpartyId} was suspended`;
  }
  const is = weight(trade);
  for (const [reason, { name, used, limit, passedBy }] of Object.entries(model.linesOf(trade))) {
    const change = is[reason] - was[reason];
    // A cancel goes through whatever it does to the position.
    if (trade.status === "booked" && passedBy(change)) {
      yield `trade ${trade.id} took ${name} to ${show(used + change)}, past its limit of ${limit}`;
    }
    model.used.set(name, used + change);
  }
}

function* judgeRejection(model, { quoteId, reason }, { terms, groupId } = {}) {
  if (!terms) return;
  // Grouped quotes share their limits with reservations, whose release has no fixed place among the trades.
  const line = !groupId && model.linesOf(terms)[reason];
  if (line && !line.passedBy(weight(terms)[reason])) {
    yield `quote ${quoteId} was rejected for ${reason}, with ${line.name} at ${show(line.used)} of ${line.limit}`;
  }
  if (reason === "counterparty_suspended" && !model.isSuspended(terms)) {
    yield `quote ${quoteId} was rejected for a suspension that was not in force`;
  }
}
