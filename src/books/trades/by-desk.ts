import type { Transaction } from "../../platform/postgres/transaction.ts";
import { invalid } from "../../platform/refusal.ts";
import type { Terms } from "../../platform/schema/shapes.ts";
import { appendEvents, eventOf } from "../events/append.ts";
import { findBounds, refuseOutOfBounds } from "../limits/bounds.ts";
import { refuseUnlessOverridden } from "../limits/check.ts";
import { findCounterparties } from "../limits/counterparties.ts";
import { footprintOf, Ledger } from "../limits/ledger.ts";
import { createInstrument } from "../limits/symbols.ts";
import { PASS_GATE } from "../quotes/gate.ts";
import { findHalted } from "../quotes/halts.ts";
import { Booking } from "./book.ts";
import { findTrades, insertDeskTrades } from "./store.ts";
import type { Trade } from "./trade.ts";

export interface DeskTrade
  extends Terms,
    Pick<Trade, "deskReference" | "corrects" | "override">,
    Partial<Pick<Trade, "counterpartyReference" | "metadata">> {
  reason: string;
}

/** Books a trade on the desk's word alone. It is checked as a match is. */
export async function bookByDesk(tx: Transaction, wanted: DeskTrade, actor: string): Promise<Trade> {
  const { counterpartyId, instrument, corrects, deskReference, counterpartyReference = null, metadata = null } = wanted;
  const [counterparty] = await tx.run(findCounterparties([counterpartyId]));
  if (!counterparty) throw invalid({ path: "counterpartyId", message: "names no counterparty" });
  if (corrects && (await findTrades(tx, [corrects]))[0]?.counterpartyId !== counterpartyId) {
    throw invalid({ path: "corrects", message: `names no trade of ${counterpartyId}` });
  }

  let { ledger, now } = await Ledger.lockFor(tx, wanted);
  const [, isHalted, bounds] = await tx.pipeline(PASS_GATE, findHalted([wanted]), findBounds([instrument]));
  refuseOutOfBounds(bounds, wanted);
  if (!ledger.holds(instrument)) {
    await createInstrument(tx, instrument);
    ({ ledger, now } = await Ledger.lockFor(tx, wanted));
  }
  await ledger.sumIfTight(tx, [footprintOf(wanted)]);
  const origin = { quoteId: null, orderId: null, via: "desk", deskReference, counterpartyReference, metadata } as const;
  const { trade: proposed, delta } = new Booking(ledger, now, 1).propose(wanted, origin);
  const override = refuseUnlessOverridden({ halted: isHalted(wanted), ...ledger.checksFor(delta) }, wanted, {});

  const trade: Trade = { ...proposed, changeReason: wanted.reason, agreement: "unconfirmed", corrects, override };
  ledger.post(delta);
  const events = appendEvents(now, [eventOf("trade.booked", trade, actor)]);
  tx.write(insertDeskTrades([trade], now), ...ledger.writes(), ...events);
  return trade;
}
