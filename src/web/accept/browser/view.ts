import type { Offer, PageTrade } from "../../../client/types.ts";
import { notionalOf } from "../../../platform/decimal.ts";
import { type Actions, ask, type Button, change } from "./actions.ts";
import { changesOf, replyActions } from "./agreement.ts";
import { type Facts, offerIn, pageOf, recentTradeLike, type Tap } from "./facts.ts";
import {
  ago,
  amount,
  atPrice,
  capital,
  goodsOf,
  isolate,
  moment,
  money,
  PAST,
  type Row,
  roundedMoney,
  timeLeft,
  withUnit,
} from "./format.ts";
import { type Item, inOrder, type Lists, listsOf } from "./lists.ts";
import { allowsPart, type QuantityField, quantityField } from "./quantity.ts";
import { isOneSided, type Kept, keptOf, type Notice, noticeOf, receiptsList } from "./receipts.ts";
import { type Situation, situationOf } from "./situation.ts";
import { type Status, sentences } from "./words.ts";

/** One of a set of radio buttons. */
export interface Option {
  value: string;
  lines: string[];
  checked: boolean;
}

export interface View extends Status {
  back?: Button | undefined;
  notice?: Notice | undefined;
  lists?: Lists;
  receipts?: Item[];
  /** What the desk changed, and why. */
  changes?: Row[];
  choices?: (Option & { offer: Offer })[];
  /** What Accept is for. */
  offer?: Offer | undefined;
  deal?: { action: string; goods: string; party: string; description: string; amounts: Row[] };
  field?: QuantityField | undefined;
  actions?: Actions | undefined;
  details?: Row[];
  kept?: Kept;
}

/** All that the page says. `now` is by the server's clock. */
export function viewOf(facts: Facts, now: number): View {
  const page = pageOf(facts);
  const { status, trade, isKept, undecided, offered, ended, open, screen } = situationOf(facts, now);
  const back = backFrom(facts, screen);
  if (screen === "list") return { ...status, notice: noticeOf(facts), lists: listsOf(facts, now) };
  if (screen === "receipts") {
    const receipts = receiptsList(facts, facts.input.receipts ?? 0);
    return { ...status, message: "This phone keeps a signed receipt of each trade that it shows.", back, receipts };
  }
  const kept = trade && keptOf(facts, trade);
  const isCutOff = facts.refused || (!facts.page && facts.failing.read);

  const field = offered && allowsPart(offered) ? quantityField(offered, facts.input) : undefined;
  const subject = trade ?? undecided?.offer ?? offered ?? ended;
  let quantity = subject?.quantity;
  if (field) quantity = field.quantity;
  else if (undecided) quantity = undecided.quantity ?? undefined;
  else if (ended && allowsPart(ended)) quantity = undefined;

  const off = trade ? trade.status === "cancelled" : Boolean(ended);
  const description = (trade ? offerIn(page, trade.quoteId) : (subject as Offer | undefined))?.description ?? "";
  return {
    ...status,
    back,
    notice: isCutOff && !trade && Object.keys(facts.copies).length > 0 ? noticeOf(facts) : undefined,
    offer: offered,
    field,
    ...(open?.some((offer) => offer !== offered) && { choices: choicesOf(open, offered) }),
    ...(subject && {
      deal: {
        ...dealOf(facts.desk, subject, quantity, off),
        description,
        ...(trade && !off && isOneSided(facts, trade) && { action: `The books say you ${PAST[trade.side]}` }),
        // Or the heading would grow and shrink, and move the field, as a quantity is typed.
        ...(field && { goods: isolate(subject.instrument) }),
      },
      details: detailsOf(page.account || (facts.copies[subject.id]?.[0]?.account ?? ""), subject, off),
    }),
    ...((open ?? offered) && { actions: actionsOf(facts, open, offered, quantity, now) }),
    ...(kept && { kept, message: sentences(status.message, kept.alert && kept.note) }),
    ...(trade && !isKept && { changes: changesOf(trade), actions: replyActions(facts, trade) }),
  };
}

/** The receipts lie over the other screens, and closing them leaves a tap as it was. */
function backFrom({ input }: Facts, screen: Situation["screen"]): Button | undefined {
  const closed = { tradeId: undefined, asking: undefined, reason: undefined };
  if (screen === "receipts") return { label: "Back", action: change({ ...closed, receipts: undefined }) };
  if (input.receipts) return { label: "All receipts", action: change(closed) };
  return screen === "detail" ? { label: "All prices and trades", action: { kind: "open", input: {} } } : undefined;
}

const isTrade = (subject: Offer | PageTrade): subject is PageTrade => "bookedAt" in subject;

function choicesOf(open: Offer[], chosen: Offer | undefined) {
  const alike = open.every(({ instrument }) => instrument === open[0]?.instrument) && chosen;
  return [...open].sort(inOrder).map((offer) => ({
    offer,
    value: offer.id,
    lines: [
      `${capital(offer.side)} at ${money(offer.price, offer.currency)}`,
      (allowsPart(offer) ? "up to " : "") +
        (alike ? withUnit(offer.quantity, offer) : goodsOf(amount(offer.quantity), offer)),
    ],
    checked: offer === chosen,
  }));
}

/** With no quantity, the offer allows a part and it is not known which. `off` is for what will not happen. */
function dealOf(desk: string, subject: Offer | PageTrade, quantity: string | undefined, off: boolean) {
  const { side, price, currency, unit } = subject;
  // With a price below zero, it is the seller who pays.
  const pays = (side === "buy") !== price.startsWith("-");
  const total = quantity && notionalOf({ price, quantity });
  const rounded = total && roundedMoney(total, currency);
  const amounts: (Row | false)[] = [
    [`Price per ${unit ? isolate(unit) : "unit"}`, money(price, currency)],
    (!!total || !off) && [
      off ? "Total" : `Total you ${pays ? "pay" : "receive"}`,
      total ? money(total, currency) : "…",
    ],
    !!rounded && ["Rounded", rounded],
  ];
  return {
    action: off
      ? `The ${isTrade(subject) ? "cancelled trade" : "offer"} was for you to ${side}`
      : `You ${isTrade(subject) ? PAST[side] : side}`,
    goods: goodsOf(quantity ? amount(quantity) : `up to ${amount(subject.quantity)}`, subject),
    party: `${side === "buy" ? "from" : "to"} ${isolate(desk)}`,
    amounts: amounts.filter((row) => row !== false),
  };
}

/** Declining a standing link's price would do nothing that lasts, so there only a single quote can be declined. */
function actionsOf(
  facts: Facts,
  open: Offer[] | undefined,
  offer: Offer | undefined,
  quantity: string | undefined,
  now: number,
): Actions {
  const { asking, was } = facts.input;
  const quoteIds = (open ?? (offer && !offer.asOf ? [offer] : [])).map(({ id }) => id);
  if (asking === "decline" && quoteIds.length > 0) {
    return {
      heading: quoteIds.length > 1 ? `Decline all ${quoteIds.length} offers?` : "Decline this offer?",
      warning: "Declining cannot be undone.",
      decline: { label: "Yes, decline", action: { kind: "decline", quoteIds } },
      toggle: ask("Go back", undefined),
    };
  }
  const toggle = quoteIds.length > 0 ? ask(quoteIds.length > 1 ? "Decline all" : "Decline", "decline") : undefined;
  if (!offer) return { heading: "", warning: "", toggle };

  const part = quantity === offer.quantity ? undefined : quantity;
  const tap: Tap | undefined = quantity ? { kind: "accept", quoteIds: [offer.id], quantity: part, offer } : undefined;
  const moved = was && was !== offer.price ? `The price has moved from ${money(was, offer.currency)}. ` : "";
  const recent = tap && recentTradeLike(pageOf(facts), offer, now);
  if (quantity && recent && asking === recent.id) {
    const when = ago(now - Date.parse(recent.bookedAt));
    return {
      heading: `${capital(offer.side)} again?`,
      warning: `${moved}You ${PAST[offer.side]} ${atPrice(recent.quantity, recent)} ${when}. This makes another trade.`,
      alert: true,
      accept: { label: `Yes, ${offer.side} another ${atPrice(quantity, offer)}`, action: tap },
      toggle: ask("Go back", undefined),
    };
  }
  const label = `Accept and ${offer.side}${quantity ? ` ${atPrice(quantity, offer)}` : ""}`;
  return {
    heading: `Expires in ${timeLeft(Date.parse(offer.expiresAt) - now)}`,
    warning: moved ? `${moved}Accepting is binding.` : "Accepting is binding, and cannot be undone.",
    alert: Boolean(moved),
    accept: recent ? ask(label, recent.id) : { label, action: tap },
    toggle,
  };
}

function detailsOf(account: string, subject: Offer | PageTrade, off: boolean): Row[] {
  const rows: (Row | false)[] = [
    !!account && ["Your account", account],
    !!subject.reference && ["Reference", subject.reference],
  ];
  if (!isTrade(subject)) rows.push(!off && ["Valid until", moment(subject.expiresAt)]);
  else {
    const { id, bookedAt, updatedAt } = subject;
    rows.push(["Booked", moment(bookedAt)], updatedAt !== bookedAt && ["Last changed", moment(updatedAt)], [
      "Trade",
      id,
    ]);
  }
  return rows.filter((row) => row !== false);
}
