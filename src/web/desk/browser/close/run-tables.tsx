import type { Trade } from "../../../../client/index.ts";
import { first, useList } from "../state/list.ts";
import type { Live } from "../state/live.ts";
import { hrefOf } from "../state/route.ts";
import { keyOf, type Planned, type Result } from "../state/settlement-run.ts";
import { amount } from "../text/format.ts";
import { problemWords } from "../text/refusals.ts";
import { TRADE_COLUMNS } from "../trades/columns.tsx";
import { Card } from "../ui/card.tsx";
import { useMatching } from "../ui/finder.tsx";
import { Name, Text } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { netColumns } from "./settlements.tsx";

const COLUMNS: Column<Planned>[] = [
  { head: "Counterparty", kind: "name", cell: ({ counterpartyId }) => <Name id={counterpartyId} /> },
  { head: "Trades", kind: "number", cell: ({ trades }) => amount(String(trades)) },
  ...netColumns("Desk receives", "Desk pays"),
];

interface Props {
  title: string;
  live: Live<Planned[]>;
  /** By balance. Absent in a preview. */
  results?: Map<string, Result>;
}

export function RunBalances({ title, live, results }: Props) {
  const found = useMatching(live.data, "", keyOf);
  const result: Column<Planned> = {
    head: "Result",
    kind: "name",
    cell: (row) => resultWords(results?.get(keyOf(row))),
  };
  return (
    <Card title={title} live={live}>
      <Table
        label={title}
        columns={results ? [...COLUMNS, result] : COLUMNS}
        keyOf={keyOf}
        empty="There is none."
        {...found}
      />
    </Card>
  );
}

function resultWords(result: Result | undefined) {
  switch (result?.status) {
    case "settled":
      return <a href={hrefOf("close", result.id)}>Settled</a>;
    case "changed":
      return <span class="warning">Left: someone settled, changed or disputed its trades after the preview.</span>;
    case "refused":
      return <span class="warning">Left: {problemWords(result.problem)}</span>;
    case undefined:
      return <span class="faint">Not known yet</span>;
  }
}

const DISPUTED: Column<Trade>[] = [
  ...TRADE_COLUMNS.filter(({ head }) => head !== "Status"),
  { head: "Their reason", kind: "name", cell: ({ agreementReason = null }) => <Text>{agreementReason}</Text> },
];

export function SkippedTrades({ to }: { to: string | undefined }) {
  const trades = useList({
    inputs: to,
    on: ["trade"],
    read: (client, options, count) =>
      first(count, (limit) => client.listTrades({ status: "booked", agreement: "disputed", to, limit }, options)),
  });
  if (trades.data?.length === 0) return null;
  return (
    <Card title="Disputed, and so skipped" live={trades}>
      <Table
        label="Skipped trades"
        columns={DISPUTED}
        rows={trades.data}
        more={trades.more}
        keyOf={({ id }) => id}
        empty="There is none."
      />
    </Card>
  );
}
