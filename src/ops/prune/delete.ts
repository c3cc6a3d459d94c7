import { forgetPruned } from "../../access/reach.ts";
import { findOutcomes } from "../../arrival/accepts/outcome-store.ts";
import type { FirstAccepts } from "../../books/quotes/withdraw.ts";
import { forgetDeliveries, owedAmong } from "../../delivery/webhooks/prune.ts";
import { byId } from "../../platform/collections.ts";
import { array, sql } from "../../platform/postgres/sql.ts";
import { allRows } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import type { Candidate } from "./walk.ts";

export interface DeleteResult {
  deleted: Candidate[];
  /** A webhook is still to get one of their events. */
  undelivered: Candidate[];
  /** An accept of theirs has arrived, or something else is using them. */
  busy: Candidate[];
}

const entriesOf = (quotes: Candidate[]) => quotes.flatMap(({ issue, end }) => [issue, end]);
const positionsOf = (quotes: Candidate[]) => entriesOf(quotes).map(({ position }) => position);
const idsOf = (quotes: Candidate[]) => quotes.map(({ id }) => id);

/**
 * Deletes those candidates that nothing needs, with their events.
 *
 * Deciding an accept and saving one for a 202 both lock the quote. So an accept either shows here and keeps its quote,
 * or waits for this transaction and finds the token unknown.
 */
export async function deleteQuotes(tx: Transaction, candidates: Candidate[], firstAccepts: FirstAccepts) {
  const ids = idsOf(candidates);
  const [rows, outcomes, owed] = await tx.pipeline(
    allRows<{ id: string; groupId: string | null }>(
      sql`select id, group_id as "groupId" from quotes where id = any(${array("uuid", ids)}) for update skip locked`,
    ),
    findOutcomes(ids),
    owedAmong(positionsOf(candidates)),
  );
  const locked = byId(rows);
  const decided = new Set(outcomes.map(({ quoteId }) => quoteId));
  const waiting = await firstAccepts(tx, ids);

  const result: DeleteResult = { deleted: [], undelivered: [], busy: [] };
  for (const candidate of candidates) {
    const { id, issue, end } = candidate;
    if (!locked.has(id) || decided.has(id) || waiting.has(id)) result.busy.push(candidate);
    else if (owed.has(issue.position) || owed.has(end.position)) result.undelivered.push(candidate);
    else result.deleted.push(candidate);
  }

  const { deleted } = result;
  const eventIds = entriesOf(deleted).map(({ eventId }) => eventId);
  const groupIds = deleted.flatMap(({ id }) => locked.get(id)?.groupId ?? []);
  tx.write(
    sql`delete from quotes where id = any(${array("uuid", idsOf(deleted))})`,
    sql`delete from events where id = any(${array("uuid", eventIds)})`,
    sql`delete from feed where position = any(${positionsOf(deleted)}::bigint[])`,
    forgetDeliveries(positionsOf(deleted)),
  );
  // A statement of its own, so that it sees those quotes gone.
  tx.write(
    sql`
    delete from quote_groups where id = any(array(
      select id from quote_groups where id = any(${array("uuid", groupIds)})
        and not exists (select from quotes where group_id = quote_groups.id)
        and not exists (select from requests where requests.id = quote_groups.id)
      for update skip locked))`,
    forgetPruned(deleted.map(({ id }) => locked.get(id)?.groupId ?? id)),
  );
  return result;
}
