import type { Balance } from "../../../../client/index.ts";
import { hrefOf } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { keyOf } from "../state/settlement-run.ts";
import { amount, money } from "../text/format.ts";
import { Card } from "../ui/card.tsx";
import { ExportButtons } from "../ui/export-buttons.tsx";
import { Name } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { TimeField } from "../ui/time-field.tsx";
import { useAtCutOff } from "./cut-off.ts";
import { SettleAll } from "./settle-all.tsx";
import { SettlePanel } from "./settle-panel.tsx";
import { SettlementPanel } from "./settlement-panel.tsx";
import { netColumns, Settlements } from "./settlements.tsx";

const COLUMNS: Column<Balance>[] = [
  { head: "Counterparty", kind: "name", cell: ({ counterpartyId }) => <Name id={counterpartyId} /> },
  {
    head: "Trades",
    kind: "number",
    cell: ({ trades, disputed }) => (
      <>
        {amount(String(trades))}
        {disputed > 0 && <div class="warning">+ {amount(String(disputed))} disputed</div>}
      </>
    ),
  },
  { head: "Due to the desk", kind: "minor number", cell: ({ payable, currency }) => money(payable, currency) },
  { head: "Due from the desk", kind: "minor number", cell: ({ receivable, currency }) => money(receivable, currency) },
  ...netColumns("Desk receives", "Desk pays"),
  { head: "Actions", kind: "actions", cell: (balance) => <SettleLink balance={balance} /> },
];

/** #close, #close/all and #close/COUNTERPARTY/CURRENCY to settle, and #close/SETTLEMENT. */
export function CloseScreen({ path }: { path: string[] }) {
  const canSettle = useSession().can("trades");
  if (path.join("/") !== "all") return <Balances path={path} />;
  return canSettle ? <SettleAll /> : <Balances path={[]} />;
}

function Balances({ path: [first, currency] }: { path: string[] }) {
  const canSettle = useSession().can("trades");
  const {
    before,
    to,
    cutOff,
    live: balances,
  } = useAtCutOff((client, at, options) => client.listBalances(at, options), []);
  const chosen = first && currency ? { counterpartyId: first, currency } : undefined;
  const settlementId = chosen ? undefined : first;
  const selected = chosen && keyOf(chosen);

  const tools = cutOff && (
    <>
      <ExportButtons list="balances" filter={cutOff} />
      {canSettle && (
        <a class="button small" href={hrefOf("close", "all")}>
          Settle all
        </a>
      )}
    </>
  );
  return (
    <div class="columns">
      <div class="stack">
        <Card title="Balances" live={balances} tools={tools}>
          <div class="filters">
            <TimeField label="Booked before" {...before} />
          </div>
          <Table
            label="Balances"
            columns={COLUMNS}
            rows={balances.data}
            keyOf={keyOf}
            selected={selected}
            empty={cutOff ? "Nothing is left to settle." : "Finish the date, or clear it."}
          />
        </Card>
        <Settlements selected={settlementId} />
      </div>
      {canSettle && chosen && <SettlePanel key={selected} {...chosen} to={to} />}
      {settlementId && <SettlementPanel key={settlementId} id={settlementId} />}
    </div>
  );
}

function SettleLink({ balance: { counterpartyId, currency, trades } }: { balance: Balance }) {
  if (!useSession().can("trades") || trades === 0) return null;
  return (
    <a class="button small" href={hrefOf("close", counterpartyId, currency)}>
      Settle
    </a>
  );
}
