import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { useDirectory } from "../state/directory.ts";
import type { Binding } from "../state/draft.ts";

export interface FieldProps extends Binding<string> {
  label: string;
  required?: boolean;
  placeholder?: string | undefined;
}

export function Field({ id, label, children }: { id: string; label: string; children: ComponentChildren }) {
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children}
    </div>
  );
}

export function TextField({ label, onChange, choices, ...input }: FieldProps & { choices?: string[] }) {
  const id = useId();
  return (
    <Field id={id} label={label}>
      <input
        id={id}
        type="text"
        list={choices && `${id}-choices`}
        spellcheck={false}
        onInput={({ currentTarget }) => onChange(currentTarget.value)}
        {...input}
      />
      {choices && (
        <datalist id={`${id}-choices`}>
          {choices.map((choice) => (
            <option key={choice} value={choice} />
          ))}
        </datalist>
      )}
    </Field>
  );
}

/** Its value is in this machine's time zone. */
export function TimeField({ label, value, onChange }: FieldProps) {
  const id = useId();
  return (
    <Field id={id} label={label}>
      <input id={id} type="datetime-local" value={value} onChange={(event) => onChange(event.currentTarget.value)} />
    </Field>
  );
}

type Options = readonly (readonly [value: string, text: string])[];

export function SelectField({ label, value, onChange, required, options }: FieldProps & { options: Options }) {
  const id = useId();
  return (
    <Field id={id} label={label}>
      <select id={id} required={required} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
        {options.map(([option, text]) => (
          <option key={option} value={option} selected={option === value}>
            {text}
          </option>
        ))}
      </select>
    </Field>
  );
}

/** `none` is what choosing no counterparty is called. */
export function CounterpartyField({ none, ...field }: Omit<FieldProps, "label"> & { none: string }) {
  const { counterparties } = useDirectory();
  const options = counterparties.map(({ id, name, suspended }, i) => {
    const hasNamesake = [i - 1, i + 1].some((j) => counterparties[j]?.name === name);
    return [id, `${name}${hasNamesake ? ` (${id})` : ""}${suspended ? " (suspended)" : ""}`] as const;
  });
  return <SelectField label="Counterparty" options={[["", none], ...options]} {...field} />;
}

export function InstrumentField(field: Omit<FieldProps, "label">) {
  return <TextField label="Instrument" choices={useDirectory().instruments.map(({ symbol }) => symbol)} {...field} />;
}

export function Checkbox({ label, value, onChange }: Binding<boolean> & { label: string }) {
  return (
    <label class="check">
      <input type="checkbox" checked={value} onChange={({ currentTarget }) => onChange(currentTarget.checked)} />
      {label}
    </label>
  );
}

interface ChoiceProps<Value extends string> extends Binding<Value> {
  label: string;
  options: readonly (readonly [Value, string])[];
}

/** Radio buttons, drawn as one bar. */
export function Choice<Value extends string>({ label, value, onChange, options }: ChoiceProps<Value>) {
  const name = useId();
  return (
    <div class="choice" role="radiogroup" aria-label={label}>
      {options.map(([option, text]) => (
        <label key={option}>
          <input type="radio" name={name} checked={option === value} onChange={() => onChange(option)} />
          {text}
        </label>
      ))}
    </div>
  );
}
