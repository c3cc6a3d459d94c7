import { idsAt } from "../../platform/ids.ts";
import { afterCommit } from "../../platform/postgres/after-commit.ts";
import { array, insert, type Sql, sql } from "../../platform/postgres/sql.ts";
import { NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import type { Instant } from "../../platform/time.ts";
import type { EventType } from "./event.ts";

/** In place of a counterparty's id, for an event that all of them may see. */
export const EVERYONE = "*";

export interface NewEvent {
  type: EventType;
  subjectId: string;
  /** Who may see it, beside the desk and ops: a counterparty, EVERYONE, or with null nobody. */
  counterpartyId: string | null;
  /** The credential that caused it. */
  actor: string | null;
  /** The subject as JSON, with no token. Null where a quote's row or an outcome holds it: see `withData`. */
  data: string | null;
}

const insertEvents = insert<{ id: string; event: NewEvent }>("events", ["occurred_at"], {
  id: ["uuid", ({ id }) => id],
  counterparty_id: ["text", ({ event }) => event.counterpartyId],
  type: ["text", ({ event }) => event.type],
  subject_id: ["text", ({ event }) => event.subjectId],
  actor: ["text", ({ event }) => event.actor],
  data: ["document", ({ event }) => event.data],
});

const listeners = new Set<() => void>();

/** Calls `listener` whenever this process has committed events. It gives back the way to stop. */
export function onEventsCommitted(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

function tellListeners(): void {
  for (const listener of listeners) listener();
}

/**
 * The writes that add events. Run them while their subjects are locked: the serial that they draw then puts each
 * subject's events in order, which neither ids nor clocks would.
 */
export function appendEvents(now: Instant, events: NewEvent[]): Sql[] {
  if (events.length === 0) return [];
  const nextId = idsAt(now, events.length);
  const rows = events.map((event) => ({ id: nextId(), event }));
  const ids = rows.map(({ id }) => id);
  const owners = events.map((event) => event.counterpartyId);
  return [
    afterCommit(insertEvents(rows, now), tellListeners),
    sql`insert into unsequenced_events (event_ids, counterparty_ids)
      values (${array("uuid", ids)}, ${array("text", owners)})`,
  ];
}

/** Adds an event as of now, for a change that has no other use for the time. */
export async function recordEvent(tx: Transaction, event: NewEvent): Promise<void> {
  tx.write(...appendEvents(await tx.run(NOW), [event]));
}

/** An event about a thing with an id, which its counterparty may see. */
export const eventOf = (
  type: EventType,
  subject: { id: string; counterpartyId: string | null },
  actor: string | null,
): NewEvent => ({
  type,
  subjectId: subject.id,
  counterpartyId: subject.counterpartyId,
  actor,
  data: JSON.stringify(subject),
});

/** A quote's terms never change and it ends only once, so its events need no copy of it. */
export const quoteEvent = (
  type: Extract<EventType, `quote.${string}`>,
  { id, counterpartyId }: { id: string; counterpartyId: string },
  actor: string | null,
): NewEvent => ({ type, subjectId: id, counterpartyId, actor, data: null });
