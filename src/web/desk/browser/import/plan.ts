import type { Counterparty, CounterpartyChanges, Link } from "../../../../client/index.ts";
import { type Change, type Description, differences } from "../text/changes.ts";
import { amount, isolated } from "../text/format.ts";
import type { Fault } from "./grid.ts";
import type { Entry, Sheet } from "./sheet.ts";

/** What tells an import's links from those that were made one at a time. */
export const IMPORTED = "From a spreadsheet";

/** The books as the preview saw them. */
export interface Seen {
  counterparties: Counterparty[];
  /** The standing links that work. */
  links: Link[];
}

/**
 * - `none`: it has no standing link.
 * - `unopened`: an import under this key made it one, which nobody has opened. It may never have been sent.
 * - `held`: it has another.
 */
export type LinkState = "none" | "unopened" | "held";

export function linkStateOf(live: Link[], keyId: string): LinkState {
  if (live.length === 0) return "none";
  const isUnopened = ({ label, createdBy, lastUsedAt }: Link) =>
    label === IMPORTED && createdBy === keyId && !lastUsedAt;
  return live.every(isUnopened) ? "unopened" : "held";
}

type Terms = Pick<Counterparty, "name" | "creditLimits"> & { contact: string };

/** What an import does for one row. */
export interface Step extends Terms {
  row: number;
  id: string;
  isNew: boolean;
  changes: Change[];
  /** With the version that was seen. Absent if nothing changes. */
  put?: CounterpartyChanges;
  /** Whether it takes away every credit limit, or creates a counterparty with none. */
  freesCredit: boolean;
  link: LinkState;
}

export function planOf(sheet: Sheet, seen: Seen, keyId: string): { steps: Step[]; faults: Fault[] } {
  const stored = new Map(seen.counterparties.map((counterparty) => [counterparty.id, counterparty]));
  const links = new Map<string, Link[]>();
  for (const link of seen.links) links.set(link.counterpartyId, [...(links.get(link.counterpartyId) ?? []), link]);

  const steps = sheet.entries.map((entry) => ({
    ...stepOf(entry, stored.get(entry.id)),
    link: linkStateOf(links.get(entry.id) ?? [], keyId),
  }));
  const column = sheet.headings?.name ?? sheet.headings?.id ?? 0;
  const nameless = steps
    .filter(({ id, name }) => id && !name)
    .map(({ id, row }) => ({ row, column, message: `“${id}” is new, so it needs a name.` }));
  return { steps, faults: [...sheet.faults, ...nameless].sort((a, b) => (a.row ?? 0) - (b.row ?? 0)) };
}

/** An empty cell keeps what is stored. So a new counterparty has no credit in a currency whose cell is empty. */
function stepOf({ row, id, name, contact, limits }: Entry, stored: Counterparty | undefined): Omit<Step, "link"> {
  const before: Terms = {
    name: stored?.name ?? "",
    contact: stored?.contact ?? "",
    creditLimits: stored ? stored.creditLimits : {},
  };
  const after: Terms = {
    name: name || before.name,
    contact: contact || before.contact,
    creditLimits: limitsAfter(before.creditLimits, limits),
  };
  const changes = differences(describe(before), describe(after));
  const put: CounterpartyChanges = {
    version: stored?.version ?? 0,
    name: after.name,
    contact: after.contact || null,
    creditLimits: after.creditLimits ?? "unlimited",
  };
  const freesCredit = after.creditLimits === null && before.creditLimits !== null;
  return { row, id, ...after, isNew: !stored, changes, freesCredit, ...(changes.length > 0 && { put }) };
}

function limitsAfter(stored: Terms["creditLimits"], given: Entry["limits"]): Terms["creditLimits"] {
  if (given === "unlimited") return null;
  return Object.keys(given).length === 0 ? stored : { ...stored, ...given };
}

function describe({ name, contact, creditLimits }: Terms): Description {
  const limits = Object.entries(creditLimits ?? {}).map(([currency, limit]) => [`${currency} limit`, amount(limit)]);
  return {
    Name: isolated(name) || undefined,
    Contact: isolated(contact) || undefined,
    Credit: creditLimits ? "limited" : "unlimited",
    ...Object.fromEntries(limits),
  };
}
