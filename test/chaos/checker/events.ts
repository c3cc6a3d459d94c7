import { missingQuotes } from "./pruned.ts";
import { differences, groupBy, indexBy, tradesInFeed } from "./rows.ts";

export function* everyEventOnce(history, books) {
  const [desk] = history.readers;
  const missing = missingQuotes(history, books);
  const wasPruned = ({ type, subjectId }) => type.startsWith("quote.") && missing.has(subjectId);
  const places = new Map(desk.events.map(({ id }, place) => [id, place]));

  for (const { name, counterpartyId, events } of history.readers) {
    const mine = books.events.filter(
      (event) => counterpartyId === null || [counterpartyId, "*"].includes(event.counterpartyId),
    );
    const [due, seen] = [indexBy(mine, "id"), groupBy(events, "id")];
    for (const { id, type } of mine) if (!seen.has(id)) yield `${name} never saw event ${id} (${type})`;
    for (const [id, copies] of seen) {
      if (!due.has(id) && !wasPruned(copies[0]))
        yield `${name} saw event ${id}, which is not one of its events in the books`;
      if (copies.length > 1) yield `${name} saw event ${id} ${copies.length} times`;
    }
    const early = events.find(({ id }, i) => i > 0 && places.get(id) < places.get(events[i - 1].id));
    if (early) yield `${name} saw event ${early.id} in another order than the desk`;
  }

  const stories = groupBy(tradesInFeed(history), "id");
  for (const { id, version, status, quantity, price } of books.trades) {
    const story = stories.get(id) ?? [];
    if (story.length !== version || story.some((trade, i) => trade.version !== i + 1)) {
      yield `trade ${id} is at version ${version}, but the feed shows versions [${story.map((trade) => trade.version)}]`;
      continue;
    }
    const wrong = differences({ status, quantity, price }, story.at(-1));
    if (wrong) yield `the last event of trade ${id} has ${wrong}`;
  }
}
