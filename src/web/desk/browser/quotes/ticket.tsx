import { useState } from "preact/hooks";
import type { Side } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { go } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { DESK_SIDE } from "../text/deal.ts";
import { numberOf } from "../text/numbers.ts";
import { Card } from "../ui/card.tsx";
import { DecisionForm } from "../ui/decision-form.tsx";
import { Checkbox, Choice, CounterpartyField, InstrumentField, TextField } from "../ui/fields.tsx";
import { NumberField } from "../ui/number-field.tsx";
import { Preview } from "./preview.tsx";
import { LifetimeField, PriceFields } from "./price-fields.tsx";
import { issue, legsOf, legsWords, PRICING } from "./pricing.ts";

const WAYS = [
  ["sell", DESK_SIDE.sell],
  ["buy", DESK_SIDE.buy],
  ["both", "Two-way"],
] as const;

const EMPTY = {
  ...PRICING,
  way: "buy" as Side | "both",
  counterpartyId: "",
  instrument: "",
  currency: "",
  quantity: "",
  minQuantity: "",
  unit: "",
  reference: "",
  description: "",
};

export function Ticket() {
  const session = useSession();
  const { instruments, nameOf } = useDirectory();
  const draft = useDraft("ticket", EMPTY);
  const { values, bind } = draft;
  const { counterpartyId, way, seconds, reserve } = values;
  const [instrument, currency] = [values.instrument.trim().toUpperCase(), values.currency.trim().toUpperCase()];
  const [side, quantity] = [way === "both" ? null : way, numberOf(values.quantity)];
  const isWhole = counterpartyId && instrument && currency && quantity;
  const legs = isWhole ? legsOf({ counterpartyId, instrument, side, quantity, currency }, values) : [];

  const [expanded, setExpanded] = useState(
    Boolean(values.reference || values.description || values.unit || values.minQuantity),
  );

  function chooseInstrument(typed: string) {
    const currency = instruments.find(({ symbol }) => symbol === typed.trim().toUpperCase())?.currency;
    draft.set({ instrument: typed, ...(currency && { currency }) });
  }

  const quotes = () =>
    legs.map((leg) => ({
      ...leg,
      expiresAt: session.inSeconds(Number(seconds)),
      reserve,
      minQuantity: numberOf(values.minQuantity) ?? null,
      unit: values.unit.trim() || null,
      reference: values.reference.trim() || null,
      description: values.description.trim() || null,
    }));

  return (
    <Card title="New quote">
      <DecisionForm
        draft={draft}
        action="Issue quote"
        label={() => `Quote: ${legsWords(legs, nameOf(counterpartyId))}`}
        send={(client, options) => issue(client, quotes(), options)}
        onDone={({ quotes: [quote] }) => {
          // The next quote is often much the same, but its amounts must be typed anew.
          draft.set({ counterpartyId, instrument, currency, way, seconds, reserve });
          if (quote) go("quotes", quote.id);
        }}
      >
        <CounterpartyField none="Choose…" required {...bind("counterpartyId")} />
        <div class="row wide-first">
          <InstrumentField required value={values.instrument} onChange={chooseInstrument} />
          <TextField label="Currency" required {...bind("currency")} />
        </div>
        <Choice label="Side" options={WAYS} {...bind("way")} />
        <div class="row">
          <NumberField label="Quantity" required {...bind("quantity")} />
          <LifetimeField {...bind("seconds")} />
        </div>
        <div class="row">
          <PriceFields side={side} bind={bind} />
        </div>
        <Checkbox label="Reserve credit and position" {...bind("reserve")} />
        <details open={expanded} onToggle={({ currentTarget }) => setExpanded(currentTarget.open)}>
          <summary>Reference, note and partial accepts</summary>
          <TextField label="Reference" {...bind("reference")} />
          <TextField label="Note for the counterparty" {...bind("description")} />
          <div class="row">
            <NumberField label="Smallest quantity" placeholder="All of it" {...bind("minQuantity")} />
            <TextField label="Unit" placeholder="Such as oz" {...bind("unit")} />
          </div>
        </details>
        <Preview counterpartyId={counterpartyId} currency={currency} legs={legs} />
      </DecisionForm>
    </Card>
  );
}
