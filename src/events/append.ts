import { idsAt } from "../lib/ids.ts";
import { array, join, type Sql, sql } from "../lib/sql.ts";
import type { Instant } from "../lib/time.ts";
import type { EventType } from "./event.ts";

export interface NewEvent {
  type: EventType;
  subjectId: string;
  /** Who may see it, beside the desk and ops. */
  counterpartyId: string | null;
  /** The credential that caused it. */
  actor: string | null;
  /** The subject as JSON. It must hold no token. */
  data: string;
}

/**
 * The writes that add events. Run them while their subjects are locked: the serial that they draw then puts each
 * subject's events in order, which neither ids nor clocks would.
 */
export function appendEvents(now: Instant, events: NewEvent[]): Sql[] {
  if (events.length === 0) return [];
  const nextId = idsAt(now, events.length);
  const ids = array("uuid", events.map(nextId));
  const owners = array(
    "text",
    events.map((event) => event.counterpartyId),
  );
  const texts = (["type", "subjectId", "actor", "data"] as const).map((field) =>
    array(
      field === "data" ? "document" : "text",
      events.map((event) => event[field]),
    ),
  );
  return [
    sql`insert into events (occurred_at, id, counterparty_id, type, subject_id, actor, data)
      select ${now}::timestamptz, * from unnest(${ids}, ${owners}, ${join(texts)})`,
    sql`insert into unsequenced_events (event_ids, counterparty_ids) values (${ids}, ${owners})`,
  ];
}

/** An event about a quote, a trade or an order. */
export const eventOf = (
  type: EventType,
  subject: { id: string; counterpartyId: string },
  actor: string | null,
): NewEvent => ({
  type,
  subjectId: subject.id,
  counterpartyId: subject.counterpartyId,
  actor,
  data: JSON.stringify(subject),
});
