import { withdrawalsByTicks } from "./prices.ts";
import { differences, groupBy, indexBy, iso } from "./rows.ts";

/** Between an accept and a withdrawal, the one that was answered before the other was sent must win. */
export function* arrivalDecides(history, books) {
  const [singles, ticksOver] = [groupBy(history.withdrawals, "quoteId"), withdrawalsByTicks(history)];
  for (const { quoteId: id, body } of books.outcomes) {
    const quote = history.quotes.get(id);
    if (!quote) continue;
    const { status, reason } = JSON.parse(body);
    const masses = history.massCancels.filter(({ filter }) => !differences(filter, quote.terms));
    const [own, ticks] = [singles.get(id) ?? [], ticksOver(quote)];

    const sure = [...own, ...ticks.sure, ...masses.filter(({ sentAt }) => quote.issuedAt < sentAt)];
    const earlier = sure.find(({ answeredAt }) => answeredAt < quote.firstSentAt);
    if (status === "accepted" && earlier) {
      yield `quote ${id} traded on an accept sent after a withdrawal was answered at ${iso(earlier.answeredAt)}`;
    }

    // A withdrawal that cannot reach Redis does not see an accept that only Redis holds.
    if (quote.firstPendingAt === null || history.restedOnRedis.has(id)) continue;
    const possible = [...own, ...ticks.possible, ...masses.filter(({ answeredAt }) => quote.createdAt <= answeredAt)];
    if (
      ["cancelled", "replaced", "declined"].includes(reason) &&
      possible.every(({ sentAt }) => quote.firstPendingAt < sentAt)
    ) {
      yield `quote ${id} got a 202 at ${iso(quote.firstPendingAt)}, and was rejected for a withdrawal sent after that`;
    }
  }
}

/** An accept that is ahead by this much is stamped before the withdrawal, on whichever edges they arrive. */
export const HEAD_START_MS = 300;
/** A withdrawal that took longer may have given up on Redis, and then yields only to the accepts that are saved. */
const PROMPT_MS = 1400;
/** An edge that has just thawed or started is still catching up. */
const AFTERMATH_MS = 500;

/** Those whose accept was far enough ahead, with no fault of an edge or Redis until the withdrawal was answered. */
export function judgedHeadStarts({ headStarts, faults }) {
  const touching = faults.filter(({ lane }) => lane === "edges" || lane === "redis");
  return headStarts.filter(
    ({ startedAt, leadMs, withdrawalSentAt, withdrawalAnsweredAt }) =>
      leadMs >= HEAD_START_MS &&
      withdrawalAnsweredAt - withdrawalSentAt < PROMPT_MS &&
      !touching.some(({ from, to }) => from <= withdrawalAnsweredAt && startedAt <= to + AFTERMATH_MS),
  );
}

/** Whatever its neighbours send, an accept that was not refused never loses to a withdrawal sent well after it. */
export function* headStartsHold(history, books) {
  const outcomes = indexBy(books.outcomes, "quoteId");
  for (const { quoteId: id, startedAt, leadMs } of judgedHeadStarts(history)) {
    const { reason } = JSON.parse(outcomes.get(id)?.body ?? "{}");
    // A record that was lost before it was saved gives its place up.
    const wasLost = history.emptyings.some(({ lost }) => lost.has(id));
    if (["cancelled", "replaced"].includes(reason) && !wasLost) {
      yield `quote ${id} was ${reason}, though its accept was sent at ${iso(startedAt)}, ${Math.round(leadMs)} ms ahead`;
    }
  }
}

export function* haltsHold(history, books) {
  const matches = books.trades.filter(({ id, orderId }) => orderId || history.deskTrades.get(id)?.override === false);
  for (const { filter, answeredAt, liftSentAt = 0 } of history.massCancels) {
    const isBarred = (time, terms) => answeredAt < time && time < liftSentAt && !differences(filter, terms);
    for (const [id, { createdAt, terms }] of history.quotes) {
      if (isBarred(createdAt, terms)) yield `quote ${id} was issued under a halt`;
    }
    for (const trade of matches)
      if (isBarred(trade.bookedAt, trade))
        yield `trade ${trade.id} was ${trade.orderId ? "matched" : "booked"} under a halt`;
  }
}
