import { useRef, useState } from "preact/hooks";
import { route } from "./route.ts";
import { drafts, type SavedDraft } from "./storage.ts";

export interface Binding<Value> {
  value: Value;
  onChange(value: Value): void;
}

export interface Draft<Values> {
  /** Also the name of the form's decision. */
  name: string;
  values: Values;
  /** The defaults as they were at the first edit, which is what the person had in mind. */
  basis: Values;
  set(changes: Partial<Values>): void;
  bind<Field extends keyof Values>(field: Field): Binding<Values[Field]>;
  /** Says that the person has been shown newer defaults. */
  rebase(seen: Partial<Values>): void;
  reset(): void;
}

/** However a form was left, it opens afresh. An edit that was abandoned must not go out with a later one. */
function dropAbandonedDrafts(): void {
  for (const [name, { hash }] of drafts.entries()) if (hash !== null && hash !== location.hash) drafts.delete(name);
}
dropAbandonedDrafts();
route.listen(dropAbandonedDrafts);

/**
 * A form's fields. A field that has not been edited follows `defaults`. What is typed outlives a reload, a refusal and
 * a change of key, and ends when the address changes, unless it is `kept`. Keep only what is in full view whenever its
 * screen is, such as a filter. The component needs a new `key` for a new name.
 */
export function useDraft<Values extends object>(name: string, defaults: Values, { kept = false } = {}): Draft<Values> {
  const [saved, setSaved] = useState(() => drafts.get(name) as SavedDraft<Values> | undefined);
  // Two changes may come before the next render.
  const latest = useRef(saved);
  const values = { ...defaults, ...saved?.edits };

  function save(draft: SavedDraft<Values> | undefined) {
    if (draft) drafts.put(name, draft);
    else drafts.delete(name);
    latest.current = draft;
    setSaved(draft);
  }

  function update(changes: Partial<Values>, seen: Partial<Values>) {
    const { edits, basis = defaults } = latest.current ?? {};
    const differing = Object.entries({ ...edits, ...changes }).filter(
      ([field, value]) => value !== defaults[field as keyof Values],
    );
    const hash = kept ? null : location.hash;
    save({ edits: Object.fromEntries(differing) as Partial<Values>, basis: { ...basis, ...seen }, hash });
  }

  const set = (changes: Partial<Values>) => update(changes, {});
  return {
    name,
    values,
    basis: saved?.basis ?? defaults,
    set,
    bind: (field) => ({
      value: values[field],
      onChange: (value) => set({ [field]: value } as unknown as Partial<Values>),
    }),
    rebase: (seen) => update({}, seen),
    reset: () => save(undefined),
  };
}
