import type { BodyOf, Instrument } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { useEdit } from "../state/edit.ts";
import { go, hrefOf } from "../state/route.ts";
import type { Description } from "../text/changes.ts";
import { isolated } from "../text/format.ts";
import { asTyped, requireNumber, typedWords } from "../text/numbers.ts";
import { symbolOf } from "../text/symbols.ts";
import { EditForm } from "../ui/edit-form.tsx";
import { TextField } from "../ui/fields.tsx";
import { NumberField } from "../ui/number-field.tsx";
import { SymbolQuestion } from "../ui/symbol-question.tsx";

const BOUNDS = [
  ["positionLimit", "Position limit"],
  ["maxQuantity", "Largest quantity"],
  ["minPrice", "Lowest price"],
  ["maxPrice", "Highest price"],
  ["quantityStep", "Quantity step"],
  ["priceStep", "Price step"],
] as const;

type Bound = (typeof BOUNDS)[number][0];
type Values = Record<"symbol" | "currency" | Bound, string>;

/** Creates an instrument, or changes the one that it is given. */
export function InstrumentForm({ instrument }: { instrument?: Instrument }) {
  const { instruments } = useDirectory();
  const edit = useEdit(
    instrument ? `instrument ${instrument.symbol}` : "new instrument",
    valuesOf(instrument),
    describe,
  );
  const { values, bind } = edit;
  const symbol = instrument?.symbol ?? symbolOf(values.symbol);
  const isKnown = !instrument && instruments.some((other) => other.symbol === symbol);

  function changes(): BodyOf<"putInstrument"> {
    // One that was only ever quoted is at version 0 too, so the API would take this for its creation.
    if (isKnown) throw new Error(`There is already an instrument ${symbol}.`);
    return {
      version: instrument?.version ?? 0,
      currency: values.currency.trim() || "any",
      ...eachBound((bound) => (values[bound] === "" ? "unlimited" : requireNumber(values[bound]))),
    };
  }

  return (
    <EditForm
      edit={edit}
      noun="instrument"
      subject={isolated(symbol)}
      isNew={!instrument}
      send={(client, options) => client.putInstrument(symbol, changes(), options)}
      onDone={({ symbol }) => go("instruments", "edit", symbol)}
      onClose={() => go("instruments")}
    >
      {!instrument && <TextField label="Symbol" required placeholder="Such as XAU/USD" {...bind("symbol")} />}
      {isKnown && (
        <p class="reading warning">
          {isolated(symbol)} is already known. <a href={hrefOf("instruments", "edit", symbol)}>Open it</a>
        </p>
      )}
      {!instrument && (
        <SymbolQuestion symbol={symbol} allowsTwin onChoose={(known) => go("instruments", "edit", known)} />
      )}
      <TextField label="Currency" placeholder="Any" {...bind("currency")} />
      <div class="pairs">
        {BOUNDS.map(([field, label]) => (
          <NumberField key={field} label={label} placeholder="None" {...bind(field)} />
        ))}
      </div>
      <p class="faint">
        A quote, an order or an amendment outside these bounds, or not a multiple of a step, is refused.
      </p>
    </EditForm>
  );
}

const eachBound = (textOf: (bound: Bound) => string) =>
  Object.fromEntries(BOUNDS.map(([bound]) => [bound, textOf(bound)])) as Record<Bound, string>;

const valuesOf = (instrument: Instrument | undefined): Values => ({
  symbol: instrument?.symbol ?? "",
  currency: instrument?.currency ?? "",
  ...eachBound((bound) => (instrument?.[bound] ? asTyped(instrument[bound]) : "")),
});

const describe = (values: Values): Description => ({
  Currency: values.currency.trim().toUpperCase() || "any",
  ...Object.fromEntries(BOUNDS.map(([bound, label]) => [label, typedWords(values[bound])])),
});
