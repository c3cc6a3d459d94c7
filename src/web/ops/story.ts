import type { Outcome } from "../../arrival/accepts/outcome.ts";
import { findOutcomes } from "../../arrival/accepts/outcome-store.ts";
import type { Postponed } from "../../arrival/inbox/inbox.ts";
import type { Attempt, PendingAccept, Stated, Wait } from "../../arrival/inbox/record.ts";
import { type Repeats, readRepeats } from "../../arrival/inbox/repeats.ts";
import { findSaved } from "../../arrival/inbox/saved.ts";
import { withMakers } from "../../books/events/subject.ts";
import type { Order } from "../../books/orders/order.ts";
import { findOrder } from "../../books/orders/store.ts";
import type { Quote } from "../../books/quotes/quote.ts";
import { findQuotes } from "../../books/quotes/store.ts";
import { findTrades, listVersions } from "../../books/trades/store.ts";
import type { Trade } from "../../books/trades/trade.ts";
import { findRefusedAccepts, type RefusedAccepts } from "../../ops/counterparties/activity.ts";
import { reportUnlessOutage } from "../../platform/internal-errors.ts";
import { sql } from "../../platform/postgres/sql.ts";
import { allRows } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import type { Instant } from "../../platform/time.ts";
import type { Sources } from "./sources.ts";

/** Of a trade that was changed more often, the latest versions are shown. */
const MAX_VERSIONS = 50;

/** What Redis knows of a quote's accept. */
interface Progress {
  waiting?: PendingAccept;
  postponed?: Postponed | null;
  /** Why its record cannot be read. */
  unreadable?: string;
  repeats?: Repeats;
  waits?: Wait[];
}

/** What Postgres keeps of a quote and its accept, and the API does not show. */
interface Details {
  /** When a withdrawal found an accept ahead of it. */
  closedAt: Instant | null;
  endedAt: Instant | null;
  /** By an accept that was rejected for its terms. */
  stated: Stated | null;
  /** Of the request in which the decided accept came. */
  httpRequestId: string | null;
  waits: Wait[] | null;
}

/** All that is known of one quote, one order, or one trade that the desk booked. */
export interface Story {
  counterpartyName: string;
  quote?: Quote & Details;
  order?: Order;
  /** Missing for an order, or if Redis could not be asked. */
  progress?: Progress;
  /** The attempts of an undecided accept that Postgres holds. */
  saved?: Attempt[];
  outcome?: Outcome;
  refused: RefusedAccepts[];
  /** Of its trade, oldest first. */
  versions: (Trade & { changedAt: Instant })[];
}

export interface Match {
  quoteId: string | null;
  orderId: string | null;
  /** Only of a trade that has neither. */
  tradeId: string | null;
  counterpartyName: string;
}

export async function readStories(sources: Sources, matches: Match[]): Promise<Story[]> {
  // Redis first: an accept whose record is gone by then has its outcome stored already.
  const progress = await Promise.all(
    matches.map(({ quoteId }) => (quoteId ? readProgress(sources, quoteId) : undefined)),
  ).catch((error) => reportUnlessOutage(sources.log, "an accept's progress cannot be read", error));
  return sources.postgres.transaction(async (tx) => {
    const stories: Story[] = [];
    for (const [i, match] of matches.entries())
      stories.push({ ...(await readBooks(tx, match)), progress: progress?.[i] });
    return stories;
  }, "snapshot");
}

async function readProgress({ keyspace, inbox }: Sources, quoteId: string): Promise<Progress> {
  let unreadable: string | undefined;
  const [[waiting], repeats, waits] = await Promise.all([
    inbox.read([quoteId], (_, error) => {
      unreadable = error.message;
    }),
    readRepeats(keyspace, quoteId),
    inbox.waitsOf(quoteId),
  ]);
  return { waiting, repeats, waits, unreadable, postponed: waiting && (await inbox.postponed(waiting)) };
}

async function readBooks(tx: Transaction, { quoteId, orderId, tradeId, counterpartyName }: Match): Promise<Story> {
  const ids = quoteId ? [quoteId] : [];
  const [[quote], [details], [stored], saved] = await tx.pipeline(
    findQuotes(ids),
    allRows<Details>(sql`
      select closed_at as "closedAt", ended_at as "endedAt", stated, http_request_id as "httpRequestId", waits
      from quotes left join outcomes on quote_id = id where id = ${quoteId}`),
    findOutcomes(ids),
    findSaved(ids),
  );
  const order = orderId ? await findOrder(tx, orderId) : undefined;
  const [trade] = await findTrades(tx, [quote?.tradeId ?? order?.trade?.id ?? tradeId ?? []].flat());
  const after = Math.max(0, (trade?.version ?? 0) - MAX_VERSIONS);
  return {
    counterpartyName,
    quote: quote && details && { ...quote, ...details },
    order,
    saved: saved.get(quoteId ?? ""),
    refused: await tx.run(findRefusedAccepts(quoteId)),
    outcome: stored && JSON.parse(stored.body),
    versions: trade ? await withMakers(tx, await listVersions(tx, trade, { after, limit: MAX_VERSIONS })) : [],
  };
}
