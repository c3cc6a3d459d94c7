import { useServerTime } from "../state/clock.ts";
import { useDirectory } from "../state/directory.ts";
import type { List } from "../state/list.ts";
import { type InboxItem, isOrder, standingQuotes } from "../state/pulse.ts";
import { hrefOf } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { amount, isolated } from "../text/format.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Card } from "../ui/card.tsx";
import { Countdown } from "../ui/countdown.tsx";
import { DeskSide, Name, Text } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { MatchForm } from "./match-form.tsx";
import { RequestForm } from "./request-form.tsx";

const useStanding = (item: InboxItem) => standingQuotes(item, useServerTime());

const COLUMNS: Column<InboxItem>[] = [
  { head: "Counterparty", kind: "name", cell: ({ counterpartyId }) => <Name id={counterpartyId} /> },
  { head: "Side", cell: ({ side }) => <DeskSide side={side} /> },
  { head: "Quantity", kind: "number", cell: ({ quantity }) => amount(quantity) },
  { head: "Instrument", kind: "name", cell: ({ instrument }) => <Text>{instrument}</Text> },
  { head: "Asks for", cell: (item) => <AskedFor item={item} /> },
  { head: "Reference", kind: "minor name", cell: ({ reference }) => <Text>{reference}</Text> },
  { head: "Time left", kind: "number", cell: (item) => <TimeLeft item={item} /> },
  { head: "Actions", kind: "actions", cell: (item) => <Actions item={item} /> },
];

/** Oldest first, so that what arrives does not move the row that is being answered. */
export function InboxCard({ inbox, answering }: { inbox: List<InboxItem>; answering: string | undefined }) {
  const canAnswer = useSession().can("quote");
  const form = (item: InboxItem) => (isOrder(item) ? <MatchForm order={item} /> : <RequestForm request={item} />);
  return (
    <Card title="Requests and orders" live={inbox}>
      <Table
        label="Requests and orders"
        columns={COLUMNS}
        rows={inbox.data}
        more={inbox.more}
        keyOf={({ id }) => id}
        selected={answering}
        below={(item) => canAnswer && item.id === answering && form(item)}
        empty="Nothing is waiting. Requests and orders appear here as they arrive."
      />
    </Card>
  );
}

function AskedFor({ item }: { item: InboxItem }) {
  const [quote] = useStanding(item);
  if (quote) return <a href={hrefOf("quotes", quote.id)}>Quoted</a>;
  return <>{isOrder(item) ? `At ${amount(item.price)} ${item.currency}` : `Price in ${item.currency}`}</>;
}

/** Of the desk's price while one stands, and else of the request or order. */
function TimeLeft({ item }: { item: InboxItem }) {
  const [timed = item] = useStanding(item);
  return <Countdown until={timed.expiresAt} />;
}

function Actions({ item }: { item: InboxItem }) {
  const name = isolated(useDirectory().nameOf(item.counterpartyId));
  const isQuoted = useStanding(item).length > 0;
  if (!useSession().can("quote")) return null;
  return (
    <>
      {!isQuoted && (
        <a class="button small primary" href={hrefOf("quotes", "inbox", item.id)}>
          {isOrder(item) ? "Match" : "Quote"}
        </a>
      )}
      <ActionButton
        form={`decline ${item.id}`}
        label={`Decline the ${isOrder(item) ? "order" : "request"} of ${name} for ${amount(item.quantity)} ${item.instrument}`}
        send={(client, options) =>
          isOrder(item) ? client.declineOrder(item.id, options) : client.declineRequest(item.id, {}, options)
        }
      >
        Decline
      </ActionButton>
    </>
  );
}
