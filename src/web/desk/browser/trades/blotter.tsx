import { useState } from "preact/hooks";
import type { Trade, TradeFilter } from "../../../../client/index.ts";
import { useDraft } from "../state/draft.ts";
import { filled, first, useList } from "../state/list.ts";
import { hrefOf } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { Card } from "../ui/card.tsx";
import { ExportButtons } from "../ui/export-buttons.tsx";
import { CounterpartyField, InstrumentField, SelectField, TextField } from "../ui/fields.tsx";
import { Status, Text } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { TimeField, timeOf } from "../ui/time-field.tsx";
import { TRADE_COLUMNS } from "./columns.tsx";
import { FindById } from "./find-by-id.tsx";

const NO_FILTER = {
  counterpartyId: "",
  instrument: "",
  status: "",
  agreement: "",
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

const AGREEMENTS = [
  ["", "Any"],
  ["unconfirmed,disputed", "Not agreed"],
  ["unconfirmed", "Unconfirmed"],
  ["disputed", "Disputed"],
  ["agreed", "Agreed"],
] as const;

const COLUMNS: Column<Trade>[] = [
  ...TRADE_COLUMNS,
  { head: "Agreement", cell: ({ agreement = "agreed" }) => <Status status={agreement} /> },
  { head: "Our reference", kind: "minor name", cell: (trade) => <Text>{trade.deskReference}</Text> },
  { head: "Their reference", kind: "minor name", cell: (trade) => <Text>{trade.counterpartyReference}</Text> },
];

export function Blotter({ selected }: { selected: string | undefined }) {
  const canBook = useSession().can("trades");
  const { values, bind, reset } = useDraft("blotter", NO_FILTER, { kept: true });
  const filter = filterOf(values);
  const isFiltered = Object.values(values).some(Boolean);
  // A pause holds for one filter, so that a new one is read at once.
  const [pausedOn, setPausedOn] = useState<string>();
  const paused = pausedOn === JSON.stringify(values);
  const trades = useList({
    inputs: filter,
    on: ["trade"],
    paused,
    read: async (client, options, count) =>
      filter ? first(count, (limit) => client.listTrades({ ...filter, order: "desc", limit }, options)) : [],
  });

  const tools = (
    <>
      <FindById />
      {isFiltered && (
        <button type="button" class="small" onClick={reset}>
          Clear filters
        </button>
      )}
      <button type="button" class="small" onClick={() => setPausedOn(paused ? undefined : JSON.stringify(values))}>
        {paused ? "Resume" : "Pause"}
      </button>
      {filter && <ExportButtons list="trades" filter={filter} />}
      {canBook && (
        <a class="button small" href={hrefOf("trades", "book")}>
          Book a trade
        </a>
      )}
    </>
  );
  const none = isFiltered ? "No trade matches these filters." : "No trade has been booked yet.";
  return (
    <Card title="Trades" live={paused ? { ...trades, stale: true } : trades} tools={tools}>
      <div class="filters">
        <CounterpartyField none="Any" {...bind("counterpartyId")} />
        <InstrumentField placeholder="Any" {...bind("instrument")} />
        <SelectField label="Status" options={STATUSES} {...bind("status")} />
        <SelectField label="Agreement" options={AGREEMENTS} {...bind("agreement")} />
        <TextField label="Our reference" {...bind("deskReference")} />
        <TextField label="Their reference" {...bind("counterpartyReference")} />
        <TimeField label="From" {...bind("from")} />
        <TimeField label="Before" {...bind("to")} />
      </div>
      <Table
        label="Trades"
        columns={COLUMNS}
        rows={trades.data}
        more={trades.more}
        keyOf={({ id }) => id}
        selected={selected}
        empty={filter ? none : "Finish the date, or clear it."}
      />
    </Card>
  );
}

/** Nothing while a date is not whole: leaving that filter out would list more than was asked for. */
function filterOf({ from: since, to: until, ...texts }: typeof NO_FILTER): TradeFilter | undefined {
  const [from, to] = [timeOf(since), timeOf(until)];
  if (from === null || to === null) return undefined;
  return { ...(filled(texts) as TradeFilter), ...(from && { from }), ...(to && { to }) };
}
