import { useState } from "preact/hooks";
import type { Binding } from "../state/draft.ts";
import { MAX_ROWS } from "../state/list.ts";

export function Finder({ label, value, onChange }: Binding<string> & { label: string }) {
  return (
    <input
      type="search"
      class="finder"
      aria-label={label}
      placeholder={label}
      value={value}
      onInput={({ currentTarget }) => onChange(currentTarget.value)}
    />
  );
}

/** The first of the items that hold the sought text, and the way to show more of them. */
export function useMatching<Item>(items: Item[] | undefined, sought: string, textOf: (item: Item) => string) {
  const [count, setCount] = useState(MAX_ROWS);
  const found = items?.filter((item) => folded(textOf(item)).includes(folded(sought)));
  return { rows: found?.slice(0, count), more: found && found.length > count ? () => setCount(4 * count) : undefined };
}

const folded = (text: string) => text.normalize("NFKC").trim().toLowerCase();
