import type { Instrument } from "../../../../client/index.ts";
import { useDraft } from "../state/draft.ts";
import { positionWords } from "../text/deal.ts";
import { amount, isolated } from "../text/format.ts";
import { exceeds, numberOf, sum } from "../text/numbers.ts";
import { DecisionForm } from "../ui/decision-form.tsx";
import { Choice, TextField } from "../ui/fields.tsx";
import { NumberField } from "../ui/number-field.tsx";

const WAYS = [
  ["bought", "Desk bought"],
  ["sold", "Desk sold"],
] as const;

export function AdjustForm({ instrument: { symbol, position } }: { instrument: Instrument }) {
  const draft = useDraft(`adjust ${symbol}`, { way: "bought" as "bought" | "sold", quantity: "", reason: "" });
  const { way, reason } = draft.values;
  const typed = numberOf(draft.values.quantity) ?? "0";
  const isValid = exceeds(typed, "0");
  const quantity = way === "sold" ? `-${typed}` : typed;

  return (
    <DecisionForm
      draft={draft}
      action="Adjust position"
      ready={isValid}
      label={() => `Record that the desk ${way} ${amount(typed)} ${isolated(symbol)}. Reason: ${isolated(reason)}`}
      send={(client, options) => client.adjustPosition(symbol, { quantity, reason }, options)}
    >
      <Choice label="Side" options={WAYS} {...draft.bind("way")} />
      <div class="row">
        <NumberField label="Quantity" required placeholder="Above zero" {...draft.bind("quantity")} />
        <TextField label="Reason" required placeholder="Such as a hedge" {...draft.bind("reason")} />
      </div>
      {!isValid && numberOf(draft.values.quantity) && <p class="warning">The quantity must be above zero.</p>}
      <p class="faint">
        The position is {positionWords(position).toLowerCase()}
        {isValid && `, and will be ${positionWords(sum([position, quantity])).toLowerCase()}`}.
      </p>
    </DecisionForm>
  );
}
