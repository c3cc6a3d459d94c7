import { findBookings, findRejections } from "../../arrival/accepts/outcome-store.ts";
import type { Event, EventType } from "../../books/events/event.ts";
import { withoutNotes } from "../../books/limits/counterparties.ts";
import { asCounterpartySees } from "../../books/quotes/halts.ts";
import { asIssued } from "../../books/quotes/quote.ts";
import { findQuotes } from "../../books/quotes/store.ts";
import { withToken } from "../../books/quotes/token.ts";
import { byId } from "../../platform/collections.ts";
import { assertDefined } from "../../platform/errors.ts";
import { sql } from "../../platform/postgres/sql.ts";
import type { Queryable, Statement } from "../../platform/postgres/statement.ts";
import type { Signer } from "../../platform/signer.ts";
import type { Instant } from "../../platform/time.ts";

export interface StoredEvent {
  id: string;
  type: EventType;
  timestamp: Instant;
  counterpartyId: string | null;
  actor: string | null;
  subjectId: string;
  /** Null in most events, until `withData` has filled it in. */
  data: string | null;
}

export const EVENT_COLUMNS = sql`
  events.id, events.type, events.occurred_at as timestamp, events.counterparty_id as "counterpartyId", events.actor,
  events.subject_id as "subjectId", events.data`;

/**
 * Fills in the data that events do not store: a quote's from its row, and a decision's from its outcome. It leaves out
 * events whose quote has been pruned since they were read, so where the count matters, read both in one snapshot.
 */
export async function withData<E extends StoredEvent>(db: Queryable, events: E[]): Promise<E[]> {
  async function subjectsOf<Row extends { id: string }>(prefix: string, find: (ids: string[]) => Statement<Row[]>) {
    const ids = events.flatMap(({ type, data, subjectId }) =>
      data === null && type.startsWith(prefix) ? subjectId : [],
    );
    return byId(ids.length > 0 ? await db.run(find(ids)) : []);
  }
  const quotes = await subjectsOf("quote.", findQuotes);
  const bookings = await subjectsOf("trade.booked", findBookings);
  const rejections = await subjectsOf("accept.rejected", findRejections);

  function dataOf({ type, subjectId }: StoredEvent): string | undefined {
    if (type === "accept.rejected") return assertDefined(rejections.get(subjectId), "outcome").body;
    if (type === "trade.booked") {
      return JSON.stringify(JSON.parse(assertDefined(bookings.get(subjectId), "outcome").body).trade);
    }
    const quote = quotes.get(subjectId);
    return quote && JSON.stringify(type === "quote.issued" ? asIssued(quote) : quote);
  }
  return events.flatMap((event) => {
    const data = event.data ?? dataOf(event);
    return data === undefined ? [] : { ...event, data };
  });
}

/** An event as its reader may see it: the desk and ops learn the actor, and an owner gets its new quote's token. */
export function presentEvent(event: StoredEvent, readerId: string | null, signer: Signer): Event {
  const { id, type, timestamp, actor } = event;
  const data = JSON.parse(assertDefined(event.data));
  if (readerId === null) return { id, type, timestamp, data, actor };
  if (type === "quote.issued") return { id, type, timestamp, data: withToken(signer, data) };
  if (type === "counterparty.changed") return { id, type, timestamp, data: withoutNotes(data) };
  if (type.startsWith("link.") && data.id)
    return { id, type, timestamp, data: { ...data, label: null, createdBy: "desk" } };
  return { id, type, timestamp, data: type.startsWith("halt.") ? asCounterpartySees(data) : data };
}
