import { useState } from "preact/hooks";
import type { Side } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { go } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { DESK_SIDE } from "../text/deal.ts";
import { sentences } from "../text/format.ts";
import { numberOf } from "../text/numbers.ts";
import { Card } from "../ui/card.tsx";
import { DecisionForm } from "../ui/decision-form.tsx";
import { Checkbox, Choice, CounterpartyField, TextField } from "../ui/fields.tsx";
import { InstrumentFields, instrumentOf } from "../ui/instrument-fields.tsx";
import { NumberField } from "../ui/number-field.tsx";
import { Preview } from "./preview.tsx";
import { LifetimeField, PriceFields } from "./price-fields.tsx";
import { issue, legsOf, legsWords, offerWords, PRICING } from "./pricing.ts";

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

/** With `showsIssued` it opens each quote that it issues. */
export function Ticket({ showsIssued }: { showsIssued: boolean }) {
  const session = useSession();
  const { isRead, nameOf } = useDirectory();
  const draft = useDraft("ticket", EMPTY, { kept: true });
  const { values, bind } = draft;
  const { counterpartyId, way, seconds, reserve } = values;
  const { instrument, currency } = instrumentOf(values);
  const [side, quantity] = [way === "both" ? null : way, numberOf(values.quantity)];
  const isWhole = counterpartyId && instrument && currency && quantity;
  const legs = isWhole ? legsOf({ counterpartyId, instrument, side, quantity, currency }, values) : [];

  const [expanded, setExpanded] = useState(
    Boolean(values.reference || values.description || values.unit || values.minQuantity),
  );

  const conditions = {
    reserve,
    minQuantity: numberOf(values.minQuantity) ?? null,
    unit: values.unit.trim() || null,
    reference: values.reference.trim() || null,
    description: values.description.trim() || null,
  };
  const offer = offerWords(seconds, conditions);
  const quotes = () => legs.map((leg) => ({ ...leg, ...conditions, expiresAt: session.inSeconds(Number(seconds)) }));

  return (
    <Card title="New quote">
      <DecisionForm
        draft={draft}
        action="Issue quote"
        ready={isRead}
        label={() => sentences(`Quote: ${legsWords(legs, nameOf(counterpartyId))}`, offer)}
        send={(client, options) => issue(client, quotes(), options)}
        onDone={({ quotes: [quote] }) => {
          // The next quote is often much the same, but its amounts must be typed anew.
          draft.set({ counterpartyId, instrument, currency, way, seconds, reserve });
          if (quote && showsIssued) go("quotes", quote.id);
        }}
      >
        <CounterpartyField none="Choose…" required {...bind("counterpartyId")} />
        <InstrumentFields values={values} set={draft.set} />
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
          <TextField label="Reference" shared {...bind("reference")} />
          <TextField label="Note for the counterparty" shared {...bind("description")} />
          <div class="row">
            <NumberField label="Smallest quantity" placeholder="All of it" {...bind("minQuantity")} />
            <TextField label="Unit" placeholder="Such as oz" shared {...bind("unit")} />
          </div>
        </details>
        <Preview
          counterpartyId={counterpartyId}
          instrument={instrument}
          currency={currency}
          legs={legs}
          offer={offer}
        />
      </DecisionForm>
    </Card>
  );
}
