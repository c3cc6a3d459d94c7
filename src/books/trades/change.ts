import Big from "big.js";
import { type Decimal, format, notionalOf } from "../../platform/decimal.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { found, invalid, Refusal } from "../../platform/refusal.ts";
import { appendEvents, eventOf } from "../events/append.ts";
import type { EventType } from "../events/event.ts";
import { findBounds, refuseOutOfBounds } from "../limits/bounds.ts";
import { refuseUnlessOverridden } from "../limits/check.ts";
import { Ledger } from "../limits/ledger.ts";
import { agreementAfter } from "./agreement.ts";
import { lockTrade, supersede } from "./store.ts";
import { footprint, requireVersion, type Trade } from "./trade.ts";

export interface Amendment {
  version: number;
  quantity?: Decimal | null;
  price?: Decimal | null;
  allocations?: Trade["allocations"] | null;
  reason?: string;
  override?: boolean;
}

export const amendTrade = (tx: Transaction, id: string, amendment: Amendment, actor: string) =>
  revise(tx, id, amendment, "trade.amended", actor);

export const allocateTrade = (tx: Transaction, id: string, split: Amendment, actor: string) =>
  revise(tx, id, split, "trade.allocated", actor);

/** Cancels or settles. Doing so again changes nothing, and is no error. */
export async function closeTrade(
  tx: Transaction,
  id: string,
  status: "cancelled" | "settled",
  { version, reason = null }: { version?: number | undefined; reason?: string | null },
  actor: string,
): Promise<Trade> {
  const trade = found(await lockTrade(tx, id), "trade");
  if (trade.status === status) {
    // A repeat names the version that was closed.
    if (version !== trade.version - 1) requireVersion(trade, version);
    return trade;
  }
  requireBooked(trade);
  requireVersion(trade, version);
  if (status === "settled" && trade.agreement === "disputed") {
    throw new Refusal("wrong_state", "The trade is disputed, so it cannot be settled.", { trade });
  }
  return store(tx, trade, { ...trade, status, changeReason: reason, override: false }, `trade.${status}`, actor);
}

async function revise(tx: Transaction, id: string, amendment: Amendment, type: EventType, actor: string) {
  const trade = found(await lockTrade(tx, id), "trade");
  requireBooked(trade);
  requireVersion(trade, amendment.version);
  const quantity = amendment.quantity ?? trade.quantity;
  const price = amendment.price ?? trade.price;
  const allocations = amendment.allocations ?? trade.allocations;
  const allocated = allocations.reduce((sum, allocation) => sum.plus(allocation.quantity), Big(0));
  if (allocations.length > 0 && !allocated.eq(quantity)) {
    throw invalid({
      path: "allocations",
      message: `must sum to the quantity, ${quantity}, and sum to ${format(allocated)}`,
    });
  }
  // Only what changes is checked: the bounds may have moved since the trade was booked.
  refuseOutOfBounds(await tx.run(findBounds([trade.instrument])), {
    instrument: trade.instrument,
    price: price === trade.price ? undefined : price,
    quantity: quantity === trade.quantity ? undefined : quantity,
  });
  const notional = notionalOf({ price, quantity });
  const { reason: changeReason = null, override = false } = amendment;
  const revised = { ...trade, quantity, price, notional, allocations, changeReason, override };
  return store(tx, trade, revised, type, actor);
}

function requireBooked(trade: Trade): void {
  if (trade.status !== "booked") throw new Refusal("wrong_state", `The trade is ${trade.status}.`, { trade });
}

/**
 * Stores the next version of a locked trade, and moves credit and position by the difference. `changed.override` asks to
 * pass a limit, and stays set only if one was passed.
 */
async function store(tx: Transaction, before: Trade, changed: Trade, type: EventType, actor: string): Promise<Trade> {
  const { ledger, now } = await Ledger.lockFor(tx, before);
  const [was, is] = [footprint(before), footprint(changed)];
  const delta = { ...is, exposure: is.exposure.minus(was.exposure), position: is.position.minus(was.position) };
  let override = false;
  if (changed.status === "booked") {
    await ledger.sumIfTight(tx, [delta]);
    override = refuseUnlessOverridden({ ...ledger.checksFor(delta), suspended: false }, changed, { trade: before });
  }
  ledger.post(delta);

  const after = {
    ...changed,
    ...agreementAfter(before, changed),
    override,
    version: before.version + 1,
    updatedAt: now,
  };
  tx.write(...supersede([{ before, after }]), ...ledger.writes(), ...appendEvents(now, [eventOf(type, after, actor)]));
  return after;
}
