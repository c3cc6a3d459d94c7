import { type Change, type Description, differences } from "../text/changes.ts";
import { type Draft, useDraft } from "./draft.ts";

export interface Edit<Values> extends Draft<Values> {
  /** What saving would do to what is stored now. */
  changes: Change[];
  /** What others have changed since the first edit, and saving would change again. */
  overwritten: Change[];
}

/**
 * A draft of something that is stored, and that a colleague may change meanwhile. Give it the stored values as they are
 * now, one to a field, and send the version that came with them: what was not edited then stays as the colleague left it.
 */
export function useEdit<Values extends object>(
  name: string,
  stored: Values,
  describe: (values: Values) => Description,
): Edit<Values> {
  const draft = useDraft(name, stored);
  const changes = differences(describe(stored), describe(draft.values));
  const theirs = differences(describe(draft.basis), describe(stored));
  return { ...draft, changes, overwritten: theirs.filter(({ label }) => changes.some((ours) => ours.label === label)) };
}
