import { COMMAND_LINE } from "../../access/caller.ts";
import { assertDefined } from "../../platform/errors.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { type Sql, sql } from "../../platform/postgres/sql.ts";
import { NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { found, Refusal } from "../../platform/refusal.ts";
import type { Instant } from "../../platform/time.ts";
import { appendEvents, eventOf } from "../events/append.ts";
import { asQuote, isLive } from "../quotes/quote.ts";
import { lockLiveQuotesOf } from "../quotes/store.ts";
import { type Arrival, withdrawLocked } from "../quotes/withdraw.ts";
import { asOf, type QuoteRequest, refuseIfEnded, type StoredRequest } from "./request.ts";
import { endRequests, findRequests, lockRequest, lockUnquotedRequests } from "./store.ts";

// The ways in which a request ends with no trade.

/** Requests are ended this many to a statement. */
const CHUNK = 1000;

interface HowToEnd {
  status: "declined" | "cancelled" | "expired";
  reason: string | null;
}

/**
 * Declines or cancels a request, and withdraws its quotes. If an accept of one arrived first, the request stays, to be
 * traded by it. Ending it again in the same way changes nothing, and is no error.
 */
export async function withdrawRequest(
  tx: Transaction,
  id: string,
  owner: string | null,
  how: HowToEnd,
  arrival: Arrival,
): Promise<QuoteRequest | Refusal> {
  const [mine, [stored], now] = await tx.pipeline(lockRequest(id, owner), findRequests([id]), NOW);
  const request = asOf(found(mine.length > 0 && stored, "request"), arrival.lateSince ?? now);
  if (request.status === how.status) return { ...request, quotes: [] };
  refuseIfEnded(request);

  const quotes = await withdrawLocked(tx, lockLiveQuotesOf([id]), arrival, arrival.firstAccepts);
  const closing = quotes.filter(isLive).map(asQuote);
  if (closing.length === 0) return assertDefined(end(tx, [request], how, now, arrival.actor)[0]);
  // That its quotes are withdrawn stands, although this is refused.
  return new Refusal("wrong_state", "An accept of one of its quotes arrived first, and is being decided.", {
    request: { ...request, quotes: closing },
  });
}

/** Expires some of the requests whose time is up, and says whether there may be more. */
export function expireLapsedRequests(postgres: Postgres): Promise<boolean> {
  return postgres.transaction(async (tx) => (await endUnquoted(tx, sql`now()`, "expired")) === CHUNK, "prepared");
}

/** For a database that no process is serving, once its quotes are cancelled. */
export async function cancelOpenRequests(tx: Transaction): Promise<void> {
  while ((await endUnquoted(tx, sql`'infinity'`, "cancelled", COMMAND_LINE)) === CHUNK);
}

async function endUnquoted(
  tx: Transaction,
  expiringBy: Sql,
  status: HowToEnd["status"],
  actor: string | null = null,
): Promise<number> {
  const locked = await tx.run(lockUnquotedRequests(expiringBy, CHUNK));
  if (locked.length === 0) return 0;
  // Read again: one may have been answered just before we got its lock.
  const [requests, now] = await tx.pipeline(findRequests(locked.map(({ id }) => id)), NOW);
  const unquoted = requests.filter((request) => request.status === "open");
  return end(tx, unquoted, { status, reason: null }, now, actor).length;
}

function end(
  tx: Transaction,
  requests: StoredRequest[],
  how: HowToEnd,
  now: Instant,
  actor: string | null,
): QuoteRequest[] {
  const ended = requests.map((request) => ({ ...request, ...how, quotes: [] }));
  const events = ended.map((request) => eventOf(`request.${how.status}`, request, actor));
  tx.write(...endRequests(ended), ...appendEvents(now, events));
  return ended;
}
