import type { Decimal, Side, Terms } from "../../../../client/index.ts";
import { roundToMinorUnit } from "../../../../platform/currency.ts";
import { amount, isolated, money } from "./format.ts";
import { size } from "./numbers.ts";

/** The API names the counterparty's side. The console speaks from the desk's, and always says so. */
export const DESK_SIDE: Record<Side, string> = { buy: "Desk sells", sell: "Desk buys" };

/** As in "Desk sells 100 XAU/USD to Acme at 2,410.5 USD". */
export function dealWords({ side, quantity, instrument, price, currency }: Terms, name: string): string {
  const party = `${side === "buy" ? "to" : "from"} ${isolated(name)}`;
  return `${DESK_SIDE[side]} ${amount(quantity)} ${isolated(instrument)} ${party} at ${amount(price)} ${currency}`;
}

/** `payment` is what the counterparty pays the desk. */
export function paymentWords(payment: Decimal, currency: string, name: string): string {
  if (payment === "0") return "Nothing is paid";
  const who = payment.startsWith("-") ? `Desk pays ${isolated(name)}` : `${isolated(name)} pays the desk`;
  return `${who} ${money(size(payment), currency)}`;
}

/** What changes hands for a sum, which is rounded as a settlement's `amount` is. */
export function settlementWords(net: Decimal, currency: string, name: string): string {
  const paid = roundToMinorUnit(net, currency);
  return paymentWords(paid, currency, name) + (paid === net ? "" : ` (exactly ${amount(size(net))})`);
}

export const positionWords = (position: Decimal) =>
  position === "0" ? "Flat" : `${amount(size(position))} ${position.startsWith("-") ? "short" : "long"}`;
