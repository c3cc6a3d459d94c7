import type { Balance } from "../../../../client/index.ts";
import { useDraft } from "../state/draft.ts";
import { useLive } from "../state/live.ts";
import { hrefOf } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { amount, money } from "../text/format.ts";
import { Card } from "../ui/card.tsx";
import { ExportButtons } from "../ui/export-buttons.tsx";
import { Name } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { TimeField, timeOf } from "../ui/time-field.tsx";
import { SettlePanel } from "./settle-panel.tsx";
import { SettlementPanel } from "./settlement-panel.tsx";
import { netColumns, Settlements } from "./settlements.tsx";

const keyOf = ({ counterpartyId, currency }: Pick<Balance, "counterpartyId" | "currency">) =>
  `${counterpartyId} ${currency}`;

const COLUMNS: Column<Balance>[] = [
  { head: "Counterparty", kind: "name", cell: ({ counterpartyId }) => <Name id={counterpartyId} /> },
  { head: "Trades", kind: "number", cell: ({ trades }) => amount(String(trades)) },
  { head: "Due to the desk", kind: "minor number", cell: ({ payable, currency }) => money(payable, currency) },
  { head: "Due from the desk", kind: "minor number", cell: ({ receivable, currency }) => money(receivable, currency) },
  ...netColumns("Desk receives", "Desk pays"),
  { head: "Actions", kind: "actions", cell: (balance) => <SettleLink balance={balance} /> },
];

/** #close, #close/COUNTERPARTY/CURRENCY to settle a balance, and #close/SETTLEMENT. */
export function CloseScreen({ path: [first, currency] }: { path: string[] }) {
  const canSettle = useSession().can("trades");
  const draft = useDraft("close", { before: "" }, { kept: true });
  const to = timeOf(draft.values.before);
  // Nothing while the date is not whole: leaving it out would settle later trades.
  const cutOff = to === null ? undefined : { to };
  const balances = useLive({
    inputs: cutOff,
    on: ["trade"],
    everyMs: 30_000,
    read: async (client, options) => (cutOff ? client.listBalances(cutOff, options) : []),
  });
  const chosen = first && currency ? { counterpartyId: first, currency } : undefined;
  const settlementId = chosen ? undefined : first;
  const selected = chosen && keyOf(chosen);

  return (
    <div class="columns">
      <div class="stack">
        <Card title="Balances" live={balances} tools={cutOff && <ExportButtons list="balances" filter={cutOff} />}>
          <div class="filters">
            <TimeField label="Booked before" {...draft.bind("before")} />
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

function SettleLink({ balance: { counterpartyId, currency } }: { balance: Balance }) {
  if (!useSession().can("trades")) return null;
  return (
    <a class="button small" href={hrefOf("close", counterpartyId, currency)}>
      Settle
    </a>
  );
}
