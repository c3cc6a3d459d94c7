import { differences, groupBy, indexBy, tradesInFeed } from "./rows.ts";

export function* oneTrade(_, books) {
  for (const origin of ["quote", "order"]) {
    for (const [id, trades] of groupBy(books.trades, `${origin}Id`)) {
      if (trades.length === 1) continue;
      yield `${origin} ${id} has ${trades.length} trades, among them ${trades[0].id} and ${trades[1].id}`;
    }
  }
}

/** Every version of a trade that a client was shown. */
function* toldTrades(history) {
  yield* history.trades;
  for (const { answers } of history.quotes.values()) yield* answers.flatMap((text) => JSON.parse(text).trade ?? []);
}

const versionOf = ({ id, version }) => `version ${version} of trade ${id}`;

export function* toldIsBooked(history, books) {
  const trades = indexBy(books.trades, "id");
  const versions = new Map(tradesInFeed(history).map((trade) => [versionOf(trade), trade]));
  for (const told of toldTrades(history)) {
    const { id, status, quantity, price, quoteId, orderId } = told;
    const kept = trades.get(id)?.version === told.version ? trades.get(id) : versions.get(versionOf(told));
    if (!trades.has(id)) yield `a client was told of trade ${id}, which does not exist`;
    else if (!kept || trades.get(id).version < told.version) yield `${versionOf(told)} was acknowledged, and is lost`;
    else {
      const wrong = differences({ status, quantity, price, quoteId, orderId }, kept);
      if (wrong) yield `${versionOf(told)} has ${wrong}`;
    }
  }

  const [quotes, orders] = [indexBy(books.quotes, "id"), indexBy(books.orders, "id")];
  for (const { quoteId, status } of history.endings) {
    const kept = quotes.get(quoteId)?.status;
    // Quotes that are gone have a rule of their own.
    if (kept && kept !== status) yield `quote ${quoteId} was shown as ${status}, but is ${kept}`;
  }
  for (const [id, { status }] of history.orders) {
    const kept = orders.get(id)?.status;
    if (!kept) yield `order ${id} was placed, and does not exist`;
    else if (status && kept !== status) yield `order ${id} was shown as ${status}, but is ${kept}`;
  }
}

/** Clients send every change until it is answered, so one that nobody was told of was made twice, or never asked for. */
export function* nothingUnasked(history, books) {
  const accepted = (quoteId) => Boolean(history.quotes.get(quoteId)?.firstSentAt);
  for (const { id } of books.quotes) if (!history.quotes.has(id)) yield `the desk was never given quote ${id}`;
  for (const { id } of books.orders) if (!history.orders.has(id)) yield `no client was given order ${id}`;
  for (const { quoteId } of books.outcomes) if (!accepted(quoteId)) yield `nobody sent the accept of quote ${quoteId}`;

  const told = new Set(history.trades.map(versionOf));
  const asBooked = indexBy(
    tradesInFeed(history).filter(({ version }) => version === 1),
    "id",
  );
  for (const trade of books.trades) {
    const { id, quoteId, orderId } = trade;
    if (quoteId ? !accepted(quoteId) : !(history.orders.get(orderId)?.matchSent ?? history.deskTrades.has(id))) {
      yield `nobody asked for trade ${id}`;
      continue;
    }
    const { terms, quantities = {} } =
      history.quotes.get(quoteId) ?? history.orders.get(orderId) ?? history.deskTrades.get(id);
    const first = trade.version === 1 ? trade : asBooked.get(id);
    const quantity = quantities[asBooked.get(id)?.counterpartyReference] ?? terms.quantity;
    const wrong = first && differences({ ...terms, quantity }, first);
    if (wrong) yield `trade ${id} was booked with ${wrong}`;
    for (let version = quoteId ? 2 : 1; version <= trade.version; version++) {
      if (!told.has(versionOf({ id, version }))) yield `the desk was never told of ${versionOf({ id, version })}`;
    }
  }
}

export function* refusalsDoNothing(history, books) {
  for (const { quoteId: id } of books.outcomes) {
    const quote = history.quotes.get(id);
    if (quote?.firstSentAt && quote.mayHaveArrived === 0)
      yield `quote ${id} has an outcome, though every accept of it got a 429`;
  }
  for (const { id, status } of books.quotes) {
    if (status === "declined" && history.refusedDeclines.has(id))
      yield `quote ${id} was declined by a call that got a 429`;
  }
}

export function* cancelsHold(history, books) {
  const [byQuote, byOrder] = [indexBy(books.trades, "quoteId"), indexBy(books.trades, "orderId")];
  for (const { quoteId, status } of history.endings) {
    const trade = byQuote.get(quoteId);
    if (trade && status !== "accepted") yield `quote ${quoteId} was ${status}, yet made trade ${trade.id}`;
  }
  for (const [id, { status }] of history.orders) {
    const trade = byOrder.get(id);
    if (trade && status && status !== "matched") yield `order ${id} was ${status}, yet made trade ${trade.id}`;
  }
}
