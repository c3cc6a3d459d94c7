import type { Side } from "../../../../client/index.ts";
import type { Binding } from "../state/draft.ts";
import { DESK_SIDE } from "../text/deal.ts";
import { duration } from "../text/format.ts";
import { SelectField } from "../ui/fields.tsx";
import { NumberField } from "../ui/number-field.tsx";
import { LIFETIMES, sidesOf } from "./pricing.ts";

export function PriceFields({ side, bind }: { side: Side | null; bind(side: Side): Binding<string> }) {
  return (
    <>
      {sidesOf(side).map((side) => (
        <NumberField key={side} label={`${DESK_SIDE[side]} at`} required {...bind(side)} />
      ))}
    </>
  );
}

/** `own` is a life to offer beside the usual ones. */
export function LifetimeField({ own, ...seconds }: Binding<string> & { own?: number }) {
  const lives = [...new Set([...LIFETIMES, ...(own ? [own] : [])])].sort((a, b) => a - b);
  return <SelectField label="Good for" options={lives.map((life) => [String(life), duration(life)])} {...seconds} />;
}
