import { groupBy } from "../../platform/collections.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { array, indexed, type Sql, sql, table, where } from "../../platform/postgres/sql.ts";
import { allRows, reading, type Statement } from "../../platform/postgres/statement.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import { GROUP_WHILE_LIVE, lockGroups } from "../quotes/groups.ts";
import { findLiveQuotesOf } from "../quotes/store.ts";
import type { QuoteRequest, StoredRequest } from "./request.ts";

/** `quoted` is not stored: it is what an open request is while it has a live quote. */
const IS_QUOTED = sql`exists (select from quotes where ${GROUP_WHILE_LIVE} = requests.id)`;

const COLUMNS = sql`
  id, case when status = 'open' and ${IS_QUOTED} then 'quoted' else status::text end as status,
  counterparty_id as "counterpartyId", instrument, side, quantity, currency, reference, created_at as "createdAt",
  expires_at as "expiresAt", trade_id as "tradeId", reason`;

export const insertRequest = (request: StoredRequest) => sql`
  insert into requests (id, counterparty_id, instrument, side, quantity, currency, reference, created_at, expires_at)
  values (${request.id}, ${request.counterpartyId}, ${request.instrument}, ${request.side}, ${request.quantity},
    ${request.currency}, ${request.reference}, ${request.createdAt}, ${request.expiresAt})`;

export type RequestEnding = Pick<StoredRequest, "id" | "status" | "tradeId" | "reason">;

const endingTable = table<RequestEnding>("ending", {
  id: ["uuid", (ending) => ending.id],
  status: ["request_status", (ending) => ending.status],
  trade_id: ["uuid", (ending) => ending.tradeId],
  reason: ["text", (ending) => ending.reason],
});

/** The write that gives requests their final status. Their groups must be locked. */
export function endRequests(endings: RequestEnding[]): Sql[] {
  if (endings.length === 0) return [];
  return [
    sql`update requests set status = ending.status, trade_id = ending.trade_id, reason = ending.reason
      from ${endingTable(endings)} where requests.id = ending.id`,
  ];
}

export const findRequests = (ids: string[]) =>
  allRows<StoredRequest>(sql`select ${COLUMNS} from requests where id = any(${array("uuid", ids)})`);

/** Those of these requests that are no longer `open`. */
export const findAnsweredOrEnded = (ids: string[]) =>
  reading(
    sql`select id from requests where id = any(${array("uuid", ids)}) and (status <> 'open' or ${IS_QUOTED})`,
    (rows: { id: string }[]) => new Set(rows.map(({ id }) => id)),
  );

/** With an owner, only if it is its own: it must not be able to hold up another's. */
export const lockRequest = (id: string, owner: string | null) =>
  lockGroups(
    sql`array(select id from requests where id = ${id} and counterparty_id = coalesce(${owner}, counterparty_id))`,
  );

/** Some open requests that have no live quote, and expire by the given time. It skips those that others have locked. */
export const lockUnquotedRequests = (expiringBy: Sql, limit: number) =>
  allRows<{ id: string }>(sql`
    select id from quote_groups where id = any(array(
      select id from requests where status = 'open' and expires_at <= ${expiringBy} and not ${IS_QUOTED}
      order by expires_at limit ${limit}))
    for no key update skip locked`);

export interface RequestFilter extends PageQuery {
  status?: StoredRequest["status"];
  counterpartyId?: string;
}

export function listRequests({
  counterpartyId,
  status,
  after,
  limit,
  order,
}: RequestFilter): Statement<StoredRequest[]> {
  const stored = status === "quoted" ? "open" : status;
  const quoted = status === "open" ? sql`not ${IS_QUOTED}` : status === "quoted" && IS_QUOTED;
  const { matches, lead, direction, beyond } = indexed(
    { "requests.status": stored, counterparty_id: counterpartyId },
    order,
  );
  return allRows(sql`
    select ${COLUMNS} from requests ${where(...matches, quoted, after && sql`id ${beyond} ${after}`)}
    order by ${lead} id ${direction} limit ${limit + 1}`);
}

/** Requests with their live quotes, all as of one moment. */
export function withQuotes(postgres: Postgres, find: Statement<StoredRequest[]>): Promise<QuoteRequest[]> {
  return postgres.transaction(async (tx) => {
    const requests = await tx.run(find);
    const [live] = await tx.commit(findLiveQuotesOf(requests.map(({ id }) => id)));
    const quotes = groupBy(live, (quote) => quote.requestId);
    return requests.map((request) => ({ ...request, quotes: quotes.get(request.id) ?? [] }));
  }, "snapshot");
}
