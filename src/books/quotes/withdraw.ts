import { assertDefined } from "../../platform/errors.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { sql } from "../../platform/postgres/sql.ts";
import { NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { found, invalid, Refusal } from "../../platform/refusal.ts";
import { withChanges } from "../../platform/schema/fields.ts";
import type { Instant } from "../../platform/time.ts";
import { findCounterparties } from "../limits/counterparties.ts";
import { refuseLookalikes } from "../limits/instruments.ts";
import type { Ending } from "./end.ts";
import { endQuotes } from "./end.ts";
import { issueQuotes } from "./issue.ts";
import type { NewQuote, Replacement } from "./quote.ts";
import { isLive, type Quote } from "./quote.ts";
import { lockLapsedQuotes, lockLiveQuotes, lockQuote, type QuoteFilter } from "./store.ts";

// The ways in which a quote ends with no accept. Each holds the quote's lock, as an accept does: the first commit wins.

/** Quotes are ended this many to a statement. */
const CHUNK = 1000;
/** Shared by replaces and exclusive for a mass cancel, which thus cannot miss the new quote of a replace beside it. */
const MASS_CANCEL_LOCK = 7_146_835_202_603;

export async function cancelQuote(tx: Transaction, id: string, actor: string): Promise<Quote> {
  const { quote, now } = await lockAsOfNow(tx, id);
  if (quote.status === "cancelled") return quote;
  requireLive(quote);
  tx.write(...endQuotes([{ ...quote, status: "cancelled", actor }], now));
  return { ...quote, status: "cancelled" };
}

/** Gives the new quote. It keeps every term that `changes` leaves out. */
export async function replaceQuote(tx: Transaction, id: string, changes: Replacement, actor: string) {
  await tx.query(sql`select pg_advisory_xact_lock_shared(${MASS_CANCEL_LOCK})`);
  const { quote, now } = await lockAsOfNow(tx, id);
  if (changes.counterpartyId && changes.counterpartyId !== quote.counterpartyId) {
    throw invalid({ path: "counterpartyId", message: `must stay ${quote.counterpartyId}` });
  }
  requireLive(quote);
  const terms = withChanges<NewQuote>({ ...quote, ttlSeconds: null }, changes);
  const successor = assertDefined((await issueQuotes(tx, [terms], actor))[0]);
  tx.write(...endQuotes([{ ...quote, status: "replaced", replacedBy: successor.id, actor }], now));
  return successor;
}

/** Cancels every live quote that matches, and gives their number. */
export async function cancelQuotes(
  tx: Transaction,
  filter: Pick<QuoteFilter, "counterpartyId" | "instrument">,
  actor: string | null,
): Promise<number> {
  // A slip of the finger must not be told that all is done while the quotes stay live.
  if (filter.counterpartyId && (await tx.run(findCounterparties([filter.counterpartyId]))).length === 0) {
    throw invalid({ path: "counterpartyId", message: "names no counterparty" });
  }
  if (filter.instrument) await tx.run(refuseLookalikes([filter.instrument]));
  await tx.query(sql`select pg_advisory_xact_lock(${MASS_CANCEL_LOCK})`);
  let cancelled = 0;
  for (let after: string | undefined; ; ) {
    const [quotes, now] = await tx.pipeline(lockLiveQuotes({ ...filter, after, limit: CHUNK }), NOW);
    const ended = quotes.map(
      (quote): Ending => ({ ...quote, status: quote.finalAt <= now ? "expired" : "cancelled", actor }),
    );
    tx.write(...endQuotes(ended, now));
    cancelled += ended.filter(({ status }) => status === "cancelled").length;
    if (quotes.length < CHUNK) return cancelled;
    after = quotes.at(-1)?.id;
  }
}

/** Expires some of the quotes that have reached `finalAt`, and says whether there may be more. */
export function expireLapsedQuotes(postgres: Postgres): Promise<boolean> {
  return postgres.transaction(async (tx) => {
    const [quotes, now] = await tx.pipeline(lockLapsedQuotes(CHUNK), NOW);
    tx.write(
      ...endQuotes(
        quotes.map((quote) => ({ ...quote, status: "expired" })),
        now,
      ),
    );
    return quotes.length === CHUNK;
  }, "prepared");
}

/** Locks a quote. If it has lapsed and the sweep has not come by yet, it expires here, whatever is refused after. */
async function lockAsOfNow(tx: Transaction, id: string): Promise<{ quote: Quote; now: Instant }> {
  const [locked, now] = await tx.pipeline(lockQuote(id), NOW);
  const quote = found(locked, "quote");
  if (!isLive(quote) || now < quote.finalAt) return { quote, now };
  tx.write(...endQuotes([{ ...quote, status: "expired" }], now));
  tx.savepoint();
  return { quote: { ...quote, status: "expired" }, now };
}

function requireLive(quote: Quote): void {
  if (!isLive(quote)) throw new Refusal("wrong_state", `The quote is ${quote.status}.`, { quote });
}
