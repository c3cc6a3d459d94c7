import { array, equals, indexed, insert, jsonOrNull, sql, where } from "../../platform/postgres/sql.ts";
import { allRows, type Queryable } from "../../platform/postgres/statement.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import type { Instant } from "../../platform/time.ts";
import type { Attempt, Stated, Wait } from "../inbox/record.ts";
import type { Outcome, Reason, Result } from "./outcome.ts";

export type StoredOutcome = Result & { body: string };

export interface NewOutcome extends StoredOutcome {
  receivedAt: Instant;
  reason: Reason | null;
  /** Kept only where the stated terms are why the accept was rejected. */
  stated: Stated | null;
  /** The attempt that was decided. */
  attempt: Attempt;
  /** Kept only of a slow accept that something held up. */
  waits: Wait[] | null;
}

/**
 * A plain insert: a second outcome for a quote fails the whole transaction. Skipping that one row would falsify the
 * limit checks of those after it.
 */
export const insertOutcomes = insert<NewOutcome>("outcomes", ["decided_at"], {
  quote_id: ["uuid", (outcome) => outcome.quoteId],
  counterparty_id: ["text", (outcome) => outcome.counterpartyId],
  received_at: ["timestamptz", (outcome) => outcome.receivedAt],
  reason: ["rejection_reason", (outcome) => outcome.reason],
  body: ["document", (outcome) => outcome.body],
  stated: ["json", (outcome) => jsonOrNull(outcome.stated)],
  // Like a document, a request id holds no line break, and so needs no escaping.
  http_request_id: ["document", (outcome) => outcome.attempt.rid ?? null],
  waits: ["json", (outcome) => jsonOrNull(outcome.waits)],
});

export const findOutcomes = (quoteIds: string[]) =>
  allRows<StoredOutcome>(sql`
    select quote_id as "quoteId", counterparty_id as "counterpartyId", body
    from outcomes where quote_id = any(${array("uuid", quoteIds)})`);

/** The outcomes that booked these trades, each under its trade's id. */
export const findBookings = (tradeIds: string[]) =>
  allRows<{ id: string; body: string }>(sql`
    select id, (select body from outcomes where quote_id = trades.quote_id) from trades
    where id = any(${array("uuid", tradeIds)})`);

/** Each under its quote's id. */
export const findRejections = (quoteIds: string[]) =>
  allRows<{ id: string; body: string }>(sql`
    select quote_id as id, body from outcomes where quote_id = any(${array("uuid", quoteIds)}) and reason is not null`);

export interface OutcomeFilter extends PageQuery<[decidedAt: Instant, quoteId: string]> {
  status?: Outcome["status"];
  reason?: Reason;
  counterpartyId?: string;
  from?: Instant;
  to?: Instant;
}

export function listOutcomes(db: Queryable, filter: OutcomeFilter) {
  const { status, from, to, after, limit } = filter;
  const { matches, lead, direction, beyond } = indexed({ counterparty_id: filter.counterpartyId }, filter.order);
  return db.query<StoredOutcome & { decidedAt: Instant }>(sql`
    select quote_id as "quoteId", counterparty_id as "counterpartyId", decided_at as "decidedAt", body from outcomes
    ${where(
      ...matches,
      equals("reason", filter.reason),
      status && (status === "accepted" ? sql`reason is null` : sql`reason is not null`),
      from && sql`decided_at >= ${from}`,
      to && sql`decided_at < ${to}`,
      after && sql`(decided_at, quote_id) ${beyond} (${after[0]}, ${after[1]})`,
    )}
    order by ${lead} decided_at ${direction}, quote_id ${direction} limit ${limit + 1}`);
}
