import { withdrawalsByTicks } from "./prices.ts";
import { differences, groupBy, indexBy } from "./rows.ts";

/** The quotes that the desk was given, and that the books no longer hold. */
export function missingQuotes(history, books) {
  const kept = indexBy(books.quotes, "id");
  return new Map([...history.quotes].filter(([id]) => !kept.has(id)));
}

/** A quote may go only if something can have ended it before the time that `prune` was given, and nobody accepted it. */
export function* prunesOnlyTheUnused(history, books) {
  const missing = missingQuotes(history, books);
  const [outcomes, withdrawals] = [indexBy(books.outcomes, "quoteId"), groupBy(history.withdrawals, "quoteId")];
  const wasInTime = ({ sentAt }) => sentAt < history.prunedBefore;
  const takenGroups = new Set(books.trades.map(({ quoteId }) => history.quotes.get(quoteId)?.groupId ?? "none"));
  const ticksOver = withdrawalsByTicks(history);

  for (const [id, quote] of missing) {
    const { terms, groupId, createdAt, finalAt, answers } = quote;
    const mayHaveEnded =
      finalAt < history.prunedBefore ||
      takenGroups.has(groupId) ||
      withdrawals.get(id)?.some(wasInTime) ||
      ticksOver(quote).possible.some(wasInTime) ||
      history.massCancels.some(
        (mass) => wasInTime(mass) && createdAt <= mass.answeredAt && !differences(mass.filter, terms),
      );
    if (!mayHaveEnded || createdAt >= history.prunedBefore)
      yield `quote ${id} was issued, had not ended in time, and is gone`;
    if (outcomes.has(id) || answers.length > 0) yield `quote ${id} has an outcome, and is gone`;
  }
  for (const [id, { unknown }] of history.quotes) {
    if (unknown && !missing.has(id)) yield `quote ${id} is in the books, but its token was unknown`;
  }
  const counted = books.prunes.reduce((sum, { quotes }) => sum + quotes, 0);
  if (counted !== missing.size) yield `${missing.size} quotes are gone, and prune counted ${counted}`;
}
