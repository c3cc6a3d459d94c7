import { differences, groupBy, iso } from "./rows.ts";

/** Between an accept and a withdrawal, the one that was answered before the other was sent must win. */
export function* arrivalDecides(history, books) {
  const singles = groupBy(history.withdrawals, "quoteId");
  for (const { quoteId: id, body } of books.outcomes) {
    const quote = history.quotes.get(id);
    if (!quote) continue;
    const { status, reason } = JSON.parse(body);
    const masses = history.massCancels.filter(({ filter }) => !differences(filter, quote.terms));
    const own = singles.get(id) ?? [];

    const sure = [...own.filter(({ stops }) => stops), ...masses.filter(({ sentAt }) => quote.issuedAt < sentAt)];
    const earlier = sure.find(({ answeredAt }) => answeredAt < quote.firstSentAt);
    if (status === "accepted" && earlier) {
      yield `quote ${id} traded on an accept sent after a withdrawal was answered at ${iso(earlier.answeredAt)}`;
    }

    // A withdrawal that cannot reach Redis does not see an accept that only Redis holds.
    if (quote.firstPendingAt === null || history.restedOnRedis.has(id)) continue;
    const possible = [...own, ...masses.filter(({ answeredAt }) => quote.createdAt <= answeredAt)];
    if (
      ["cancelled", "replaced", "declined"].includes(reason) &&
      possible.every(({ sentAt }) => quote.firstPendingAt < sentAt)
    ) {
      yield `quote ${id} got a 202 at ${iso(quote.firstPendingAt)}, and was rejected for a withdrawal sent after that`;
    }
  }
}

export function* haltsHold(history, books) {
  const matches = books.trades.filter(({ orderId }) => orderId);
  for (const { filter, answeredAt, liftSentAt = 0 } of history.massCancels) {
    const isBarred = (time, terms) => answeredAt < time && time < liftSentAt && !differences(filter, terms);
    for (const [id, { createdAt, terms }] of history.quotes) {
      if (isBarred(createdAt, terms)) yield `quote ${id} was issued under a halt`;
    }
    for (const trade of matches)
      if (isBarred(trade.bookedAt, trade)) yield `trade ${trade.id} was matched under a halt`;
  }
}
