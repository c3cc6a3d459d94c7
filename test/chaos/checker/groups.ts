import { groupBy, indexBy } from "./rows.ts";

/** The desk's quotes with their outcomes, where they have one. */
function decidedQuotes(history, books) {
  const outcomes = indexBy(books.outcomes, "quoteId");
  return [...history.quotes].map(([id, quote]) => ({ ...quote, id, ...JSON.parse(outcomes.get(id)?.body ?? "{}") }));
}

/** A group makes one trade, and an accept that got its 202 before another was sent does not lose to that one. */
export function* oneTradePerGroup(history, books) {
  for (const [groupId, members] of groupBy(decidedQuotes(history, books), "groupId")) {
    const [winner, second] = members.filter(({ status }) => status === "accepted");
    if (second) yield `group ${groupId} traded both quote ${winner.id} and quote ${second.id}`;
    for (const { id, firstPendingAt } of members.filter(({ reason }) => reason === "group_taken")) {
      if (!winner) yield `quote ${id} was rejected as group_taken, but its group has no trade`;
      else if (firstPendingAt !== null && firstPendingAt < winner.firstSentAt && !history.restedOnRedis.has(id)) {
        yield `quote ${id} lost its group to quote ${winner.id}, whose accept was sent after its own 202`;
      }
    }
  }
}

export function* reservationsHold(history, books) {
  for (const { id, reserve, reason } of decidedQuotes(history, books)) {
    if (reserve && reason?.endsWith("_limit")) yield `quote ${id} had a reservation, yet was rejected for ${reason}`;
  }
  // The load ends every reserving quote that it issues.
  for (const { name, amounts } of books.reserved) {
    if (amounts.some((amount) => amount !== "0")) yield `${name} still has ${amounts.join(" and ")} reserved`;
  }
}
