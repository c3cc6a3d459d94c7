import type { Intent } from "../../accepts/intent.ts";
import type { Outcome } from "../../accepts/outcome.ts";
import { findOutcomes } from "../../accepts/outcomes.ts";
import type { Pending } from "../../accepts/pending.ts";
import { uuid } from "../../http/fields.ts";
import type { Postgres, Transaction } from "../../lib/postgres.ts";
import { array, sql } from "../../lib/sql.ts";
import type { Instant } from "../../lib/time.ts";
import type { Quote } from "../../quotes/quote.ts";
import { findQuotes } from "../../quotes/store.ts";
import { findTrades, listVersions } from "../../trades/store.ts";
import type { Trade } from "../../trades/trade.ts";

/** References need not be unique. */
export const MAX_STORIES = 10;
/** Of a trade that was changed more often, the latest versions are shown. */
const MAX_VERSIONS = 50;

/** All that is known of one quote, or of one trade that came of an order. */
export interface Story {
  counterpartyName: string;
  quote?: Quote & { endedAt: Instant | null };
  /** Null if Redis could not be asked. */
  waiting?: Intent | null;
  outcome?: Outcome;
  /** Oldest first. */
  versions: Trade[];
}

interface Match {
  quoteId: string | null;
  tradeId: string | null;
  counterpartyName: string;
}

/** The newest stories whose quote or trade has this id or reference. Every row is reached by an index. */
export async function findStories(postgres: Postgres, pending: Pending, search: string) {
  const matches = await postgres.query<Match>(matching(search), "prepared");
  const shown = matches.slice(0, MAX_STORIES);
  const quoteIds = shown.flatMap(({ quoteId }) => quoteId ?? []);
  // Redis first: an accept whose record is gone by then has its outcome stored already.
  const intents = quoteIds.length > 0 ? await pending.read(quoteIds).catch(() => null) : [];
  const stories = await postgres.transaction(async (tx) => {
    const all: Story[] = [];
    for (const match of shown) {
      const waiting = intents === null ? null : intents.find(({ quoteId }) => quoteId === match.quoteId);
      all.push({ ...(await readStory(tx, match)), waiting });
    }
    return all;
  }, "snapshot");
  return { stories, more: matches.length > MAX_STORIES };
}

function matching(search: string) {
  const id = uuid.safeParse(search).data ?? null;
  // A reference is stored as it came, and one that is pasted often brings white space along.
  const references = array("text", [...new Set([search, search.trim()])]);
  const most = MAX_STORIES + 1;
  return sql`
    with found as (
      select id as quote_id, trade_id, counterparty_id from quotes where id = ${id}
      union select quote_id, id, counterparty_id from trades where id = ${id}
      union select quote_id, id, counterparty_id from trades where order_id = ${id}
      union (
        select id, trade_id, counterparty_id from quotes
        where reference = any(${references}) order by reference desc, id desc limit ${most}
      ) union (
        select quote_id, id, counterparty_id from trades
        where counterparty_reference = any(${references}) order by counterparty_reference desc, id desc limit ${most}
      )
    )
    select quote_id as "quoteId", trade_id as "tradeId",
      (select name from counterparties where id = counterparty_id) as "counterpartyName"
    from found order by coalesce(quote_id, trade_id) desc limit ${most}`;
}

async function readStory(tx: Transaction, { quoteId, tradeId, counterpartyName }: Match): Promise<Story> {
  const ids = quoteId ? [quoteId] : [];
  const [[quote], [ending], [stored]] = await Promise.all([
    findQuotes(tx, ids),
    tx.query<{ endedAt: Instant | null }>(sql`select ended_at as "endedAt" from quotes where id = ${quoteId}`),
    findOutcomes(tx, ids),
  ]);
  // The quote may have traded since it was found.
  const booked = quote?.tradeId ?? tradeId;
  const [trade] = booked ? await findTrades(tx, [booked]) : [];
  const after = Math.max(0, (trade?.version ?? 0) - MAX_VERSIONS);
  return {
    counterpartyName,
    quote: quote && { ...quote, endedAt: ending?.endedAt ?? null },
    outcome: stored && JSON.parse(stored.body),
    versions: trade ? await listVersions(tx, trade, { after, limit: MAX_VERSIONS }) : [],
  };
}
