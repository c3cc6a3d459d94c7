import { useDirectory } from "../state/directory.ts";
import { isolated } from "../text/format.ts";
import { resemblanceOf } from "../text/symbols.ts";
import { Confirmation } from "./fields.tsx";

interface Props {
  symbol: string;
  /** Whether the form may make a twin of a known symbol. A quote may not. */
  allowsTwin?: boolean;
  /** Takes the known symbol instead. */
  onChoose(symbol: string): void;
}

/** A mistyped symbol is a new instrument, with none of the limits of the one that was meant. */
export function SymbolQuestion({ symbol, allowsTwin, onChoose }: Props) {
  const known = useDirectory().instruments.map(({ symbol }) => symbol);
  const near = resemblanceOf(symbol, known);
  if (!near) return null;
  return (
    <>
      <p class="reading warning">
        {isolated(symbol)} is new, and looks like a known symbol:{" "}
        <button type="button" onClick={() => onChoose(near.symbol)}>
          <bdi>{near.symbol}</bdi>
        </button>
      </p>
      {(allowsTwin || !near.isTwin) && <Confirmation>{`${isolated(symbol)} is another instrument`}</Confirmation>}
    </>
  );
}
