import { useDirectory } from "../state/directory.ts";
import { symbolOf } from "../text/symbols.ts";
import { InstrumentField, TextField } from "./fields.tsx";
import { SymbolQuestion } from "./symbol-question.tsx";

interface Typed {
  instrument: string;
  currency: string;
}

/** What was typed, as the API stores it. */
export const instrumentOf = ({ instrument, currency }: Typed): Typed => ({
  instrument: symbolOf(instrument),
  currency: currency.trim().toUpperCase(),
});

/** An instrument and a currency. An instrument that has a currency of its own fills that in. */
export function InstrumentFields({ values, set }: { values: Typed; set(changes: Partial<Typed>): void }) {
  const { instruments } = useDirectory();

  function choose(typed: string) {
    const currency = instruments.find(({ symbol }) => symbol === symbolOf(typed))?.currency;
    set({ instrument: typed, ...(currency && { currency }) });
  }

  return (
    <>
      <div class="row wide-first">
        <InstrumentField required value={values.instrument} onChange={choose} />
        <TextField label="Currency" required value={values.currency} onChange={(currency) => set({ currency })} />
      </div>
      <SymbolQuestion symbol={symbolOf(values.instrument)} onChoose={choose} />
    </>
  );
}
