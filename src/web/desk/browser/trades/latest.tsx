import { take, useLive } from "../state/live.ts";
import { hrefOf } from "../state/route.ts";
import { Card } from "../ui/card.tsx";
import { Table } from "../ui/table.tsx";
import { TRADE_COLUMNS } from "./columns.tsx";

const limit = 6;

export function LatestTrades() {
  const trades = useLive({
    on: ["trade"],
    read: (client, options) => take(limit, client.listTrades({ order: "desc", limit }, options)),
  });
  return (
    <Card title="Latest trades" live={trades} tools={<a href={hrefOf("trades")}>All trades</a>}>
      <Table
        label="Latest trades"
        columns={TRADE_COLUMNS}
        rows={trades.data}
        keyOf={({ id }) => id}
        empty="No trade yet. One appears here the moment that a quote is accepted."
      />
    </Card>
  );
}
