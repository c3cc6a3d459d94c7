import { useState } from "preact/hooks";
import { drafts } from "./storage.ts";

export interface Binding<Value> {
  value: Value;
  onChange(value: Value): void;
}

export interface Draft<Values> {
  /** Also the name of the form's decision. */
  name: string;
  values: Values;
  /** The fields that have been touched. */
  edits: Partial<Values>;
  set(changes: Partial<Values>): void;
  bind<Field extends keyof Values>(field: Field): Binding<Values[Field]>;
  reset(): void;
}

/**
 * A form's fields. What is typed outlives a reload, a refusal and a change of key, and a field that has not been
 * touched follows `defaults`. The `pinned` ones stop following at the first edit, and so say what it was based on. The
 * component needs a new `key` for a new name.
 */
export function useDraft<Values extends object>(
  name: string,
  defaults: Values,
  pinned: (keyof Values)[] = [],
): Draft<Values> {
  const saved = (): Partial<Values> => drafts.get(name) ?? {};
  const [edits, setEdits] = useState(saved);
  const values = { ...defaults, ...edits };

  function set(changes: Partial<Values>) {
    const basis = Object.fromEntries(pinned.map((field) => [field, defaults[field]]));
    drafts.put(name, { ...basis, ...saved(), ...changes });
    setEdits(saved());
  }

  function reset() {
    drafts.delete(name);
    setEdits({});
  }

  function bind<Field extends keyof Values>(field: Field): Binding<Values[Field]> {
    return { value: values[field], onChange: (value) => set({ [field]: value } as unknown as Partial<Values>) };
  }

  return { name, values, edits, set, bind, reset };
}
