import { useState } from "preact/hooks";
import type { Instrument } from "../../../../client/index.ts";
import { MAX_LISTED } from "../state/directory.ts";
import { take, useLive } from "../state/live.ts";
import { go, hrefOf } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { positionWords } from "../text/deal.ts";
import { amount } from "../text/format.ts";
import { Card } from "../ui/card.tsx";
import { Finder, useMatching } from "../ui/finder.tsx";
import { Text, Usage } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { AdjustForm } from "./adjust-form.tsx";
import { InstrumentForm } from "./form.tsx";

const bound = (value: string | null) => (value === null ? <span class="faint">None</span> : amount(value));

function usage({ position, positionLimit, reserved }: Instrument) {
  const sameWay = position.startsWith("-") ? reserved.short : reserved.long;
  return positionLimit && <Usage used={position} reserved={sameWay} limit={positionLimit} />;
}

function SymbolLink({ symbol }: { symbol: string }) {
  const text = <Text>{symbol}</Text>;
  return useSession().can("admin") ? <a href={hrefOf("instruments", "edit", symbol)}>{text}</a> : text;
}

const COLUMNS: Column<Instrument>[] = [
  { head: "Symbol", kind: "name", cell: ({ symbol }) => <SymbolLink symbol={symbol} /> },
  { head: "Desk's position", kind: "number", cell: ({ position }) => positionWords(position) },
  { head: "Limit", kind: "number", cell: ({ positionLimit }) => bound(positionLimit) },
  { head: "Share taken", kind: "minor", cell: usage },
  { head: "Reserved long", kind: "number", cell: ({ reserved }) => amount(reserved.long) },
  { head: "Reserved short", kind: "number", cell: ({ reserved }) => amount(reserved.short) },
  { head: "Currency", cell: ({ currency }) => currency ?? <span class="faint">Any</span> },
  { head: "Lowest price", kind: "number", cell: ({ minPrice }) => bound(minPrice) },
  { head: "Highest price", kind: "number", cell: ({ maxPrice }) => bound(maxPrice) },
  { head: "Largest quantity", kind: "number", cell: ({ maxQuantity }) => bound(maxQuantity) },
];

/** #instruments, #instruments/new and #instruments/edit/SYMBOL. */
export function InstrumentsScreen({ path: [action, symbol] }: { path: string[] }) {
  const canEdit = useSession().can("admin");
  const [sought, setSought] = useState("");
  const live = useLive({
    on: ["instrument", "position", "trade", "quote", "accept"],
    read: (client, options) => take(MAX_LISTED, client.listInstruments({ limit: 1000 }, options)),
  });
  const found = useMatching(live.data, sought, ({ symbol }) => symbol);
  const selected = live.data?.find((instrument) => instrument.symbol === symbol);
  const close = () => go("instruments");
  const tools = (
    <>
      <Finder label="Find an instrument" value={sought} onChange={setSought} />
      {canEdit && (
        <a class="button small primary" href={hrefOf("instruments", "new")}>
          New instrument
        </a>
      )}
    </>
  );

  return (
    <div class="columns">
      <Card title="Instruments" live={live} tools={tools}>
        <Table
          label="Instruments"
          columns={COLUMNS}
          {...found}
          keyOf={({ symbol }) => symbol}
          selected={symbol}
          empty={
            sought ? "No instrument has that in its symbol." : "There is no instrument yet. Quoting one creates it."
          }
        />
      </Card>
      {canEdit && action === "new" && (
        <Card title="New instrument" onClose={close}>
          <InstrumentForm />
        </Card>
      )}
      {canEdit && selected && (
        <Card key={symbol} title={selected.symbol} onClose={close}>
          <InstrumentForm instrument={selected} />
          <h3>Bought or sold elsewhere</h3>
          <AdjustForm instrument={selected} />
        </Card>
      )}
    </div>
  );
}
