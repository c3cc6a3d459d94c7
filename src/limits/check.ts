import type Big from "big.js";

export type Breach = "credit_limit" | "position_limit";

/** An amount, what a deal would add to it, and the bound on its size. */
export interface Line {
  used: Big;
  change: Big;
  limit: Big | null;
}

/** The limit that a deal would pass, if any. */
export function breachOf({ credit, position }: { credit: Line; position: Line }): Breach | null {
  if (passes(credit)) return "credit_limit";
  if (passes(position)) return "position_limit";
  return null;
}

/** Reaching a limit is allowed. So is lowering a size that is already past it, or leaving that alone. */
function passes({ used, change, limit }: Line): boolean {
  if (limit === null) return false;
  const size = used.plus(change).abs();
  return size.gt(limit) && size.gte(used.abs()) && !change.eq(0);
}
