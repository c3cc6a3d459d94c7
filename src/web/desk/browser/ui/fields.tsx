import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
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

export interface TextProps extends FieldProps {
  choices?: string[];
  /** Whether the counterparty can read what is typed here. */
  shared?: boolean;
  /** Says that it cannot, where the fields beside this one might suggest otherwise. */
  confidential?: boolean;
  readOnly?: boolean;
}

export function TextField({ label, onChange, choices, shared, confidential, ...input }: TextProps) {
  const id = useId();
  const readers = shared ? "The counterparty sees this." : confidential && "Private: only the desk and ops see this.";
  return (
    <Field id={id} label={label}>
      <input
        id={id}
        type="text"
        list={choices && `${id}-choices`}
        spellcheck={false}
        aria-describedby={readers ? `${id}-reader` : undefined}
        onInput={({ currentTarget }) => onChange(currentTarget.value)}
        {...input}
      />
      {readers && (
        <div id={`${id}-reader`} class="reading">
          {readers}
        </div>
      )}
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

type Options = readonly (readonly [value: string, text: string])[];

/** A closed list may cut a longer text short, so that is repeated beneath it. */
const MAX_UNCUT = 20;

export function SelectField({ label, value, onChange, required, options }: FieldProps & { options: Options }) {
  const id = useId();
  // A browser shows the first option in place of a value that has none, as when the options have not been read yet.
  const shown: Options = options.some(([option]) => option === value) ? options : [...options, [value, value]];
  const chosen = shown.find(([option]) => option === value)?.[1] ?? "";
  return (
    <Field id={id} label={label}>
      <select id={id} required={required} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
        {shown.map(([option, text]) => (
          <option key={option} value={option} selected={option === value}>
            {text}
          </option>
        ))}
      </select>
      {chosen.length > MAX_UNCUT && (
        <div class="reading">
          <bdi>{chosen}</bdi>
        </div>
      )}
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

/** A box that must be ticked before its form is sent. The tick holds only for the words that were beside it. */
export function Confirmation({ children: words }: { children: string }) {
  const [agreed, setAgreed] = useState<string>();
  return (
    <label class="check warning">
      <input
        type="checkbox"
        required
        checked={agreed === words}
        onChange={({ currentTarget }) => setAgreed(currentTarget.checked ? words : undefined)}
      />
      {words}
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
          <span>{text}</span>
        </label>
      ))}
    </div>
  );
}
