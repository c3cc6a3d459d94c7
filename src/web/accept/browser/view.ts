import type { Outcome, Quote, Reason, TradeSummary } from "../../../client/types.ts";
import { amount, moment, money, roundedMoney, timeLeft } from "./format.ts";

/** What the page knows. */
export interface Facts {
  desk: string;
  quote?: Quote;
  outcome?: Outcome;
  trade?: TradeSummary;
  /** When, by the server's clock, the trade was last known to stand as in `trade`. */
  tradeAsOf?: number;
  /** The counterparty's name. */
  account?: string;
  /** Accept was tapped on this phone, under this link. */
  tapped: boolean;
  /** When the page opened, the phone held an unconfirmed tap for this quote, perhaps under another link. */
  tappedEarlier: boolean;
  /** The server has an accept, from here or from elsewhere, and is yet to decide it. */
  pending: boolean;
  /** When, by the server's clock, the latest poll began that found no accept. */
  noAcceptAt?: number;
  /** The last attempt did not get through. */
  unreachable: boolean;
  /** The server does not honour the link. */
  refused: boolean;
}

export type Row = [label: string, value: string];

export interface Status {
  title: string;
  message?: string;
  tone?: "good" | "bad" | "wait" | "over";
}

export interface View extends Status {
  deal?: { action: string; goods: string; party: string; description: string; amounts: Row[] };
  offer?: { countdown: string; button: string };
  details?: Row[];
}

/** All that the page says. `now` is by the server's clock. */
export function viewOf(facts: Facts, now: number): View {
  const { desk, quote, trade } = facts;
  const status = statusOf(facts, now);
  if (!quote) return status ?? { title: "Loading the offer…", message: facts.unreachable ? NOT_THROUGH : "" };

  const { side, quantity, instrument, price, currency, notional } = trade ?? quote;
  const done = trade && trade.status !== "cancelled";
  const off = !done && status && status.tone !== "wait";
  // With a price below zero, it is the seller who pays.
  const pays = (side === "buy") !== price.startsWith("-");
  const rounded = roundedMoney(notional, currency);
  const deal = {
    action: off
      ? `The ${trade ? "cancelled trade" : "offer"} was for you to ${side}`
      : `You ${done ? { buy: "bought", sell: "sold" }[side] : side}`,
    goods: `${amount(quantity)} ${quote.unit ? `${isolate(quote.unit)} of` : "×"} ${isolate(instrument)}`,
    party: `${side === "buy" ? "from" : "to"} ${isolate(desk)}`,
    description: quote.description ?? "",
    amounts: [
      [`Price per ${quote.unit ? isolate(quote.unit) : "unit"}`, money(price, currency)],
      [off ? "Total" : `Total you ${pays ? "pay" : "receive"}`, money(notional, currency)],
      ...(rounded ? [["Rounded", rounded] satisfies Row] : []),
    ] satisfies Row[],
  };
  const offer = {
    countdown: `Expires in ${timeLeft(Date.parse(quote.expiresAt) - now)}`,
    button: `Accept and ${side}`,
  };
  return {
    ...(status ?? { title: `An offer from ${desk}`, message: facts.tappedEarlier ? EARLIER_TAP : "", offer }),
    deal,
    details: detailsOf(facts, quote, Boolean(off)),
  };
}

const NOT_THROUGH = "No answer so far. This page keeps trying.";
const NO_TRADE = "No trade was made.";
const EARLIER_TAP =
  "An earlier tap on Accept is not confirmed, and this page does not send it again. Accepting now cannot make a second trade.";
const NOT_WITHDRAWN =
  "Leaving does not withdraw your accept: it may have arrived, and opening this link sends it again.";
/** A receipt that has missed two refreshes says so. */
const STALE_MS = 12_000;
/** The server tells its time in whole seconds. */
const CLOCK_DOUBT_MS = 1000;

/** Nothing while there is only an offer to show. It says "no trade" only on the server's word. */
function statusOf(facts: Facts, now: number): Status | undefined {
  const { desk, quote, outcome, trade, tapped, tappedEarlier, pending, noAcceptAt = 0, unreachable, refused } = facts;
  if (trade && quote) return staleReceiptOf(facts, now) ?? receiptOf(desk, quote, trade);
  if (outcome?.status === "rejected") return endingOf(outcome.reason, desk);
  if (quote?.status === "cancelled" || quote?.status === "replaced" || quote?.status === "declined")
    return endingOf(quote.status, desk);
  if (quote?.status === "expired") return endingOf("expired", desk);

  if (refused && (tapped || tappedEarlier || pending)) {
    const message = `This link has stopped working, and the accept may have gone through. Leaving this page does not withdraw it. Ask ${desk} before you do anything else.`;
    return { tone: "over", title: "Not confirmed", message };
  }
  if (refused) {
    const message = `It is damaged, cut short or no longer valid. Open the whole link again, or ask ${desk} for a new one.`;
    return { tone: "bad", title: "This link does not work", message };
  }
  if (outcome || quote?.status === "accepted" || quote?.status === "rejected") {
    return { tone: "wait", title: "Fetching the result", message: unreachable ? NOT_THROUGH : "" };
  }
  if (tapped || pending) {
    const progress = pending
      ? `The accept has reached ${desk} and is being checked.`
      : "This page is sending your accept.";
    const advice = pending
      ? "There is no need to accept again, and leaving this page does not withdraw it."
      : `Keep it open. ${NOT_WITHDRAWN}`;
    return { tone: "wait", title: "Not confirmed yet", message: `${unreachable ? NOT_THROUGH : progress} ${advice}` };
  }
  if (quote && (quote.status === "closing" || now >= Date.parse(quote.expiresAt))) {
    if (noAcceptAt >= Date.parse(quote.expiresAt) + CLOCK_DOUBT_MS) {
      return { tone: "over", title: EXPIRED, message: `It can no longer be accepted. Ask ${desk} for a new price.` };
    }
    const message = "An accept that was made in time, on any phone, may still go through. This page keeps checking.";
    return { tone: "over", title: "This offer can no longer be accepted", message };
  }
  return undefined;
}

const EXPIRED = "This offer has expired";

function endingOf(reason: Reason, desk: string): Status {
  const over = (title: string, advice: string): Status => ({ tone: "over", title, message: `${NO_TRADE} ${advice}` });
  const declined = (why: string): Status => ({
    tone: "bad",
    title: "Not accepted",
    message: `${why} ${NO_TRADE} Talk to ${desk}.`,
  });
  switch (reason) {
    case "expired":
      return over(EXPIRED, `Ask ${desk} for a new price.`);
    case "cancelled":
      return over("This offer was cancelled", `Ask ${desk} for a new price.`);
    case "replaced":
      return over("This offer was replaced", `There is a newer offer: ask ${desk} for its link.`);
    case "declined":
      return over("You declined this offer", `Ask ${desk} for a new price.`);
    case "group_taken":
      return over("This offer is gone", "Another offer in its set was taken first.");
    case "terms_mismatch":
      return declined("The accept stated terms that the offer does not allow.");
    case "timed_out":
      return declined("The accept arrived in time, but could not be processed while the price held.");
    case "counterparty_suspended":
      return declined("Your account is suspended.");
    case "credit_limit":
      return declined("This trade would take you over your credit limit.");
    case "position_limit":
      return declined(`This trade is more than ${desk} can take on just now.`);
  }
}

/** The desk can amend or cancel a booked trade, so its receipt holds only as of the last check. */
function staleReceiptOf({ desk, trade, tradeAsOf = 0, refused }: Facts, now: number): Status | undefined {
  if (trade?.status !== "booked" || (!refused && now - tradeAsOf < STALE_MS)) return undefined;
  const next = refused ? `This link has stopped working: ask ${desk} for a new one.` : "It keeps trying.";
  const message = `This page has not been able to check the trade since ${moment(tradeAsOf)}, when it stood as below. ${next}`;
  return { tone: "over", title: "This receipt may be out of date", message };
}

function receiptOf(desk: string, quote: Quote, trade: TradeSummary): Status {
  const amended = trade.quantity !== quote.quantity || trade.price !== quote.price;
  const accepted = `${amount(quote.quantity)}${quote.unit ? ` ${isolate(quote.unit)}` : ""} at ${money(quote.price, quote.currency)}`;
  if (trade.status === "cancelled") {
    const message = amended
      ? `You accepted ${accepted}. ${desk} changed the trade to the terms below, and later cancelled it.`
      : `The offer was accepted, and ${desk} later cancelled the trade.`;
    return { tone: "bad", title: "Trade cancelled", message };
  }
  const title = trade.status === "settled" ? "Trade settled" : "Trade confirmed";
  if (!amended)
    return { tone: "good", title, message: "This is your receipt. You can open this link again at any time." };
  const message = `You accepted ${accepted}, and ${desk} has since changed the trade. It now stands as below.`;
  return { tone: "good", title: `${title}, with changes`, message };
}

function detailsOf({ account, trade }: Facts, quote: Quote, off: boolean): Row[] {
  const rows: (Row | false)[] = [
    !!account && ["Your account", account],
    !!quote.reference && ["Reference", quote.reference],
    trade ? ["Booked", moment(trade.bookedAt)] : !off && ["Valid until", moment(quote.expiresAt)],
    !!trade && trade.version > 1 && ["Last changed", moment(trade.updatedAt)],
    !!trade && ["Trade", trade.id],
  ];
  return rows.filter((row) => row !== false);
}

/** Keeps right-to-left text from reordering the numbers beside it. */
const isolate = (text: string) => (/^[\x20-\x7e]*$/.test(text) ? text : `\u2068${text}\u2069`);
