import { differences, groupBy, indexBy, iso } from "./rows.ts";

const nameOf = ({ counterpartyId, instrument }) => `${counterpartyId} ${instrument}`;

/** The servers and the load share a clock, and each rounds it in its own way. */
const ROUNDING_MS = 5;

/** Gives a function from a quote to the ticks of its price, each with its `item`. A plain quote has none. */
function ticksByQuote({ ticks }) {
  const items = ticks.flatMap((tick) => tick.prices.map((item) => ({ ...tick, item, name: nameOf(item) })));
  const byName = groupBy(items, "name");
  return ({ asOf, terms }) => (asOf === null ? [] : (byName.get(nameOf(terms)) ?? []));
}

/**
 * Gives a function from a quote to the ticks that withdraw it, as `{sentAt, answeredAt}`: those that are `sure` to have
 * done so by their answer, and those that are `possible` from their sending on.
 */
export function withdrawalsByTicks(history) {
  const ticksOf = ticksByQuote(history);
  // A 503 with `recorded: true` is as good as an answer, unless Redis lost the record.
  const wasKept = ({ recordedAt, sentAt, answeredAt }) =>
    recordedAt !== null &&
    !history.failsOver &&
    !history.emptyings.some(({ at }) => sentAt <= at && at <= answeredAt + 1000);
  return (quote) => {
    const ticks = ticksOf(quote);
    const later = ticks.filter(({ asOf }) => asOf > quote.asOf);
    const sure = later.map((tick) =>
      wasKept(tick) ? { ...tick, answeredAt: Math.min(tick.recordedAt, tick.answeredAt) } : tick,
    );
    // Unfinished ticks of a price pull it as of the first one's arrival, up to the last one's asOf.
    const joined = later.some(({ hadTrouble }) => hadTrouble) ? ticks.filter(({ hadTrouble }) => hadTrouble) : [];
    return { sure, possible: [...later, ...joined] };
  };
}

const sidesOf = (history) =>
  [...history.quotes].flatMap(([id, quote]) =>
    quote.asOf === null ? [] : { ...quote, id, name: nameOf(quote.terms) },
  );

/** Each side is what one tick asked for, once, and trades only on an accept that arrived within that tick's life. */
export function* sidesAreAsTicked(history, books) {
  const [ticksOf, outcomes, seen] = [ticksByQuote(history), indexBy(books.outcomes, "quoteId"), new Map()];
  for (const side of sidesOf(history)) {
    const { id, name, asOf, terms } = side;
    const tick = ticksOf(side).find((tick) => tick.asOf === asOf);
    const asked = tick?.item[terms.side === "sell" ? "bid" : "offer"];
    if (!asked) {
      yield `no tick asked for quote ${id}`;
      continue;
    }
    const [end, key] = [asOf + 1000 * tick.ttlSeconds, `${name} ${asOf} ${terms.side}`];
    const wrong = differences({ ...asked, expiresAt: end }, { ...terms, expiresAt: side.expiresAt });
    if (wrong) yield `quote ${id} was issued with ${wrong}`;
    if (Number(tick.item.bid?.price) > Number(tick.item.offer?.price)) yield `quote ${id} is of a crossed price`;
    if (seen.has(key)) yield `one tick issued both quote ${seen.get(key)} and quote ${id}`;
    seen.set(key, id);

    const { status, receivedAt } = JSON.parse(outcomes.get(id)?.body ?? "{}");
    if (status === "accepted" && Math.max(Date.parse(receivedAt), side.firstSentAt) >= end) {
      yield `quote ${id} traded on an accept that arrived after its tick's life had ended at ${iso(end)}`;
    }
  }
}

/** A price has the quotes of one tick open at a time, and never goes back to an earlier tick's. */
export function* latestTickStands(history, books) {
  const [withdrawalsOf, stored] = [withdrawalsByTicks(history), indexBy(books.quotes, "id")];
  for (const sides of groupBy(sidesOf(history), "name").values()) {
    for (const side of sides) {
      const { id, asOf, createdAt, terms } = side;
      const together = sides.find(
        (later) =>
          later.asOf > asOf &&
          Math.max(later.createdAt, createdAt) < Math.min(stored.get(id)?.openUntil, stored.get(later.id)?.openUntil),
      );
      if (together) yield `quotes ${id} and ${together.id}, of two ticks, were open together`;

      const overtaking =
        sides.find((later) => later.asOf > asOf && later.createdAt < createdAt) ??
        withdrawalsOf(side).possible.find((tick) => tick.asOf > asOf && tick.answeredAt + ROUNDING_MS < createdAt);
      if (overtaking) yield `quote ${id}, as of ${iso(asOf)}, was issued after the tick of ${iso(overtaking.asOf)}`;

      const cancel = history.massCancels.find(
        ({ filter, sentAt, answeredAt }) =>
          asOf + ROUNDING_MS < sentAt && answeredAt + ROUNDING_MS < createdAt && !differences(filter, terms),
      );
      if (cancel) yield `quote ${id}, as of ${iso(asOf)}, was issued after the mass cancel of ${iso(cancel.sentAt)}`;
    }
  }
}

/** Replays the feed, whose order for one counterparty is the order in which its accepts were decided. */
export function* fillLimitsHold(history, books) {
  const [outcomes, limits, windows] = [indexBy(books.outcomes, "quoteId"), new Map(), new Map()];
  for (const { type, data } of history.readers[0].events) {
    if (type === "counterparty.changed") limits.set(data.id, data.fillLimit);
    const isTrade = type === "trade.booked";
    if (!(isTrade || data?.reason === "fill_limit") || !outcomes.has(data.quoteId)) continue;

    const owner = history.quotes.get(data.quoteId)?.terms.counterpartyId;
    const { trades = Infinity, seconds = 0 } = limits.get(owner) ?? {};
    const at = Date.parse(JSON.parse(outcomes.get(data.quoteId).body).receivedAt);
    const window = at < windows.get(owner)?.end ? windows.get(owner) : { end: at + 1000 * seconds, trades: 0 };
    if (isTrade && window.trades >= trades) yield `trade ${data.id} is past the fill limit of ${owner}`;
    if (!isTrade && window.trades < trades) yield `quote ${data.quoteId} was rejected for a fill limit that had room`;
    if (isTrade) windows.set(owner, { ...window, trades: window.trades + 1 });
  }
}
