import type { Binding } from "../state/draft.ts";
import { TextField } from "./fields.tsx";
import { NumberField } from "./number-field.tsx";

export type Line = { name: string; amount: string };

export const EMPTY_LINE: Line = { name: "", amount: "" };

interface Props extends Binding<Line[]> {
  nameLabel: string;
  amountLabel: string;
}

/** Any number of named amounts, such as a trade's allocations or a counterparty's credit limits. */
export function Lines({ nameLabel, amountLabel, value: lines, onChange }: Props) {
  return (
    <>
      {lines.map((line, i) => {
        const bind = (field: keyof Line) => ({
          value: line[field],
          onChange: (text: string) => onChange(lines.with(i, { ...line, [field]: text })),
        });
        return (
          <div key={i} class="line">
            <TextField label={`${nameLabel} ${i + 1}`} required {...bind("name")} />
            <NumberField label={`${amountLabel} ${i + 1}`} required {...bind("amount")} />
            <button type="button" aria-label={`Remove line ${i + 1}`} onClick={() => onChange(lines.toSpliced(i, 1))}>
              ×
            </button>
          </div>
        );
      })}
      <button type="button" class="small" onClick={() => onChange([...lines, EMPTY_LINE])}>
        Add a line
      </button>
    </>
  );
}
