import type { Binding } from "../state/draft.ts";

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

export function matching<Item>(items: Item[], sought: string, textOf: (item: Item) => string): Item[] {
  return items.filter((item) => textOf(item).toLowerCase().includes(sought.trim().toLowerCase()));
}
