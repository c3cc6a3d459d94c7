import { assertDefined } from "../../platform/errors.ts";
import { array, indexed, type Sql, sql, table, where } from "../../platform/postgres/sql.ts";
import { allRows, reading, type Statement } from "../../platform/postgres/statement.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import { type Instant, instant } from "../../platform/time.ts";
import type { Attempt, PendingAccept } from "./record.ts";

// Before an edge answers 202, it saves the accept's attempts in Postgres too, so that losing Redis cannot lose them.
// An accept that is answered within its wait never comes here.

export interface SavedAttempt {
  quoteId: string;
  attempt: Attempt;
}

const savedTable = table<SavedAttempt>("saved", {
  quote_id: ["uuid", ({ quoteId }) => quoteId],
  stamp: ["bigint", ({ attempt }) => String(attempt.stamp)],
  counterparty_id: ["text", ({ attempt }) => attempt.counterpartyId],
  credential_id: ["text", ({ attempt }) => attempt.credentialId],
  attempt: ["document", ({ attempt }) => JSON.stringify(attempt)],
  received_at: ["timestamptz", ({ attempt }) => instant(attempt.receivedAt)],
});

/**
 * Saves them in one order, so that two edges that save the same attempts cannot deadlock. It gives the ids of the quotes
 * that exist, and saves nothing for the others. The lock keeps a prune from deleting a quote under its accept.
 */
export function saveAttempts(accepts: PendingAccept[]): Statement<Set<string>> {
  const attempts = accepts.flatMap(({ quoteId, attempts }) => attempts.map((attempt) => ({ quoteId, attempt })));
  const quoteIds = accepts.map(({ quoteId }) => quoteId);
  const quotes = sql`select id from quotes where id = any(${array("uuid", quoteIds)})`;
  return reading(
    sql`with ended as (${quotes} and ended_at is not null for key share),
      known as (${quotes} and ended_at is null union all select id from ended),
      inserted as (
        insert into pending_accepts (quote_id, stamp, counterparty_id, credential_id, attempt, received_at)
        select quote_id, stamp, counterparty_id, credential_id, attempt::json, received_at from ${savedTable(attempts)}
        where quote_id = any(array(select id from known)) and not exists (select from outcomes where quote_id = saved.quote_id)
        order by quote_id, stamp on conflict do nothing
      )
      select id from known`,
    (rows: { id: string }[]) => new Set(rows.map(({ id }) => id)),
  );
}

/** By quote, oldest first. */
export const findSaved = (quoteIds: string[]) =>
  reading(
    sql`select quote_id as "quoteId", attempt from pending_accepts
      where quote_id = any(${array("uuid", quoteIds)}) order by quote_id, stamp`,
    (rows: SavedAttempt[]) => {
      const saved = new Map<string, Attempt[]>();
      for (const { quoteId, attempt } of rows) saved.set(quoteId, [...(saved.get(quoteId) ?? []), attempt]);
      return saved;
    },
  );

/** SQL for the credentials of those attempts. */
export const savedCredentialsOf = (quoteIds: string[]) =>
  sql`array(select credential_id from pending_accepts where quote_id = any(${array("uuid", quoteIds)}))`;

const keyTable = table<SavedAttempt>("done", {
  quote_id: ["uuid", ({ quoteId }) => quoteId],
  stamp: ["bigint", ({ attempt }) => String(attempt.stamp)],
});

export function deleteSaved(done: SavedAttempt[]): Sql[] {
  if (done.length === 0) return [];
  return [
    sql`delete from pending_accepts using ${keyTable(done)}
      where pending_accepts.quote_id = done.quote_id and pending_accepts.stamp = done.stamp`,
  ];
}

/** A place in the order of arrival by time, and then by quote. */
export type ArrivalCursor = [receivedAt: Instant, quoteId: string];

export interface SavedFilter extends PageQuery<ArrivalCursor> {
  counterpartyId?: string;
  /** Only those that have waited this long. */
  ageMs?: number;
}

export function listSaved({ counterpartyId, after, ageMs, limit }: SavedFilter): Statement<SavedAttempt[]> {
  const { matches, lead } = indexed({ counterparty_id: counterpartyId });
  return allRows(sql`
    select quote_id as "quoteId", attempt from pending_accepts
    ${where(
      ...matches,
      after && sql`(received_at, quote_id) > (${after[0]}, ${after[1]})`,
      ageMs !== undefined && sql`received_at <= now() - ${ageMs} * interval '1 ms'`,
    )}
    order by ${lead} received_at, quote_id limit ${limit}`);
}

/** The stamp of a withdrawal that could not get one from Redis: after every saved accept, and before all others. */
export const STAMP_AFTER_SAVED = reading(
  sql`select coalesce(max(stamp), 0)::float8 + 1 as stamp from pending_accepts`,
  ([row]: { stamp: number }[]) => assertDefined(row).stamp,
);

/**
 * A record's attempts, and any earlier ones that Redis has lost, oldest first. A saved attempt that is later than the
 * record came after the record was read, and so perhaps after a withdrawal that its reader has not seen.
 */
export function withLostAttempts(recorded: Attempt[], saved: Attempt[] = []): Attempt[] {
  const latest = recorded.at(-1)?.stamp ?? 0;
  const lost = saved.filter(({ stamp }) => stamp < latest && !recorded.some((attempt) => attempt.stamp === stamp));
  return lost.length > 0 ? [...recorded, ...lost].sort((a, b) => a.stamp - b.stamp) : recorded;
}
