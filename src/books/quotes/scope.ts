import { table } from "../../platform/postgres/sql.ts";
import type { Terms } from "../../platform/schema/shapes.ts";

/** Whose deals in what. Null means all. */
export interface Scope {
  counterpartyId: string | null;
  instrument: string | null;
}

export type Deal = Pick<Terms, "counterpartyId" | "instrument">;

export const inScope = ({ counterpartyId, instrument }: Scope, deal: Deal) =>
  (counterpartyId ?? deal.counterpartyId) === deal.counterpartyId &&
  (instrument ?? deal.instrument) === deal.instrument;

/** A scope as the tables that are searched by scope have it, with the empty text for all. */
export const scopeTable = table<Scope>("scope", {
  counterparty_id: ["text", (scope) => scope.counterpartyId ?? ""],
  instrument: ["text", (scope) => scope.instrument ?? ""],
});

const nameOfScope = ({ counterpartyId, instrument }: Scope) => `${counterpartyId ?? ""} ${instrument ?? ""}`;

/** Every scope that takes in one of these deals. */
export function scopesOver(...deals: Deal[]): Scope[] {
  const scopes = deals.flatMap((deal) =>
    [deal.counterpartyId, null].flatMap((counterpartyId) =>
      [deal.instrument, null].map((instrument) => ({ counterpartyId, instrument })),
    ),
  );
  return [...new Map(scopes.map((scope) => [nameOfScope(scope), scope])).values()];
}

/** Gives a test of whether one of these scopes takes in a deal. Its cost does not grow with their number. */
export function inAnyScope(scopes: Scope[]): (deal: Deal) => boolean {
  const names = new Set(scopes.map(nameOfScope));
  return (deal) => names.size > 0 && scopesOver(deal).some((scope) => names.has(nameOfScope(scope)));
}
