/** Each term in the screen's words, under its label. A term that is not set is left out. */
export type Description = Record<string, string | undefined>;

export interface Change {
  label: string;
  from: string;
  to: string;
}

export function differences(before: Description, after: Description): Change[] {
  return Object.keys({ ...before, ...after })
    .filter((label) => before[label] !== after[label])
    .map((label) => ({ label, from: before[label] ?? "none", to: after[label] ?? "none" }));
}

export const changeWords = ({ label, from, to }: Change) => `${label}: from ${from} to ${to}`;
