import type { Intent } from "../../accepts/intent.ts";
import type { Outcome } from "../../accepts/outcome.ts";
import { findOutcomes } from "../../accepts/outcomes.ts";
import { stuckJobId } from "../../accepts/queue.ts";
import { type Repeats, readRepeats } from "../../accepts/repeats.ts";
import type { Edge } from "../../edge-parts.ts";
import { reportUnlessOutage } from "../../lib/internal-errors.ts";
import type { Transaction } from "../../lib/postgres.ts";
import { redisOutage } from "../../lib/redis.ts";
import { sql } from "../../lib/sql.ts";
import type { Instant } from "../../lib/time.ts";
import type { Order } from "../../orders/order.ts";
import { findOrder } from "../../orders/store.ts";
import type { Quote } from "../../quotes/quote.ts";
import { findQuotes } from "../../quotes/store.ts";
import { findTrades, listVersions } from "../../trades/store.ts";
import type { Trade } from "../../trades/trade.ts";

/** Of a trade that was changed more often, the latest versions are shown. */
const MAX_VERSIONS = 50;

/** What Redis knows of a quote's accept. */
interface Progress {
  waiting?: Intent;
  /** Why an undecided accept could not be applied. */
  failure?: string;
  repeats?: Repeats;
}

/** All that is known of one quote or one order. */
export interface Story {
  counterpartyName: string;
  quote?: Quote & { endedAt: Instant | null };
  order?: Order;
  /** Missing for an order, or if Redis could not be asked. */
  progress?: Progress;
  outcome?: Outcome;
  /** Of its trade, oldest first. */
  versions: Trade[];
}

export interface Match {
  quoteId: string | null;
  orderId: string | null;
  counterpartyName: string;
}

export async function readStories(edge: Edge, matches: Match[]): Promise<Story[]> {
  // Redis first: an accept whose record is gone by then has its outcome stored already.
  const progress = await Promise.all(
    matches.map(({ quoteId }) => (quoteId ? readProgress(edge, quoteId) : undefined)),
  ).catch((error) => reportUnlessOutage(edge.log, "an accept's progress cannot be read", error));
  return edge.stores.postgres.transaction(async (tx) => {
    const stories: Story[] = [];
    for (const [i, match] of matches.entries())
      stories.push({ ...(await readBooks(tx, match)), progress: progress?.[i] });
    return stories;
  }, "snapshot");
}

async function readProgress({ stores, pending, acceptQueue }: Edge, quoteId: string): Promise<Progress> {
  let unreadable: string | undefined;
  const [[waiting], repeats, stuck] = await Promise.all([
    pending.read([quoteId], (_, error) => {
      unreadable = error.message;
    }),
    readRepeats(stores, quoteId),
    acceptQueue.getJob(stuckJobId(quoteId)).catch(redisOutage),
  ]);
  return { waiting, repeats, failure: unreadable ?? (waiting && stuck?.failedReason) };
}

async function readBooks(tx: Transaction, { quoteId, orderId, counterpartyName }: Match): Promise<Story> {
  const ids = quoteId ? [quoteId] : [];
  const [[quote], [ending], [stored]] = await Promise.all([
    findQuotes(tx, ids),
    tx.query<{ endedAt: Instant | null }>(sql`select ended_at as "endedAt" from quotes where id = ${quoteId}`),
    findOutcomes(tx, ids),
  ]);
  const order = orderId ? await findOrder(tx, orderId) : undefined;
  const [trade] = quote?.tradeId ? await findTrades(tx, [quote.tradeId]) : [order?.trade];
  const after = Math.max(0, (trade?.version ?? 0) - MAX_VERSIONS);
  return {
    counterpartyName,
    quote: quote && { ...quote, endedAt: ending?.endedAt ?? null },
    order,
    outcome: stored && JSON.parse(stored.body),
    versions: trade ? await listVersions(tx, trade, { after, limit: MAX_VERSIONS }) : [],
  };
}
