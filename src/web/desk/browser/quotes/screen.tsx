import type { Live } from "../state/live.ts";
import type { Inbox } from "../state/pulse.ts";
import { useSession } from "../state/session.ts";
import { LatestTrades } from "../trades/latest.tsx";
import { InboxCard } from "./inbox.tsx";
import { QuoteList } from "./list.tsx";
import { QuotePanel } from "./panel.tsx";
import { Ticket } from "./ticket.tsx";

/** #quotes, #quotes/ID, #quotes/ID/replace, and #quotes/inbox/ID to answer a request or an order. */
export function QuotesScreen({ path: [first, second], inbox }: { path: string[]; inbox: Live<Inbox> }) {
  const quoteId = first === "inbox" ? undefined : first;
  return (
    <div class="columns ticket-first">
      {useSession().can("quote") && <Ticket />}
      <div class="stack">
        {quoteId && <QuotePanel key={quoteId} id={quoteId} replacing={second === "replace"} />}
        <InboxCard inbox={inbox} answering={first === "inbox" ? second : undefined} />
        <QuoteList selected={quoteId} />
        <LatestTrades />
      </div>
    </div>
  );
}
