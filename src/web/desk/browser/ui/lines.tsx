import type { Binding } from "../state/draft.ts";
import { TextField } from "./fields.tsx";
import { NumberField } from "./number-field.tsx";

export type Line = { name: string; amount: string };

export const EMPTY_LINE: Line = { name: "", amount: "" };

interface Labels {
  nameLabel: string;
  amountLabel: string;
}

interface LineProps extends Labels, Binding<Line> {
  /** From 1. */
  number: number;
  hasFixedName?: boolean;
  onRemove(): void;
}

export function LineFields({ nameLabel, amountLabel, number, hasFixedName, value, onChange, onRemove }: LineProps) {
  const bind = (field: keyof Line) => ({
    value: value[field],
    onChange: (text: string) => onChange({ ...value, [field]: text }),
  });
  return (
    <div class="line">
      <TextField label={`${nameLabel} ${number}`} required readOnly={hasFixedName} {...bind("name")} />
      <NumberField label={`${amountLabel} ${number}`} required {...bind("amount")} />
      <button type="button" aria-label={`Remove line ${number}`} onClick={onRemove}>
        ×
      </button>
    </div>
  );
}

/** Any number of named amounts, such as a trade's allocations. They are numbered on from `after`. */
export function Lines({ value: lines, onChange, after = 0, ...labels }: Labels & Binding<Line[]> & { after?: number }) {
  return (
    <>
      {lines.map((line, i) => (
        <LineFields
          key={i}
          {...labels}
          number={after + i + 1}
          value={line}
          onChange={(changed) => onChange(lines.map((old, j) => (j === i ? changed : old)))}
          onRemove={() => onChange(lines.filter((_, j) => j !== i))}
        />
      ))}
      <button type="button" class="small" onClick={() => onChange([...lines, EMPTY_LINE])}>
        Add a line
      </button>
    </>
  );
}
