import Big from "big.js";
import type { Quote } from "../../../client/types.ts";
import { notionalOf } from "../../../platform/decimal.ts";
import { type Facts, isOpen, type Offer, type Tap } from "./facts.ts";
import { amount, isolate, moment, money, roundedMoney, timeLeft, withUnit } from "./format.ts";
import { allowsPart, type QuantityField, quantityField } from "./quantity.ts";
import { type Status, situationOf } from "./status.ts";

export type Row = [label: string, value: string];

/** One of a set of radio buttons. */
export interface Option {
  value: string;
  lines: string[];
  checked: boolean;
}

/** A button, and exactly what a tap on it sends. With no tap it is disabled. */
export interface Button {
  label: string;
  tap: Tap | undefined;
}

export interface View extends Status {
  choices?: Option[];
  deal?: { action: string; goods: string; party: string; description: string; amounts: Row[] };
  field?: QuantityField;
  actions?: { heading: string; warning: string; accept?: Button; decline?: Button; toggle: string };
  details?: Row[];
}

/** All that the page says. `now` is by the server's clock. */
export function viewOf(facts: Facts, now: number): View {
  const { status, subject, canAct } = situationOf(facts, now);
  const open = canAct ? facts.offers.filter((offer) => isOpen(offer, now)).map(({ quote }) => quote) : [];
  const offered = open.find((quote) => quote === subject?.quote);
  const field = offered && allowsPart(offered) ? quantityField(offered, facts) : undefined;
  const { tap } = facts;

  let quantity: string | undefined;
  if (field) quantity = field.quantity;
  else if (subject?.trade) quantity = subject.trade.quantity;
  else if (tap?.kind === "accept") quantity = tap.quantity ?? subject?.quote.quantity;
  else if (subject && !allowsPart(subject.quote)) quantity = subject.quote.quantity;

  const off = subject?.trade ? subject.trade.status === "cancelled" : !offered && status.tone !== "wait";
  return {
    ...status,
    ...(open.some((quote) => quote !== offered) && { choices: choicesOf(open, offered) }),
    ...(subject && { deal: dealOf(facts.desk, subject, quantity, off), details: detailsOf(facts, subject, off) }),
    ...(field && { field }),
    ...(canAct && { actions: facts.confirming ? confirmationOf(open) : actionsOf(open, offered, quantity, now) }),
  };
}

const goodsOf = (quantity: string, { unit, instrument }: Quote) =>
  `${quantity} ${unit ? `${isolate(unit)} of` : "×"} ${isolate(instrument)}`;

/** In an order that a new price does not change. */
function choicesOf(open: Quote[], chosen: Quote | undefined): Option[] {
  const alike = open.every(({ instrument }) => instrument === open[0]?.instrument) && chosen;
  return [...open]
    .sort(
      (a, b) =>
        a.side.localeCompare(b.side) || a.instrument.localeCompare(b.instrument) || Big(a.quantity).cmp(b.quantity),
    )
    .map((quote) => ({
      value: quote.id,
      lines: [
        `${quote.side === "buy" ? "Buy" : "Sell"} at ${money(quote.price, quote.currency)}`,
        (allowsPart(quote) ? "up to " : "") +
          (alike ? withUnit(quote.quantity, quote) : goodsOf(amount(quote.quantity), quote)),
      ],
      checked: quote === chosen,
    }));
}

/** With no quantity, the quote allows a part and it is not known which. `off` is for what will not happen. */
function dealOf(desk: string, { quote, trade }: Offer, quantity: string | undefined, off: boolean) {
  const { side, price, currency } = trade ?? quote;
  // With a price below zero, it is the seller who pays.
  const pays = (side === "buy") !== price.startsWith("-");
  const total = quantity && notionalOf({ price, quantity });
  const rounded = total && roundedMoney(total, currency);
  const amounts: (Row | false)[] = [
    [`Price per ${quote.unit ? isolate(quote.unit) : "unit"}`, money(price, currency)],
    (!!total || !off) && [
      off ? "Total" : `Total you ${pays ? "pay" : "receive"}`,
      total ? money(total, currency) : "…",
    ],
    !!rounded && ["Rounded", rounded],
  ];
  return {
    action: off
      ? `The ${trade ? "cancelled trade" : "offer"} was for you to ${side}`
      : `You ${trade ? { buy: "bought", sell: "sold" }[side] : side}`,
    goods: goodsOf(quantity ? amount(quantity) : `up to ${amount(quote.quantity)}`, quote),
    party: `${side === "buy" ? "from" : "to"} ${isolate(desk)}`,
    description: quote.description ?? "",
    amounts: amounts.filter((row) => row !== false),
  };
}

function actionsOf(open: Quote[], quote: Quote | undefined, quantity: string | undefined, now: number) {
  const toggle = open.length > 1 ? "Decline all" : "Decline";
  if (!quote) return { heading: "", warning: "", toggle };
  const hasOptions = quote.groupId || allowsPart(quote);
  const terms = hasOptions && quantity ? ` ${withUnit(quantity, quote)} at ${money(quote.price, quote.currency)}` : "";
  const part = quantity === quote.quantity ? undefined : quantity;
  const tap: Tap | undefined = quantity ? { kind: "accept", quoteIds: [quote.id], quantity: part } : undefined;
  return {
    heading: `Expires in ${timeLeft(Date.parse(quote.expiresAt) - now)}`,
    warning: "Accepting is binding, and cannot be undone.",
    accept: { label: `Accept and ${quote.side}${terms}`, tap },
    toggle,
  };
}

function confirmationOf(open: Quote[]) {
  const tap: Tap = { kind: "decline", quoteIds: open.map(({ id }) => id) };
  return {
    heading: open.length > 1 ? `Decline all ${open.length} offers?` : "Decline this offer?",
    warning: "Declining cannot be undone.",
    decline: { label: "Yes, decline", tap },
    toggle: "Go back",
  };
}

function detailsOf({ account }: Facts, { quote, trade }: Offer, off: boolean): Row[] {
  const rows: (Row | false)[] = [
    !!account && ["Your account", account],
    !!quote.reference && ["Reference", quote.reference],
    trade ? ["Booked", moment(trade.bookedAt)] : !off && ["Valid until", moment(quote.expiresAt)],
    !!trade && trade.version > 1 && ["Last changed", moment(trade.updatedAt)],
    !!trade && ["Trade", trade.id],
  ];
  return rows.filter((row) => row !== false);
}
