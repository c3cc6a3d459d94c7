import { useState } from "preact/hooks";
import { type Directory, useDirectory } from "../state/directory.ts";
import type { Draft } from "../state/draft.ts";
import { amount, isolated } from "../text/format.ts";
import { Checkbox, Choice } from "../ui/fields.tsx";
import { Finder, useMatching } from "../ui/finder.tsx";

export interface Audience {
  whom: "all" | "some";
  ids: string[];
}

const WHOM = [
  ["all", "All counterparties"],
  ["some", "Some"],
] as const;

export function chosenOf({ whom, ids }: Audience, { counterparties }: Directory) {
  const some = new Set(ids);
  return whom === "all" ? counterparties : counterparties.filter(({ id }) => some.has(id));
}

export const MAX_NAMED = 3;

/** As in "Acme, Borealis, Cobalt and 297 more". */
export function namesWords(ids: string[], { nameOf }: Directory): string {
  const names = ids.slice(0, MAX_NAMED).map((id) => isolated(nameOf(id)));
  return names.join(", ") + (ids.length > MAX_NAMED ? ` and ${amount(String(ids.length - MAX_NAMED))} more` : "");
}

export function audienceWords(audience: Audience, directory: Directory): string {
  const ids = chosenOf(audience, directory).map(({ id }) => id);
  return audience.whom === "all" && ids.length > MAX_NAMED
    ? `all ${amount(String(ids.length))} counterparties`
    : namesWords(ids, directory);
}

export const WhomField = ({ bind }: Pick<Draft<Audience>, "bind">) => (
  <Choice label="Prices for" options={WHOM} {...bind("whom")} />
);

export function CounterpartyChecklist({ ids, onChange }: { ids: string[]; onChange(ids: string[]): void }) {
  const { counterparties } = useDirectory();
  const [sought, setSought] = useState("");
  const { rows = [], more } = useMatching(counterparties, sought, ({ id, name }) => `${name} ${id}`);
  return (
    <>
      <div class="buttons">
        <Finder label="Find a counterparty" value={sought} onChange={setSought} />
        <button
          type="button"
          class="small"
          onClick={() => onChange([...new Set([...ids, ...rows.map(({ id }) => id)])])}
        >
          Choose those shown
        </button>
        <button type="button" class="small" onClick={() => onChange([])}>
          Choose none
        </button>
        <span class="faint">{amount(String(ids.length))} chosen</span>
      </div>
      <div class="checklist">
        {rows.map(({ id, name }) => (
          <Checkbox
            key={id}
            label={name === id ? name : `${isolated(name)} (${id})`}
            value={ids.includes(id)}
            onChange={(isChosen) => onChange(isChosen ? [...ids, id] : ids.filter((other) => other !== id))}
          />
        ))}
        {more && (
          <button type="button" class="small" onClick={more}>
            Show more
          </button>
        )}
      </div>
    </>
  );
}
