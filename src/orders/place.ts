import { appendEvents, eventOf } from "../events/append.ts";
import { expiryOf, type Lifetime } from "../http/lifetime.ts";
import type { Terms } from "../http/shapes.ts";
import { idAt } from "../lib/ids.ts";
import type { Transaction } from "../lib/postgres.ts";
import { addSeconds } from "../lib/time.ts";
import { findCounterparties, suspension } from "../limits/counterparties.ts";
import { refuseLookalikes, registerInstruments } from "../limits/instruments.ts";
import type { Order } from "./order.ts";
import { insertOrder } from "./store.ts";

const DEFAULT_TTL_SECONDS = 86_400;

export type NewOrder = Terms & Lifetime & Pick<Order, "reference" | "metadata">;

export async function placeOrder(tx: Transaction, request: NewOrder, actor: string): Promise<Order> {
  const { counterpartyId, instrument, side, quantity, price, currency, reference, metadata } = request;
  const [[counterparty], now] = await Promise.all([
    findCounterparties(tx, [counterpartyId]),
    tx.now(),
    refuseLookalikes(tx, [instrument]),
  ]);
  const expiresAt =
    (request.ttlSeconds ?? request.expiresAt) ? expiryOf(request, now) : addSeconds(now, DEFAULT_TTL_SECONDS);
  if (counterparty?.suspended) throw suspension(counterpartyId, { counterparty });

  const order: Order = {
    id: idAt(now),
    status: "pending",
    counterpartyId,
    instrument,
    side,
    quantity,
    price,
    currency,
    reference,
    metadata,
    createdAt: now,
    expiresAt,
    trade: null,
  };
  const events = [eventOf("order.placed", order, actor)];
  await tx.write(registerInstruments([instrument]), insertOrder(order), ...appendEvents(now, events));
  return order;
}
