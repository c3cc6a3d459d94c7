import { useState } from "preact/hooks";
import type { Trade, TradeFilter } from "../../../../client/index.ts";
import { useDraft } from "../state/draft.ts";
import { take, useLive } from "../state/live.ts";
import { MAX_ROWS } from "../state/pulse.ts";
import { Card } from "../ui/card.tsx";
import { ExportButton } from "../ui/export-button.tsx";
import { CounterpartyField, InstrumentField, SelectField, TextField, TimeField } from "../ui/fields.tsx";
import { Text } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { TRADE_COLUMNS } from "./columns.tsx";

/** The most that one page of the API holds. */
const MAX_SHOWN = 1000;

const NO_FILTER = {
  counterpartyId: "",
  instrument: "",
  status: "",
  deskReference: "",
  counterpartyReference: "",
  from: "",
  to: "",
};

const STATUSES = [
  ["", "Any"],
  ["booked", "Booked"],
  ["settled", "Settled"],
  ["cancelled", "Cancelled"],
] as const;

const COLUMNS: Column<Trade>[] = [
  ...TRADE_COLUMNS,
  { head: "Our reference", kind: "minor name", cell: (trade) => <Text>{trade.deskReference}</Text> },
  { head: "Their reference", kind: "minor name", cell: (trade) => <Text>{trade.counterpartyReference}</Text> },
];

export function Blotter({ selected }: { selected: string | undefined }) {
  const { values, edits, bind, reset } = useDraft("blotter", NO_FILTER);
  const filter = filterOf(values);
  const isFiltered = Object.keys(filter).length > 0;
  const [limit, setLimit] = useState(MAX_ROWS);
  // A pause holds for one filter, so that a new one is read at once.
  const [pausedOn, setPausedOn] = useState<object>();
  const paused = pausedOn === edits;
  const trades = useLive({
    inputs: [filter, limit],
    on: ["trade"],
    paused,
    read: (client, options) => take(limit, client.listTrades({ ...filter, order: "desc", limit }, options)),
  });

  const tools = (
    <>
      {isFiltered && (
        <button type="button" class="small" onClick={reset}>
          Clear filters
        </button>
      )}
      <button type="button" class="small" onClick={() => setPausedOn(paused ? undefined : edits)}>
        {paused ? "Resume" : "Pause"}
      </button>
      <ExportButton list="trades" filter={filter} />
    </>
  );
  return (
    <Card title="Trades" live={paused ? { ...trades, stale: true } : trades} tools={tools}>
      <search class="filters">
        <CounterpartyField none="Any" {...bind("counterpartyId")} />
        <InstrumentField placeholder="Any" {...bind("instrument")} />
        <SelectField label="Status" options={STATUSES} {...bind("status")} />
        <TextField label="Our reference" {...bind("deskReference")} />
        <TextField label="Their reference" {...bind("counterpartyReference")} />
        <TimeField label="From" {...bind("from")} />
        <TimeField label="Before" {...bind("to")} />
      </search>
      <Table
        label="Trades"
        columns={COLUMNS}
        rows={trades.data}
        keyOf={({ id }) => id}
        selected={selected}
        empty={isFiltered ? "No trade matches these filters." : "No trade has been booked yet."}
      />
      {trades.data?.length === limit && (
        <p class="faint">
          These are the newest {limit}. Filter or export to see older ones.{" "}
          {limit < MAX_SHOWN && !paused && (
            <button type="button" class="small" onClick={() => setLimit(MAX_SHOWN)}>
              Show {MAX_SHOWN}
            </button>
          )}
        </p>
      )}
    </Card>
  );
}

function filterOf({ from, to, ...texts }: typeof NO_FILTER): TradeFilter {
  const filled = Object.entries(texts).flatMap(([name, text]) => (text.trim() ? [[name, text.trim()]] : []));
  return { ...Object.fromEntries(filled), ...(from && { from: new Date(from) }), ...(to && { to: new Date(to) }) };
}
