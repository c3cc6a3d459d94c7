import type { Halt } from "../../../../client/index.ts";
import { type Directory, useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import type { InboxItem } from "../state/pulse.ts";
import { isolated } from "../text/format.ts";
import { Card } from "../ui/card.tsx";
import { DecisionForm } from "../ui/decision-form.tsx";
import { CounterpartyField, SelectField, TextField } from "../ui/fields.tsx";

interface Props {
  /** The name of its decision. */
  name: string;
  /** A request or an order may name a symbol that is no instrument yet. */
  waiting: InboxItem[];
  onClose(): void;
}

/** Nothing in it has to be filled in, so two clicks halt everything. */
export function HaltPanel({ name, waiting, onClose }: Props) {
  const directory = useDirectory();
  const draft = useDraft(name, { counterpartyId: "", instrument: "", reason: "" });
  const { counterpartyId, instrument, reason } = draft.values;
  const all = !counterpartyId && !instrument;
  const scope = all ? { all } : { ...(counterpartyId && { counterpartyId }), ...(instrument && { instrument }) };
  const words = scopeWords(draft.values, directory);
  const symbols = [...directory.instruments.map(({ symbol }) => symbol), ...waiting.map((item) => item.instrument)];
  const instruments = [...new Set(symbols)].sort().map((symbol) => [symbol, symbol] as const);

  return (
    <Card title="Halt trading" onClose={onClose}>
      <DecisionForm
        draft={draft}
        action={all ? "Halt all trading" : "Halt this trading"}
        danger
        label={() => `Halt ${words}`}
        send={(client, options) => client.startHalt({ ...scope, reason: reason.trim() || null }, options)}
        onDone={onClose}
      >
        <div class="row">
          <CounterpartyField none="All" {...draft.bind("counterpartyId")} />
          <SelectField label="Instrument" options={[["", "All"], ...instruments]} {...draft.bind("instrument")} />
        </div>
        <TextField label="Reason" placeholder="Optional. No counterparty sees it." {...draft.bind("reason")} />
        <p class="faint">This stops {words}. Live quotes are cancelled, and none is issued until the halt is lifted.</p>
      </DecisionForm>
    </Card>
  );
}

export function scopeWords(scope: Pick<Halt, "counterpartyId" | "instrument">, { nameOf }: Directory): string {
  const { counterpartyId, instrument } = scope;
  const limits = [
    instrument && `in ${isolated(instrument)}`,
    counterpartyId && `with ${isolated(nameOf(counterpartyId))}`,
  ];
  return counterpartyId || instrument ? ["trading", ...limits.filter(Boolean)].join(" ") : "all trading";
}
