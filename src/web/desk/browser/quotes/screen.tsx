import type { List } from "../state/list.ts";
import type { InboxItem } from "../state/pulse.ts";
import { useSession } from "../state/session.ts";
import { LatestTrades } from "../trades/latest.tsx";
import { InboxCard } from "./inbox.tsx";
import { QuoteList } from "./list.tsx";
import { QuotePanel } from "./panel.tsx";
import { Ticket } from "./ticket.tsx";

/** #quotes, #quotes/ID, #quotes/ID/replace, and #quotes/inbox/ID to answer a request or an order. */
export function QuotesScreen({ path: [first, second], inbox }: { path: string[]; inbox: List<InboxItem> }) {
  const quoteId = first === "inbox" ? undefined : first;
  const canQuote = useSession().can("quote");
  return (
    <div class={canQuote ? "columns ticket-first" : "columns"}>
      {/* An answer that comes late must not close a form that has been opened meanwhile. */}
      {canQuote && <Ticket showsIssued={second === undefined} />}
      <div class="stack">
        {quoteId && <QuotePanel key={quoteId} id={quoteId} replacing={second === "replace"} />}
        <InboxCard inbox={inbox} answering={first === "inbox" ? second : undefined} />
        <QuoteList selected={quoteId} />
        <LatestTrades />
      </div>
    </div>
  );
}
