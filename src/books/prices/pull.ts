import { NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { Refusal } from "../../platform/refusal.ts";
import type { Instant } from "../../platform/time.ts";
import type { Deal } from "../quotes/scope.ts";
import { CANCELLED, type FirstAccepts, Withdrawing } from "../quotes/withdraw.ts";
import { type Closure, MASS_CANCELS } from "../quotes/withdrawn.ts";
import { LockedPrices } from "./locked.ts";

/** The ticks of one price that their edges could not finish: the earliest arrival, and the highest `asOf`. */
export interface LateTicks extends Deal, Closure {
  asOf: Instant;
}

const ONLY_PULLED = new Refusal("wrong_state", "It was carried out late, so it only pulled the price.").toJSON();

/** Withdraws what each price had from earlier ticks, as of that arrival, and raises its `asOf`. */
export async function pullPrices(tx: Transaction, late: LateTicks[], firstAccepts: FirstAccepts): Promise<void> {
  const prices = await LockedPrices.lock(tx, late, firstAccepts);
  const [massCancels, now] = await tx.pipeline(MASS_CANCELS, NOW);
  const withdrawing = new Withdrawing(massCancels, prices.firstAccepts, now);
  for (const ticks of late) {
    const [price, { asOf }] = [prices.of(ticks), ticks];
    if (!price) continue;
    for (const quote of prices.liveQuotesOf(price, asOf)) withdrawing.withdraw(quote, ticks, CANCELLED);
    if ((price.asOf ?? "") >= asOf) continue;
    const acceptedFirst = prices.liveQuotesOf(price).length > 0;
    prices.record(price, { asOf, fingerprint: null, bidId: null, offerId: null, acceptedFirst, error: ONLY_PULLED });
  }
  tx.write(...prices.writes(), ...withdrawing.writes());
}
