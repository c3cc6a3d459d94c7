import { appendEvents, eventOf } from "../events/append.ts";
import { withChanges } from "../http/fields.ts";
import type { Lifetime } from "../http/lifetime.ts";
import { found, invalid, Problem } from "../http/problem.ts";
import { certain } from "../lib/errors.ts";
import type { Postgres, Transaction } from "../lib/postgres.ts";
import { sql } from "../lib/sql.ts";
import type { Instant } from "../lib/time.ts";
import { findCounterparties } from "../limits/counterparties.ts";
import { refuseLookalikes } from "../limits/instruments.ts";
import { issueQuotes, type NewQuote } from "./issue.ts";
import { isLive, type Quote } from "./quote.ts";
import { endQuotes, lockLapsedQuotes, lockLiveQuotes, lockQuote, type QuoteFilter } from "./store.ts";

// The ways in which a quote ends with no accept. Each holds the quote's lock, as an accept does: the first commit wins.

/** Quotes are ended this many to a statement. */
const CHUNK = 1000;
/** Shared by replaces and exclusive for a mass cancel, which thus cannot miss the new quote of a replace beside it. */
const MASS_CANCEL_LOCK = 7_146_835_202_603;

type Withdrawn = Quote & { status: "cancelled" | "replaced" | "expired" };

export async function cancelQuote(tx: Transaction, id: string, actor: string): Promise<Quote> {
  const { quote, now } = await lockAsOfNow(tx, id);
  if (quote.status === "cancelled") return quote;
  requireLive(quote);
  const cancelled: Withdrawn = { ...quote, status: "cancelled" };
  await withdraw(tx, [cancelled], now, actor);
  return cancelled;
}

/** Gives the new quote. It keeps every term that `changes` leaves out. */
export async function replaceQuote(tx: Transaction, id: string, changes: Partial<NewQuote> & Lifetime, actor: string) {
  await tx.query(sql`select pg_advisory_xact_lock_shared(${MASS_CANCEL_LOCK})`);
  const { quote, now } = await lockAsOfNow(tx, id);
  if (changes.counterpartyId && changes.counterpartyId !== quote.counterpartyId) {
    throw invalid({ path: "counterpartyId", message: `must stay ${quote.counterpartyId}` });
  }
  requireLive(quote);
  const terms = withChanges<NewQuote>({ ...quote, ttlSeconds: null }, changes);
  const successor = certain((await issueQuotes(tx, [terms], actor))[0]);
  await withdraw(tx, [{ ...quote, status: "replaced", replacedBy: successor.id }], now, actor);
  return successor;
}

/** Cancels every live quote that matches, and gives their number. */
export async function cancelQuotes(
  tx: Transaction,
  filter: Pick<QuoteFilter, "counterpartyId" | "instrument">,
  actor: string | null,
): Promise<number> {
  // A slip of the finger must not be told that all is done while the quotes stay live.
  if (filter.counterpartyId && (await findCounterparties(tx, [filter.counterpartyId])).length === 0) {
    throw invalid({ path: "counterpartyId", message: "names no counterparty" });
  }
  if (filter.instrument) await refuseLookalikes(tx, [filter.instrument]);
  await tx.query(sql`select pg_advisory_xact_lock(${MASS_CANCEL_LOCK})`);
  let cancelled = 0;
  for (let after: string | undefined; ; ) {
    const [quotes, now] = await Promise.all([lockLiveQuotes(tx, { ...filter, after, limit: CHUNK }), tx.now()]);
    const ended = quotes.map(
      (quote): Withdrawn => ({ ...quote, status: quote.finalAt <= now ? "expired" : "cancelled" }),
    );
    await withdraw(tx, ended, now, actor);
    cancelled += ended.filter(({ status }) => status === "cancelled").length;
    if (quotes.length < CHUNK) return cancelled;
    after = quotes.at(-1)?.id;
  }
}

/** Expires some of the quotes that have reached `finalAt`, and says whether there may be more. */
export function expireLapsedQuotes(postgres: Postgres): Promise<boolean> {
  return postgres.transaction(async (tx) => {
    const [quotes, now] = await Promise.all([lockLapsedQuotes(tx, CHUNK), tx.now()]);
    await expireQuotes(tx, quotes, now);
    return quotes.length === CHUNK;
  }, "prepared");
}

export function expireQuotes(tx: Transaction, locked: Quote[], now: Instant): Promise<void> {
  return withdraw(
    tx,
    locked.map((quote) => ({ ...quote, status: "expired" })),
    now,
    null,
  );
}

/** Locks a quote. If it has lapsed and the sweep has not come by yet, it expires here, whatever is refused after. */
async function lockAsOfNow(tx: Transaction, id: string): Promise<{ quote: Quote; now: Instant }> {
  const [locked, now] = await Promise.all([lockQuote(tx, id), tx.now()]);
  const quote = found(locked, "quote");
  if (!isLive(quote) || now < quote.finalAt) return { quote, now };
  await expireQuotes(tx, [quote], now);
  await tx.keep();
  return { quote: { ...quote, status: "expired" }, now };
}

function requireLive(quote: Quote): void {
  if (!isLive(quote)) throw new Problem("wrong_state", `The quote is ${quote.status}.`, { quote });
}

function withdraw(tx: Transaction, quotes: Withdrawn[], now: Instant, actor: string | null): Promise<void> {
  const events = quotes.map((quote) =>
    eventOf(`quote.${quote.status}`, quote, quote.status === "expired" ? null : actor),
  );
  return tx.write(...endQuotes(quotes, now), ...appendEvents(now, events));
}
