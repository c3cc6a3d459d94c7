import { useId, useState } from "preact/hooks";
import type { Binding } from "../state/draft.ts";
import { refusalWords } from "../text/refusals.ts";
import { Field } from "../ui/fields.tsx";
import { Notice } from "../ui/notice.tsx";
import { decode, MAX_SHEET_BYTES, TOO_LARGE } from "./grid.ts";

const EXAMPLE = "id, name, contact, USD limit\nacme, Acme Metals, +1 555 0100, 250000";

/** A file's text goes into the same box as pasted rows, where a cell can be mended. */
export function SheetField({ value, onChange }: Binding<string>) {
  const id = useId();
  const [problem, setProblem] = useState<string>();

  /** What cannot be read also clears the box, or the sheet before it could be imported in its place. */
  function refuse(why: string) {
    setProblem(why);
    onChange("");
  }

  function enter(text: string) {
    if (text.length > MAX_SHEET_BYTES) return refuse(TOO_LARGE);
    setProblem(undefined);
    onChange(text);
  }

  async function open(input: HTMLInputElement) {
    const file = input.files?.[0];
    if (!file) return;
    try {
      // UTF-16 takes two bytes to a character.
      if (file.size > 2 * MAX_SHEET_BYTES) throw new Error(TOO_LARGE);
      const text = decode(new Uint8Array(await file.arrayBuffer()));
      if (!text.trim()) throw new Error("The file is empty.");
      enter(text);
    } catch (error) {
      refuse(refusalWords(error));
    }
    // A browser reports no change when the same file is chosen again, as it is once it has been mended.
    input.value = "";
  }

  return (
    <>
      <p class="faint">
        The headings are id, name, contact, and a limit for each currency, such as “USD limit”. An empty cell changes
        nothing, so a new counterparty with an empty limit has no credit.
      </p>
      <Field id={id} label="Paste the rows, with their headings">
        <textarea
          id={id}
          rows={6}
          wrap="off"
          spellcheck={false}
          placeholder={EXAMPLE}
          value={value}
          onInput={({ currentTarget }) => enter(currentTarget.value)}
        />
      </Field>
      <Field id={`${id}-file`} label="Or choose a CSV file">
        <input id={`${id}-file`} type="file" onChange={({ currentTarget }) => open(currentTarget)} />
      </Field>
      {problem && (
        <Notice tone="bad" title="This could not be read.">
          {problem}
        </Notice>
      )}
    </>
  );
}
