import { missingQuotes } from "./pruned.ts";
import { groupBy, indexBy, iso } from "./rows.ts";

function gist(text) {
  const { status, reason, trade, decidedAt } = JSON.parse(text);
  return `${status} (${reason ?? `trade ${trade.id}`}) at ${decidedAt}`;
}

const wasLost = (history, quoteId, since = 0) =>
  history.restedOnRedis.has(quoteId) && history.emptyings.some(({ at, lost }) => at >= since && lost.has(quoteId));

/** Whether both things happened, and in that order. */
const before = (first, second) => first !== null && second !== null && first < second;

export function* oneAnswer(history, books) {
  const stored = groupBy(books.outcomes, "quoteId");
  for (const [id, outcomes] of stored) if (outcomes.length > 1) yield `quote ${id} has ${outcomes.length} outcomes`;

  for (const [id, { answers, firstAnswerAt, lastNotReceivedSentAt }] of history.quotes) {
    const body = stored.get(id)?.[0].body;
    if (answers.length > 1) {
      yield `quote ${id} got ${answers.length} different answers: ${answers.slice(0, 3).map(gist).join(", then ")}`;
    } else if (answers.length === 1 && answers[0] !== body) {
      yield `quote ${id} was answered ${gist(answers[0])}, but the books hold ${body ? gist(body) : "no outcome"}`;
    }
    if (before(firstAnswerAt, lastNotReceivedSentAt)) yield `quote ${id} polled as not_received after its outcome`;
  }

  for (const { what, answers } of history.repeats) {
    if (new Set(answers).size > 1) yield `${what} got different answers under one key: ${answers.join(", then ")}`;
  }
}

/** Emptying Redis excuses only the accepts that it alone held at that moment, and only until they get another 202. */
export function* everyPendingDecided(history, books) {
  const [stored, missing] = [indexBy(books.outcomes, "quoteId"), missingQuotes(history, books)];
  for (const [id, { firstPendingAt, lastPendingSentAt, lastNotReceivedSentAt }] of history.quotes) {
    // With Postgres out of reach, an edge cannot know that a quote has been pruned.
    if (firstPendingAt === null || (missing.has(id) && history.restedOnRedis.has(id))) continue;
    if (!stored.has(id) && !wasLost(history, id, lastPendingSentAt)) {
      yield `quote ${id} got a 202 at ${iso(firstPendingAt)} and was never decided`;
    }
    if (before(firstPendingAt, lastNotReceivedSentAt) && !wasLost(history, id)) {
      yield `quote ${id} polled as not_received after a 202`;
    }
  }
}

/** Limits and suspensions are judged by the replay of the feed. */
export function* justOutcomes(history, books) {
  const quotes = indexBy(books.quotes, "id");
  for (const { quoteId: id, body } of books.outcomes) {
    const quote = history.quotes.get(id);
    if (!quote) continue;
    const { status, reason, ...outcome } = JSON.parse(body);
    const late = Math.max(Date.parse(outcome.receivedAt), quote.firstSentAt) >= quote.expiresAt;
    const lapsed = Date.parse(outcome.decidedAt) >= quote.finalAt;
    const queuedInTime = before(quote.firstPendingAt, quote.expiresAt) && !wasLost(history, id);

    if (status === "accepted" && late) yield `quote ${id} traded on an accept that came after expiresAt`;
    if (status === "accepted" && lapsed) yield `quote ${id} traded after finalAt`;
    if (reason === "expired" && (!late || queuedInTime)) yield `quote ${id} was accepted in time, yet is expired`;
    if (reason === "terms_mismatch") yield `quote ${id} was rejected for terms that it allows`;
    if (reason === "timed_out" && !lapsed) yield `quote ${id} timed out before finalAt`;
    if (["cancelled", "replaced", "declined"].includes(reason) && quotes.get(id)?.status !== reason) {
      yield `quote ${id} was rejected as ${reason}, but is ${quotes.get(id)?.status}`;
    }
  }
}
