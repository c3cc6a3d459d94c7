import type { Input, Reply, Tap } from "./facts.ts";

/** What a person can do: bind themselves, change what they have picked, or move on to another screen. */
export type Action = Tap | Reply | { kind: "input"; input: Input } | { kind: "open"; input: Input };

/** A button, and exactly what a tap on it does. With no action it is disabled. */
export interface Button {
  label: string;
  action: Action | undefined;
}

export interface Actions {
  heading: string;
  warning: string;
  /** Whether the warning is out of the ordinary. */
  alert?: boolean;
  /** What the field for a dispute's reason holds, while it is shown. */
  reason?: string;
  accept?: Button;
  decline?: Button;
  toggle?: Button | undefined;
}

export const change = (input: Input): Action => ({ kind: "input", input });

export const ask = (label: string, asking: string | undefined): Button => ({ label, action: change({ asking }) });
