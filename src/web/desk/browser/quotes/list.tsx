import type { Quote } from "../../../../client/index.ts";
import { useDraft } from "../state/draft.ts";
import { take, useLive } from "../state/live.ts";
import { MAX_ROWS, merged } from "../state/pulse.ts";
import { hrefOf } from "../state/route.ts";
import { Card } from "../ui/card.tsx";
import { Choice } from "../ui/fields.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { TERMS_COLUMNS } from "../ui/terms-columns.tsx";
import { CancelQuote, QuoteState } from "./parts.tsx";

const VIEWS = [
  ["live", "Live"],
  ["all", "All"],
] as const;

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
  const draft = useDraft("quote list", { view: "live" as "live" | "all" });
  const { view } = draft.values;
  const quotes = useLive({
    inputs: view,
    on: ["quote", "trade", "accept"],
    everyMs: 3000,
    async read(client, options) {
      const newest = (filter: { status?: Quote["status"] }) =>
        take(MAX_ROWS, client.listQuotes({ ...filter, order: "desc", limit: MAX_ROWS }, options));
      if (view === "all") return newest({});
      const lists = await Promise.all([newest({ status: "open" }), newest({ status: "closing" })]);
      return merged(...lists)
        .reverse()
        .slice(0, MAX_ROWS);
    },
  });
  return (
    <Card
      title="Quotes"
      live={quotes}
      tools={<Choice label="Quotes to show" options={VIEWS} {...draft.bind("view")} />}
    >
      <Table
        label="Quotes"
        columns={COLUMNS}
        rows={quotes.data}
        keyOf={({ id }) => id}
        selected={selected}
        empty={view === "live" ? "No quote is live." : "No quote has been issued yet."}
      />
      {quotes.data?.length === MAX_ROWS && <p class="faint">These are the newest {MAX_ROWS}.</p>}
    </Card>
  );
}
