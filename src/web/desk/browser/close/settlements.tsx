import type { Settlement } from "../../../../client/index.ts";
import { first, useList } from "../state/list.ts";
import { hrefOf } from "../state/route.ts";
import { amount, money } from "../text/format.ts";
import { size } from "../text/numbers.ts";
import { Card } from "../ui/card.tsx";
import { Moment, Name, Text } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";

type Sum = Pick<Settlement, "net" | "amount" | "currency">;

/** What is paid, without its sign, beside the exact net if that differs, and in words which way it goes. */
export const netColumns = (inward: string, outward: string): Column<Sum>[] => [
  {
    head: "Net",
    kind: "number",
    cell: ({ net, amount: paid = net, currency }) => (
      <>
        <strong>{money(size(paid), currency)}</strong>
        {paid !== net && <div class="faint">exactly {amount(size(net))}</div>}
      </>
    ),
  },
  {
    head: "Which way",
    cell: ({ net, amount: paid = net }) => (paid === "0" ? "Even" : paid.startsWith("-") ? outward : inward),
  },
];

const COLUMNS: Column<Settlement>[] = [
  {
    head: "Settled",
    cell: ({ id, createdAt }) => (
      <a href={hrefOf("close", id)}>
        <Moment time={createdAt} />
      </a>
    ),
  },
  { head: "Counterparty", kind: "name", cell: ({ counterpartyId }) => <Name id={counterpartyId} /> },
  { head: "Trades", kind: "number", cell: ({ tradeCount }) => amount(String(tradeCount)) },
  ...netColumns("Desk received", "Desk paid"),
  { head: "Reference", kind: "name", cell: ({ reference }) => <Text>{reference}</Text> },
];

export function Settlements({ selected }: { selected: string | undefined }) {
  const live = useList({
    on: ["settlement"],
    read: (client, options, count) =>
      first(count, (limit) => client.listSettlements({ order: "desc", limit }, options)),
  });
  return (
    <Card title="Latest settlements" live={live}>
      <Table
        label="Settlements"
        columns={COLUMNS}
        rows={live.data}
        more={live.more}
        selected={selected}
        keyOf={({ id }) => id}
        empty="There is none yet."
      />
    </Card>
  );
}
