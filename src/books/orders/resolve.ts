import Big from "big.js";
import { type Caller, COMMAND_LINE } from "../../access/caller.ts";
import type { Decimal } from "../../platform/decimal.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { sql } from "../../platform/postgres/sql.ts";
import { NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { found, invalid, Refusal } from "../../platform/refusal.ts";
import type { Instant } from "../../platform/time.ts";
import { appendEvents, eventOf } from "../events/append.ts";
import { findBounds, refuseOutOfBounds } from "../limits/bounds.ts";
import { refuseIfBlocked } from "../limits/check.ts";
import { footprintOf, Ledger } from "../limits/ledger.ts";
import { createInstrument } from "../limits/symbols.ts";
import { PASS_GATE } from "../quotes/gate.ts";
import { findHalted } from "../quotes/halts.ts";
import { Booking } from "../trades/book.ts";
import type { Order } from "./order.ts";
import { endOrders, lockOrder, lockPendingOrders } from "./store.ts";

// The ways in which a pending order ends. Each holds the order's lock, so the first commit wins.

/** Orders are ended this many to a statement. */
const CHUNK = 1000;

/** Books the order's trade, at its own price or at one that is better for the counterparty. */
export async function matchOrder(tx: Transaction, id: string, offered: Decimal | null, actor: string) {
  const locked = found(await lockOrder(tx, id), "order");
  let { ledger, now } = await Ledger.lockFor(tx, locked);
  const [, isHalted, bounds] = await tx.pipeline(PASS_GATE, findHalted([locked]), findBounds([locked.instrument]));
  const order = asOf(tx, locked, now);
  if (order.status !== "pending") return hasEnded(order);
  const price = offered ?? order.price;
  if (order.side === "buy" ? Big(price).gt(order.price) : Big(price).lt(order.price)) {
    const bound = order.side === "buy" ? "at most" : "at least";
    throw invalid({ path: "price", message: `must be ${bound} ${order.price} for this order to ${order.side}` });
  }
  refuseOutOfBounds(bounds, { ...order, price });
  if (!ledger.holds(order.instrument)) {
    await createInstrument(tx, order.instrument);
    // Another transaction may have created it first, and traded in it.
    ({ ledger, now } = await Ledger.lockFor(tx, order));
  }

  await ledger.sumIfTight(tx, [footprintOf({ ...order, price })]);
  const booking = new Booking(ledger, now, 1);
  const { reference: counterpartyReference, metadata } = order;
  const proposal = booking.propose(
    { ...order, price },
    { quoteId: null, orderId: id, via: "order", deskReference: null, counterpartyReference, metadata },
  );
  const { trade, delta } = proposal;
  refuseIfBlocked({ halted: isHalted(order), ...ledger.checksFor(delta) }, order, { order });

  const matched: Order = { ...order, status: "matched", trade };
  const events = [booking.book(proposal, actor), eventOf("order.matched", matched, actor)];
  tx.write(...booking.writes(), endOrders([id], "matched", trade.id), ...appendEvents(now, events));
  return matched;
}

/** Declines or cancels. Doing so again changes nothing, and is no error. */
export async function refuseOrder(tx: Transaction, id: string, status: "declined" | "cancelled", caller: Caller) {
  const locked = found(await lockOrder(tx, id, caller.counterpartyId), "order");
  const now = await tx.run(NOW);
  const order = asOf(tx, locked, now);
  if (order.status === status) return order;
  if (order.status !== "pending") return hasEnded(order);
  end(tx, [order], status, now, caller.credentialId);
  return { ...order, status };
}

/** Expires some of the orders whose time is up, and says whether there may be more. */
export function expireLapsedOrders(postgres: Postgres): Promise<boolean> {
  return postgres.transaction(async (tx) => {
    const [orders, now] = await tx.pipeline(lockPendingOrders(sql`now()`, CHUNK), NOW);
    end(tx, orders, "expired", now, null);
    return orders.length === CHUNK;
  }, "prepared");
}

/** For a database that no process is serving. Gives the number cancelled. */
export async function cancelPendingOrders(tx: Transaction): Promise<number> {
  for (let cancelled = 0; ; ) {
    const [orders, now] = await tx.pipeline(lockPendingOrders(sql`'infinity'`, CHUNK), NOW);
    end(tx, orders, "cancelled", now, COMMAND_LINE);
    cancelled += orders.length;
    if (orders.length < CHUNK) return cancelled;
  }
}

/** If a locked order has lapsed and the expiry loop has not come by yet, it expires here. */
function asOf(tx: Transaction, order: Order, now: Instant): Order {
  if (order.status !== "pending" || now < order.expiresAt) return order;
  end(tx, [order], "expired", now, null);
  return { ...order, status: "expired" };
}

const hasEnded = (order: Order) => new Refusal("wrong_state", `The order is ${order.status}.`, { order });

function end(
  tx: Transaction,
  orders: Order[],
  status: "declined" | "cancelled" | "expired",
  now: Instant,
  actor: string | null,
): void {
  if (orders.length === 0) return;
  const ended = orders.map((order) => ({ ...order, status }));
  const events = ended.map((order) => eventOf(`order.${status}`, order, actor));
  tx.write(
    endOrders(
      orders.map(({ id }) => id),
      status,
    ),
    ...appendEvents(now, events),
  );
}
