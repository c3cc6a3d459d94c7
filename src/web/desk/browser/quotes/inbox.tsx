import type { Order, QuoteRequest } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import type { Live } from "../state/live.ts";
import { type Inbox, MAX_ROWS, merged } from "../state/pulse.ts";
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

type Item = QuoteRequest | Order;

const isOrder = (item: Item): item is Order => "price" in item;

const COLUMNS: Column<Item>[] = [
  { head: "Counterparty", kind: "name", cell: ({ counterpartyId }) => <Name id={counterpartyId} /> },
  { head: "Side", cell: ({ side }) => <DeskSide side={side} /> },
  { head: "Quantity", kind: "number", cell: ({ quantity }) => amount(quantity) },
  { head: "Instrument", kind: "name", cell: ({ instrument }) => <Text>{instrument}</Text> },
  { head: "Asks for", cell: askedFor },
  { head: "Reference", kind: "minor name", cell: ({ reference }) => <Text>{reference}</Text> },
  {
    head: "Time left",
    kind: "number",
    cell: (item) => item.status !== "quoted" && <Countdown until={item.expiresAt} />,
  },
  { head: "Actions", kind: "actions", cell: (item) => <Actions item={item} /> },
];

/** Oldest first, so that what arrives does not move the row that is being answered. */
export function InboxCard({ inbox, answering }: { inbox: Live<Inbox>; answering: string | undefined }) {
  const canAnswer = useSession().can("quote");
  const items = inbox.data && merged<Item>(inbox.data.requests, inbox.data.orders);
  const form = (item: Item) => (isOrder(item) ? <MatchForm order={item} /> : <RequestForm request={item} />);
  return (
    <Card title="Requests and orders" live={inbox}>
      <Table
        label="Requests and orders"
        columns={COLUMNS}
        rows={items}
        keyOf={({ id }) => id}
        selected={answering}
        below={(item) => canAnswer && item.id === answering && form(item)}
        empty="Nothing is waiting. Requests and orders appear here as they arrive."
      />
      {items && items.length >= MAX_ROWS && <p class="faint">These are the oldest. More may be waiting.</p>}
    </Card>
  );
}

function askedFor(item: Item) {
  if (isOrder(item)) return `At ${amount(item.price)} ${item.currency}`;
  const [quote] = item.quotes;
  return quote ? <a href={hrefOf("quotes", quote.id)}>Quoted</a> : `Price in ${item.currency}`;
}

function Actions({ item }: { item: Item }) {
  const name = isolated(useDirectory().nameOf(item.counterpartyId));
  if (!useSession().can("quote")) return null;
  return (
    <>
      {item.status !== "quoted" && (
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
