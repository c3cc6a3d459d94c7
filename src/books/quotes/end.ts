import type { Sql } from "../../platform/postgres/sql.ts";
import { sql, table } from "../../platform/postgres/sql.ts";
import type { Instant } from "../../platform/time.ts";
import type { NewEvent } from "../events/append.ts";
import { appendEvents, quoteEvent } from "../events/append.ts";
import type { Quote } from "./quote.ts";

/** How a locked, live quote ends. */
export interface Ending extends Pick<Quote, "id" | "counterpartyId">, Partial<Pick<Quote, "tradeId" | "replacedBy">> {
  status: Exclude<Quote["status"], "open" | "closing">;
  /** The credential that caused it. Nobody causes an expiry. */
  actor?: string | null;
}

const endingTable = table<Ending>("ending", {
  id: ["uuid", (ending) => ending.id],
  status: ["quote_status", (ending) => ending.status],
  trade_id: ["uuid", (ending) => ending.tradeId ?? null],
  replaced_by: ["uuid", (ending) => ending.replacedBy ?? null],
});

/** The writes that give quotes their final status. Every quote ends here. Its event comes before `laterEvents`. */
export function endQuotes(endings: Ending[], now: Instant, laterEvents: NewEvent[] = []): Sql[] {
  const events = endings.flatMap((ending) => {
    const { status, actor = null } = ending;
    // The trade or the rejection has the event.
    if (status === "accepted" || status === "rejected") return [];
    return quoteEvent(`quote.${status}`, ending, status === "expired" ? null : actor);
  });
  const update = sql`
    update quotes
    set ended_at = ${now}, status = ending.status, trade_id = ending.trade_id, replaced_by = ending.replaced_by
    from ${endingTable(endings)} where quotes.id = ending.id`;
  return [...(endings.length > 0 ? [update] : []), ...appendEvents(now, [...events, ...laterEvents])];
}
