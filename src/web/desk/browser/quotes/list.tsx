import type { Quote, QuoteFilter } from "../../../../client/index.ts";
import { useDraft } from "../state/draft.ts";
import { filled, first, merged, useList } from "../state/list.ts";
import { hrefOf } from "../state/route.ts";
import { Card } from "../ui/card.tsx";
import { Choice, CounterpartyField, InstrumentField } from "../ui/fields.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { TERMS_COLUMNS } from "../ui/terms-columns.tsx";
import { CancelQuote, QuoteState } from "./parts.tsx";

const VIEWS = [
  ["live", "Live"],
  ["prices", "Prices"],
  ["all", "All"],
] as const;

type View = (typeof VIEWS)[number][0];

const NONE: Record<View, string> = {
  live: "No quote is live. The sides of prices are listed apart, under Prices.",
  prices: "No price is live.",
  all: "No quote has been issued yet.",
};

const COLUMNS: Column<Quote>[] = [
  ...TERMS_COLUMNS,
  { head: "Time left", kind: "number", cell: (quote) => <QuoteState quote={quote} /> },
  {
    head: "Actions",
    kind: "actions",
    cell: (quote) => (
      <>
        <a class="button small" href={hrefOf("quotes", quote.id)}>
          Open
        </a>
        <CancelQuote quote={quote} />
      </>
    ),
  },
];

export function QuoteList({ selected }: { selected: string | undefined }) {
  const defaults = { view: "live" as View, counterpartyId: "", instrument: "" };
  const { values, bind } = useDraft("quote list", defaults, { kept: true });
  const { view, ...texts } = values;
  const filter = filled(texts);
  const quotes = useList({
    inputs: [view, filter],
    on: ["quote", "trade", "accept"],
    everyMs: 3000,
    async read(client, options, count) {
      const newest = (which: QuoteFilter) =>
        first(count, (limit) => client.listQuotes({ ...filter, ...which, order: "desc", limit }, options));
      if (view === "all") return newest({});
      // Listed together, a pricer's thousands would bury the quote that a dealer has just made.
      const origin = view === "prices" ? "tick" : "issue";
      const lists = await Promise.all([newest({ status: "open", origin }), newest({ status: "closing", origin })]);
      return merged(...lists).reverse();
    },
  });
  const isFiltered = Object.keys(filter).length > 0;
  return (
    <Card title="Quotes" live={quotes} tools={<Choice label="Quotes to show" options={VIEWS} {...bind("view")} />}>
      <div class="filters">
        <CounterpartyField none="Any" {...bind("counterpartyId")} />
        <InstrumentField placeholder="Any" {...bind("instrument")} />
      </div>
      <Table
        label="Quotes"
        columns={COLUMNS}
        rows={quotes.data}
        more={quotes.more}
        keyOf={({ id }) => id}
        selected={selected}
        empty={isFiltered ? "No quote matches these filters." : NONE[view]}
      />
    </Card>
  );
}
