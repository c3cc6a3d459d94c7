import type Big from "big.js";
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

/** Turns an obstacle into a refusal, which shows the caller `state`. */
export function refuseIf(obstacle: Obstacle | null, { counterpartyId }: Pick<Terms, "counterpartyId">, state: object) {
  switch (obstacle) {
    case null:
      return;
    case "halted":
      throw new Refusal("halted", "Trading is halted for this counterparty or instrument. See GET /v1/halts.", state);
    case "counterparty_suspended":
      throw new Refusal("wrong_state", `The counterparty ${counterpartyId} is suspended.`, state);
    case "credit_limit":
    case "position_limit":
      throw new Refusal(obstacle, `This would exceed the ${obstacle.replace("_", " ")}.`, state);
    default:
      obstacle satisfies never;
  }
}
