import { idAt } from "../../platform/ids.ts";
import { NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { expiryOf, type Lifetime } from "../../platform/schema/lifetime.ts";
import type { Terms } from "../../platform/schema/shapes.ts";
import { addSeconds } from "../../platform/time.ts";
import { appendEvents, eventOf } from "../events/append.ts";
import { findBounds, refuseOutOfBounds } from "../limits/bounds.ts";
import { refuseIfBlocked } from "../limits/check.ts";
import { findCounterparties } from "../limits/counterparties.ts";
import { refuseTooMuchInterest } from "../limits/interest.ts";
import { findLookalikes, refuseLookalike } from "../limits/symbols.ts";
import { PASS_GATE } from "../quotes/gate.ts";
import { findHalted } from "../quotes/halts.ts";
import type { Order } from "./order.ts";
import { insertOrder } from "./store.ts";

const DEFAULT_TTL_SECONDS = 86_400;

export type NewOrder = Terms & Lifetime & Pick<Order, "reference" | "metadata">;

export async function placeOrder(tx: Transaction, request: NewOrder, actor: string): Promise<Order> {
  const { counterpartyId, instrument, side, quantity, price, currency, reference, metadata } = request;
  await refuseTooMuchInterest(tx, counterpartyId);
  const [lookalikes, , isHalted, [counterparty], bounds, now] = await tx.pipeline(
    findLookalikes([instrument], counterpartyId),
    PASS_GATE,
    findHalted([request]),
    findCounterparties([counterpartyId]),
    findBounds([instrument]),
    NOW,
  );
  refuseLookalike(lookalikes, instrument);
  const expiresAt =
    (request.ttlSeconds ?? request.expiresAt) ? expiryOf(request, now) : addSeconds(now, DEFAULT_TTL_SECONDS);
  refuseIfBlocked({ halted: isHalted(request), suspended: counterparty?.suspended }, request, { counterparty });
  refuseOutOfBounds(bounds, request);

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
  tx.write(insertOrder(order), ...appendEvents(now, events));
  return order;
}
