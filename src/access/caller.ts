/** What a key may change beyond what its role always may. A route names the scope that it needs. */
export const SCOPES = {
  desk: ["quote", "links", "trades", "admin"],
  counterparty: ["manage"],
  ops: [],
} as const;

export type Scope = (typeof SCOPES)[keyof typeof SCOPES][number];

interface Credential {
  credentialId: string;
  scopes: readonly Scope[];
}

/** Who sent a request. A link stands for a counterparty, for one quote. */
export type Caller = Credential &
  (
    | { role: "desk"; counterpartyId: null }
    | { role: "ops"; counterpartyId: null }
    | { role: "counterparty"; counterpartyId: string }
    | { role: "link"; counterpartyId: string; quoteId: string }
  );

export type Role = Caller["role"];

/** The actor of a change that was made with the `firmquote` command. */
export const COMMAND_LINE = "cli";
