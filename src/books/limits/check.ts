import type Big from "big.js";
import { format } from "../../platform/decimal.ts";
import { assertDefined } from "../../platform/errors.ts";
import { Refusal } from "../../platform/refusal.ts";
import type { Terms } from "../../platform/schema/shapes.ts";

/** What can stand in the way of a deal. */
export type Obstacle = "halted" | "counterparty_suspended" | "credit_limit" | "position_limit";

/** An amount, what a deal would add to it, and the bound on its size. */
export interface Usage {
  used: Big;
  change: Big;
  limit: Big | null;
}

/** What is left out does not apply: a quote that does not reserve uses no credit, and a suspension stops no amendment. */
export interface PreTradeFacts {
  halted?: boolean;
  suspended?: boolean;
  credit?: Usage;
  position?: Usage;
}

/** The one check before any quote, order, accept, match or amendment. It gives the first obstacle, if there is one. */
export function preTradeCheck(checks: PreTradeFacts & { halted?: never }): Exclude<Obstacle, "halted"> | null;
export function preTradeCheck(checks: PreTradeFacts): Obstacle | null;
export function preTradeCheck({ halted, suspended, credit, position }: PreTradeFacts): Obstacle | null {
  if (halted) return "halted";
  if (suspended) return "counterparty_suspended";
  if (credit && exceeds(credit)) return "credit_limit";
  if (position && exceeds(position)) return "position_limit";
  return null;
}

/** Reaching a limit is allowed. So is lowering a size that is already over it, or leaving that alone. */
function exceeds({ used, change, limit }: Usage): boolean {
  if (limit === null) return false;
  const size = used.plus(change).abs();
  return size.gt(limit) && size.gte(used.abs()) && !change.eq(0);
}

type Owned = Pick<Terms, "counterpartyId">;

/** Refuses a deal that meets an obstacle, and shows the caller `state`. Only the desk's calls may meet a limit here. */
export function refuseIfBlocked(facts: PreTradeFacts, { counterpartyId }: Owned, state: object): void {
  const obstacle = preTradeCheck(facts);
  switch (obstacle) {
    case null:
      return;
    case "halted":
      throw new Refusal("halted", "Trading is halted for this counterparty or instrument. See GET /v1/halts.", state);
    case "counterparty_suspended":
      throw new Refusal("wrong_state", `The counterparty ${counterpartyId} is suspended.`, state);
    case "credit_limit":
      throw overLimit(obstacle, assertDefined(facts.credit)).with(state);
    case "position_limit":
      throw overLimit(obstacle, assertDefined(facts.position)).with(state);
    default:
      obstacle satisfies never;
  }
}

/** The same for a deal that may ask to pass any obstacle. It tells whether the deal passed one. */
export function refuseUnlessOverridden(facts: PreTradeFacts, deal: Owned & { override: boolean }, state: object) {
  if (!deal.override) refuseIfBlocked(facts, deal, state);
  return preTradeCheck(facts) !== null;
}

function overLimit(code: "credit_limit" | "position_limit", { limit, used, change }: Usage): Refusal {
  const usage = { limit: format(assertDefined(limit)), used: format(used), change: format(change) };
  const figures = `with what is reserved, it would go from ${usage.used} to ${format(used.plus(change))}`;
  return new Refusal(code, `This would exceed the ${code.replace("_", " ")} of ${usage.limit}: ${figures}.`, { usage });
}
