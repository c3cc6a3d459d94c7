import type { Event, EventType } from "../../books/events/event.ts";
import { asCounterpartySees } from "../../books/quotes/halts.ts";
import { findQuotes } from "../../books/quotes/store.ts";
import { withToken } from "../../books/quotes/token.ts";
import { assertDefined } from "../../platform/errors.ts";
import { sql } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import type { Signer } from "../../platform/signer.ts";
import type { Instant } from "../../platform/time.ts";

export interface StoredEvent {
  id: string;
  type: EventType;
  timestamp: Instant;
  counterpartyId: string | null;
  actor: string | null;
  subjectId: string;
  /** Null in a quote's events, until `withData` has filled it in. */
  data: string | null;
}

export const EVENT_COLUMNS = sql`
  events.id, events.type, events.occurred_at as timestamp, events.counterparty_id as "counterpartyId", events.actor,
  events.subject_id as "subjectId", events.data`;

/** Fills in the data of quotes' events from the quotes. */
export async function withData<E extends StoredEvent>(db: Queryable, events: E[]): Promise<E[]> {
  const ids = events.flatMap(({ data, subjectId }) => (data === null ? subjectId : []));
  if (ids.length === 0) return events;
  const quotes = new Map((await db.run(findQuotes(ids))).map((quote) => [quote.id, quote]));
  return events.map((event) => {
    if (event.data !== null) return event;
    const quote = assertDefined(quotes.get(event.subjectId), "quote");
    const then =
      event.type === "quote.issued"
        ? { ...quote, status: "open", tradeId: null, replacedBy: null, declineReason: null }
        : quote;
    return { ...event, data: JSON.stringify(then) };
  });
}

/** An event as its reader may see it: the desk and ops learn the actor, and an owner gets its new quote's token. */
export function presentEvent(event: StoredEvent, readerId: string | null, signer: Signer): Event {
  const { id, type, timestamp, actor } = event;
  const data = JSON.parse(assertDefined(event.data));
  if (readerId === null) return { id, type, timestamp, data, actor };
  if (type === "quote.issued") return { id, type, timestamp, data: withToken(signer, data) };
  return { id, type, timestamp, data: type.startsWith("halt.") ? asCounterpartySees(data) : data };
}
