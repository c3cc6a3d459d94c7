import { useState } from "preact/hooks";
import type { Halt } from "../../../../client/index.ts";
import { useCell } from "../state/cell.ts";
import { type Directory, useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { useSession } from "../state/session.ts";
import { isolated } from "../text/format.ts";
import { Card } from "../ui/card.tsx";
import { DecisionForm } from "../ui/decision-form.tsx";
import { CounterpartyField, SelectField, TextField } from "../ui/fields.tsx";

const NO_REASON = "Halted from the console";

/** Nothing in it has to be filled in, so two clicks halt everything. */
export function HaltPanel({ onClose }: { onClose(): void }) {
  const [name, setName] = useState("halt");
  const { decisions } = useSession();
  const phase = useCell(decisions.byForm).get(name)?.phase;
  return (
    <Card title="Halt trading" onClose={onClose}>
      <HaltForm key={name} name={name} onClose={onClose} />
      {/* One halt that has no answer must not stand in the way of a wider one. */}
      {(phase === "unknown" || phase === "stopped") && (
        <button type="button" onClick={() => setName(`${name}+`)}>
          Start another halt
        </button>
      )}
    </Card>
  );
}

function HaltForm({ name, onClose }: { name: string; onClose(): void }) {
  const directory = useDirectory();
  const draft = useDraft(name, { counterpartyId: "", instrument: "", reason: "" });
  const { counterpartyId, instrument, reason } = draft.values;
  const all = !counterpartyId && !instrument;
  const scope = all ? { all } : { ...(counterpartyId && { counterpartyId }), ...(instrument && { instrument }) };
  const words = scopeWords(draft.values, directory);
  // Chosen and not typed: the halt of a mistyped symbol would stop nothing.
  const instruments = directory.instruments.map(({ symbol }) => [symbol, symbol] as const);

  return (
    <DecisionForm
      draft={draft}
      action={all ? "Halt all trading" : "Halt this trading"}
      danger
      label={() => `Halt ${words}`}
      send={(client, options) => client.startHalt({ ...scope, reason: reason.trim() || NO_REASON }, options)}
      onDone={onClose}
    >
      <div class="row">
        <CounterpartyField none="All" {...draft.bind("counterpartyId")} />
        <SelectField label="Instrument" options={[["", "All"], ...instruments]} {...draft.bind("instrument")} />
      </div>
      <TextField label="Reason" placeholder={NO_REASON} {...draft.bind("reason")} />
      <p class="faint">This stops {words}. Live quotes are cancelled, and none is issued until the halt is lifted.</p>
    </DecisionForm>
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
