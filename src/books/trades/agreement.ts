import { NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { Refusal } from "../../platform/refusal.ts";
import { appendEvents, eventOf } from "../events/append.ts";
import { updateTrades } from "./store.ts";
import { AGREED, type Agreement, requireVersion, type Trade } from "./trade.ts";

// An accept or a match binds both sides. Any other terms are only the desk's word until the counterparty affirms them.

type Size = Pick<Trade, "quantity" | "price">;

const isSame = (a: Size, b: Size | null) => a.quantity === b?.quantity && a.price === b.price;

/** The agreement of a trade's next version. Settling or allocating it changes no term, and so leaves that as it is. */
export function agreementAfter(before: Trade, changed: Trade): Agreement {
  const { agreement, agreementReason, quantity, price } = before;
  const stands = changed.status !== "cancelled";
  if (stands && isSame(changed, before)) return { agreement, agreementReason, lastAgreed: before.lastAgreed };
  const lastAgreed = agreement === "agreed" ? { quantity, price } : before.lastAgreed;
  if (stands && isSame(changed, lastAgreed)) return AGREED;
  return { agreement: "unconfirmed", agreementReason: null, lastAgreed };
}

export interface Verdict {
  agreement: "agreed" | "disputed";
  version: number;
  reason: string | null;
}

/**
 * Affirms or disputes a locked trade. Within one version the agreement only moves towards `agreed`, so a repeat changes
 * nothing, and a late copy of a dispute cannot undo an affirm.
 */
export async function answerTrade(tx: Transaction, trade: Trade, verdict: Verdict, actor: string): Promise<Trade> {
  const { agreement, version, reason } = verdict;
  requireVersion(trade, version);
  if (trade.agreement === agreement) return trade;
  if (trade.agreement === "agreed")
    throw new Refusal("wrong_state", "The trade is agreed, so it cannot be disputed.", { trade });

  const now = await tx.run(NOW);
  const isAgreed = agreement === "agreed";
  const lastAgreed = isAgreed ? null : trade.lastAgreed;
  const answered = { ...trade, updatedAt: now, agreement, agreementReason: reason, lastAgreed };
  const event = eventOf(isAgreed ? "trade.affirmed" : "trade.disputed", answered, actor);
  tx.write(updateTrades([answered]), ...appendEvents(now, [event]));
  return answered;
}
