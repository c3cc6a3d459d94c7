import type { Side } from "../../../../client/index.ts";
import type { Binding } from "../state/draft.ts";
import { DESK_SIDE } from "../text/deal.ts";
import { SelectField } from "../ui/fields.tsx";
import { NumberField } from "../ui/number-field.tsx";
import { sidesOf } from "./pricing.ts";

const LIFETIMES = [
  ["15", "15 seconds"],
  ["30", "30 seconds"],
  ["60", "1 minute"],
  ["300", "5 minutes"],
  ["900", "15 minutes"],
  ["3600", "1 hour"],
  ["14400", "4 hours"],
  ["86400", "24 hours"],
  ["604800", "7 days"],
] as const;

export function PriceFields({ side, bind }: { side: Side | null; bind(side: Side): Binding<string> }) {
  return (
    <>
      {sidesOf(side).map((side) => (
        <NumberField key={side} label={`${DESK_SIDE[side]} at`} required {...bind(side)} />
      ))}
    </>
  );
}

export const LifetimeField = (seconds: Binding<string>) => (
  <SelectField label="Good for" options={LIFETIMES} {...seconds} />
);
