import type { Settlement } from "../../../../client/index.ts";
import { take, useLive } from "../state/live.ts";
import { amount, money } from "../text/format.ts";
import { size } from "../text/numbers.ts";
import { Card } from "../ui/card.tsx";
import { Moment, Name, Text } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";

const limit = 50;

/** A net amount without its sign, and in words which way it goes. */
export const netColumns = (inward: string, outward: string): Column<{ net: string; currency: string }>[] => [
  { head: "Net", kind: "number", cell: ({ net, currency }) => <strong>{money(size(net), currency)}</strong> },
  { head: "Which way", cell: ({ net }) => (net === "0" ? "Even" : net.startsWith("-") ? outward : inward) },
];

const COLUMNS: Column<Settlement>[] = [
  { head: "Settled", cell: ({ createdAt }) => <Moment time={createdAt} /> },
  { head: "Counterparty", kind: "name", cell: ({ counterpartyId }) => <Name id={counterpartyId} /> },
  { head: "Trades", kind: "number", cell: ({ tradeCount }) => amount(String(tradeCount)) },
  ...netColumns("Desk received", "Desk paid"),
  { head: "Reference", kind: "name", cell: ({ reference }) => <Text>{reference}</Text> },
];

export function Settlements() {
  const live = useLive({
    on: ["settlement"],
    read: (client, options) => take(limit, client.listSettlements({ order: "desc", limit }, options)),
  });
  return (
    <Card title="Latest settlements" live={live}>
      <Table label="Settlements" columns={COLUMNS} rows={live.data} keyOf={({ id }) => id} empty="There is none yet." />
    </Card>
  );
}
