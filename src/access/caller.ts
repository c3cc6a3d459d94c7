import { Refusal } from "../platform/refusal.ts";
import { instant } from "../platform/time.ts";

/** What a key may change beyond what its role always may. A route names the scope that it needs. */
export const SCOPES = {
  desk: ["quote", "links", "trades", "admin"],
  counterparty: ["manage"],
  ops: [],
} as const;

export type KeyScope = (typeof SCOPES)[keyof typeof SCOPES][number];

interface Holder {
  credentialId: string;
  scopes: readonly KeyScope[];
}

/** Who sent a request. A link stands for a counterparty, within its reach: see reach.ts. */
export type Caller = Holder &
  (
    | { role: "desk"; counterpartyId: null }
    | { role: "ops"; counterpartyId: null }
    | { role: "counterparty"; counterpartyId: string }
    | { role: "link"; counterpartyId: string; quoteId: string }
    | { role: "standing_link"; counterpartyId: string }
  );

/** A key or a link as an edge keeps it. One that has ended is kept too, so that its calls are known to be its owner's. */
export interface Credential {
  holder: Caller;
  /** In ms since the epoch. */
  expiresAt: number | null;
  isRevoked: boolean;
}

export const hasEnded = ({ isRevoked, expiresAt }: Credential) =>
  isRevoked || (expiresAt !== null && expiresAt <= Date.now());

/** Gives the holder of a credential that works, or throws a 401 that says why not. */
export function holderOf(credential: Credential | undefined): Caller {
  if (!credential) throw new Refusal("unauthorized", "This key or link is not known, was revoked or has expired.");
  const { holder, isRevoked, expiresAt } = credential;
  if (!hasEnded(credential)) return holder;
  const end = isRevoked ? "was revoked" : `expired at ${instant(expiresAt ?? 0)}`;
  throw new Refusal("unauthorized", `This ${isLink(holder) ? "link" : "key"} ${end}.`);
}

export type Role = Caller["role"];

export const LINK_ROLES = ["link", "standing_link"] as const;

export type LinkHolder = Extract<Caller, { role: (typeof LINK_ROLES)[number] }>;
export type QuoteLinkHolder = Extract<Caller, { role: "link" }>;

export const isLink = (caller: Caller): caller is LinkHolder =>
  caller.role === "link" || caller.role === "standing_link";

/** The actor of a change that was made with the `firmquote` command. */
export const COMMAND_LINE = "cli";

/** Who may do something. */
export interface Access {
  /** With none, it asks for no credential. */
  roles: readonly Role[];
  /** The scope that a key of each role needs, or several of which any will do. Whatever lets the desk change something must name one. */
  scopes?: { [R in keyof typeof SCOPES]?: (typeof SCOPES)[R][number] | readonly (typeof SCOPES)[R][number][] };
}

export type CallerOf<A extends Access> = Extract<Caller, { role: A["roles"][number] }>;

export function authorize(caller: Caller, { roles, scopes = {} }: Access): void {
  if (!roles.includes(caller.role)) {
    throw new Refusal("forbidden", `This route is for ${roles.join(" or ")}, and your role is ${caller.role}.`);
  }
  const needed = isLink(caller) ? [] : [scopes[caller.role] ?? []].flat();
  if (needed.length === 0 || needed.some((scope) => caller.scopes.includes(scope))) return;
  throw new Refusal("forbidden", `This route needs the scope ${needed.join(" or ")}, which your key does not have.`);
}

const deskWith = <const S extends (typeof SCOPES.desk)[number]>(scope: S) =>
  ({ roles: ["desk"], scopes: { desk: scope } }) as const;

export const QUOTING = deskWith("quote");
export const LINKING = deskWith("links");
export const CHANGING_TRADES = deskWith("trades");
export const ADMINISTERING = deskWith("admin");
