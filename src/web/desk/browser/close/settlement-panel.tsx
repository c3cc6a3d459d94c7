import type { Trade } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { first, useList } from "../state/list.ts";
import { useLive } from "../state/live.ts";
import { go, hrefOf } from "../state/route.ts";
import { dealWords, settlementWords } from "../text/deal.ts";
import { counted } from "../text/format.ts";
import { Card } from "../ui/card.tsx";
import { ExportButtons } from "../ui/export-buttons.tsx";
import { Facts, Moment } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";

/** A settlement never changes. */
const ONCE = { on: [], everyMs: 3_600_000 };

/** One settlement, and the trades that it settled. */
export function SettlementPanel({ id }: { id: string }) {
  const { nameOf } = useDirectory();
  const live = useLive({ ...ONCE, read: (client, options) => client.getSettlement(id, options) });
  const trades = useList({
    ...ONCE,
    read: (client, options, count) => first(count, (limit) => client.listTrades({ settlementId: id, limit }, options)),
  });
  const settlement = live.data;
  const columns: Column<Trade>[] = [
    { head: "Booked", cell: ({ bookedAt }) => <Moment time={bookedAt} /> },
    {
      head: "Trade",
      kind: "name",
      cell: (trade) => <a href={hrefOf("trades", trade.id)}>{dealWords(trade, nameOf(trade.counterpartyId))}</a>,
    },
  ];
  return (
    <Card
      title="Settlement"
      live={settlement ? trades : live}
      tools={<ExportButtons list="trades" filter={{ settlementId: id }} />}
      onClose={() => go("close")}
    >
      {settlement && (
        <>
          <p class="lead">
            <strong>{settlementWords(settlement.net, settlement.currency, nameOf(settlement.counterpartyId))}</strong>
            <span class="faint">The net of {counted(settlement.tradeCount, "trade")}</span>
          </p>
          <Facts
            facts={{
              Settled: <Moment time={settlement.createdAt} />,
              Reference: settlement.reference,
              Id: <code>{id}</code>,
            }}
          />
          <Table
            label="Settled trades"
            columns={columns}
            rows={trades.data}
            more={trades.more}
            keyOf={({ id }) => id}
            empty="There is none."
          />
        </>
      )}
    </Card>
  );
}
