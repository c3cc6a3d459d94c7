import { COMMAND_LINE } from "../../access/caller.ts";
import { followReplacements, type Succession } from "../../access/reach.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { type Sql, sql, table } from "../../platform/postgres/sql.ts";
import { NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import type { Instant } from "../../platform/time.ts";
import { appendEvents, type NewEvent, quoteEvent } from "../events/append.ts";
import type { Quote } from "./quote.ts";
import { lockFreeQuotes, lockLapsedQuotes } from "./store.ts";

/** How a locked, live quote ends. */
export interface Ending
  extends Pick<Quote, "id" | "counterpartyId">,
    Partial<Pick<Quote, "tradeId" | "declineReason">> {
  status: Exclude<Quote["status"], "open" | "closing">;
  /** The quote that replaces it. */
  successor?: Succession["successor"];
  /** The credential that caused it. Nobody causes an expiry. */
  actor?: string | null;
  /** Whether it is cancelled because another quote of its group traded. */
  groupTaken?: boolean;
  /** The serial of a mass cancel under way that covers it, and so counts it if it is cancelled. */
  massCancel?: number | undefined;
}

const endingTable = table<Ending>("ending", {
  id: ["uuid", (ending) => ending.id],
  status: ["quote_status", (ending) => ending.status],
  trade_id: ["uuid", (ending) => ending.tradeId ?? null],
  replaced_by: ["uuid", (ending) => ending.successor?.id ?? null],
  group_taken: ["boolean", (ending) => String(ending.groupTaken ?? false)],
  decline_reason: ["text", (ending) => ending.declineReason ?? null],
  mass_cancel: ["int", ({ status, massCancel }) => (massCancel && status === "cancelled" ? String(massCancel) : null)],
});

/**
 * The writes that give quotes their final status, which also frees what they reserved. Every quote ends here. Its event
 * comes before `laterEvents`.
 */
export function endQuotes(endings: Ending[], now: Instant, laterEvents: NewEvent[] = []): Sql[] {
  const events = endings.flatMap((ending) => {
    const { status, actor = null } = ending;
    // The trade or the rejection has the event.
    if (status === "accepted" || status === "rejected") return [];
    return quoteEvent(`quote.${status}`, ending, status === "expired" ? null : actor);
  });
  const update = sql`
    update quotes
    set ended_at = ${now}, status = ending.status, trade_id = ending.trade_id, replaced_by = ending.replaced_by,
      group_taken = ending.group_taken, decline_reason = ending.decline_reason, mass_cancel = ending.mass_cancel
    from ${endingTable(endings)} where quotes.id = ending.id`;
  const successions = endings.flatMap(({ id, successor }) => (successor ? { id, successor } : []));
  return [
    ...(endings.length > 0 ? [update] : []),
    ...(successions.length > 0 ? [followReplacements(successions)] : []),
    ...appendEvents(now, [...events, ...laterEvents]),
  ];
}

/** Quotes are expired this many to a transaction. */
const CHUNK = 1000;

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

/** For a database that no process is serving, whatever accepts it holds. Gives the number cancelled. */
export async function cancelEveryQuote(tx: Transaction): Promise<number> {
  // It waits for every lock here, so none is skipped below.
  await tx.query(sql`lock table quotes in exclusive mode`);
  tx.write(sql`update mass_cancels set finished = true where not finished`);
  for (let cancelled = 0; ; ) {
    const [quotes, now] = await tx.pipeline(lockFreeQuotes(sql`status = 'open'`, CHUNK), NOW);
    const endings = quotes.map(
      (quote): Ending => ({ ...quote, status: quote.finalAt <= now ? "expired" : "cancelled", actor: COMMAND_LINE }),
    );
    tx.write(...endQuotes(endings, now));
    cancelled += endings.filter(({ status }) => status === "cancelled").length;
    if (quotes.length < CHUNK) return cancelled;
  }
}
