import { Refusal } from "../platform/refusal.ts";

/** What a key may change beyond what its role always may. A route names the scope that it needs. */
export const SCOPES = {
  desk: ["quote", "links", "trades", "admin"],
  counterparty: ["manage"],
  ops: [],
} as const;

export type KeyScope = (typeof SCOPES)[keyof typeof SCOPES][number];

interface Credential {
  credentialId: string;
  scopes: readonly KeyScope[];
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

/** Who may do something. */
export interface Access {
  /** With none, it asks for no credential. */
  roles: readonly Role[];
  /** The scope that a key of each role needs. Whatever lets the desk change something must name one. */
  scopes?: { [R in keyof typeof SCOPES]?: (typeof SCOPES)[R][number] };
}

export type CallerOf<A extends Access> = Extract<Caller, { role: A["roles"][number] }>;

export function authorize(caller: Caller, { roles, scopes = {} }: Access): void {
  if (!roles.includes(caller.role)) {
    throw new Refusal("forbidden", `This route is for ${roles.join(" or ")}, and your role is ${caller.role}.`);
  }
  const scope = caller.role !== "link" && scopes[caller.role];
  if (!scope || caller.scopes.includes(scope)) return;
  throw new Refusal("forbidden", `This route needs the scope ${scope}, which your key does not have.`);
}

const deskWith = <const S extends (typeof SCOPES.desk)[number]>(scope: S) =>
  ({ roles: ["desk"], scopes: { desk: scope } }) as const;

export const QUOTING = deskWith("quote");
export const LINKING = deskWith("links");
export const CHANGING_TRADES = deskWith("trades");
export const ADMINISTERING = deskWith("admin");
