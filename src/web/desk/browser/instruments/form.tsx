import type { BodyOf, Instrument } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { go } from "../state/route.ts";
import { numberOf } from "../text/numbers.ts";
import { DecisionForm } from "../ui/decision-form.tsx";
import { TextField } from "../ui/fields.tsx";
import { NumberField } from "../ui/number-field.tsx";

const BOUNDS = [
  ["positionLimit", "Position limit"],
  ["maxQuantity", "Largest quantity"],
  ["minPrice", "Lowest price"],
  ["maxPrice", "Highest price"],
] as const;

/** Creates an instrument, or changes the one that it is given. Only the fields that were touched are sent. */
export function InstrumentForm({ instrument }: { instrument?: Instrument }) {
  const { instruments } = useDirectory();
  const draft = useDraft(instrument ? `instrument ${instrument.symbol}` : "new instrument", {
    symbol: instrument?.symbol ?? "",
    currency: instrument?.currency ?? "",
    positionLimit: instrument?.positionLimit ?? "",
    maxQuantity: instrument?.maxQuantity ?? "",
    minPrice: instrument?.minPrice ?? "",
    maxPrice: instrument?.maxPrice ?? "",
  });
  const { values, edits, bind } = draft;
  const symbol = values.symbol.trim().toUpperCase();

  function changes(): BodyOf<"putInstrument"> {
    // The API's PUT would change the one that has the symbol.
    if (!instrument && instruments.some((other) => other.symbol === symbol)) {
      throw new Error(`There is already an instrument ${symbol}.`);
    }
    const touched = BOUNDS.filter(([field]) => field in edits);
    return {
      ...Object.fromEntries(touched.map(([field]) => [field, numberOf(values[field]) ?? "unlimited"])),
      ...("currency" in edits && { currency: values.currency.trim() || "any" }),
    };
  }

  return (
    <DecisionForm
      draft={draft}
      action={instrument ? "Save changes" : "Create instrument"}
      ready={!instrument || Object.keys(edits).length > 0}
      label={() => `${instrument ? "Change" : "Create"} the instrument ${symbol}`}
      send={(client, options) => client.putInstrument(symbol, changes(), options)}
      onDone={({ symbol }) => go("instruments", "edit", symbol)}
      onClose={() => go("instruments")}
    >
      {!instrument && <TextField label="Symbol" required placeholder="Such as XAU/USD" {...bind("symbol")} />}
      <TextField label="Currency" placeholder="Any" {...bind("currency")} />
      <div class="pairs">
        {BOUNDS.map(([field, label]) => (
          <NumberField key={field} label={label} placeholder="None" {...bind(field)} />
        ))}
      </div>
      <p class="faint">A quote, an order or an amendment outside these bounds is refused.</p>
    </DecisionForm>
  );
}
