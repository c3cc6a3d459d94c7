import type { Reason, TradeSummary } from "../../../client/types.ts";
import { acceptedTerms, type Facts, hasTraded, isOpen, isOver, type Offer, offerOf } from "./facts.ts";
import { amount, moment, money, withUnit } from "./format.ts";

export interface Status {
  title: string;
  message?: string;
  tone?: "good" | "bad" | "wait" | "over";
}

/** The news, the offer that it is about, and whether the person may accept or decline now. */
export interface Situation {
  status: Status;
  subject?: Offer | undefined;
  canAct?: true;
}

const NOT_THROUGH = "No answer so far. This page keeps trying.";
const NO_TRADE = "No trade was made.";
const EXPIRED = "This offer has expired";
const EARLIER_TAP =
  "An earlier tap on Accept is not confirmed, and this page does not send it again. Accepting now cannot make a second trade.";
/** A receipt that has missed two refreshes says so. */
const STALE_MS = 12_000;
/** The server tells its time in whole seconds. */
const CLOCK_DOUBT_MS = 1000;

/** It says "no trade" and "declined" only on the server's word. `now` is by the server's clock. */
export function situationOf(facts: Facts, now: number): Situation {
  const { desk, offers, tap, groupUnknown, unreachable, refused } = facts;
  const chosen = offerOf(facts, facts.chosen);
  const trying = unreachable ? NOT_THROUGH : "";
  const fetching: Status = { tone: "wait", title: "Fetching the result", message: trying };

  const traded = offers.find(hasTraded);
  if (traded)
    return { status: receiptOf(facts, traded, now) ?? (refused ? refusalOf(facts) : fetching), subject: traded };
  if (offers.length > 0 && offers.every(isOver) && !groupUnknown) {
    const subject = offers.find(({ quote }) => quote.status === "declined" && !chosen?.outcome) ?? chosen ?? offers[0];
    const reason = subject && reasonOf(subject);
    if (reason) return { status: endingOf(reason, facts), subject };
  }

  const pending = offers.find((offer) => offer.pending && !isOver(offer));
  const subject = tap?.kind === "accept" ? chosen : (pending ?? (tap ? undefined : chosen));
  if (refused) return { status: refusalOf(facts), subject };
  if (tap || pending) return { status: progressOf(facts, Boolean(subject?.pending)), subject };
  if (offers.length === 0 || (groupUnknown && offers.length === 1 && !chosen?.outcome)) {
    return { status: { title: "Loading the offer…", message: trying } };
  }

  const open = offers.filter((offer) => isOpen(offer, now));
  if (chosen && open.includes(chosen)) {
    const title = open.length > 1 ? `Offers from ${desk}` : `An offer from ${desk}`;
    return { status: { title, message: facts.tappedElsewhere ? EARLIER_TAP : "" }, subject, canAct: true };
  }
  if (groupUnknown || (chosen && isOver(chosen) && !reasonOf(chosen))) return { status: fetching, subject };
  if (open.length > 0) return { status: othersRemain(chosen, facts), subject, canAct: true };

  const closing = offers.filter((offer) => !isOver(offer));
  const last = chosen && closing.includes(chosen) ? chosen : closing[0];
  if (!last) return { status: fetching, subject };
  if (closing.every(({ quote, noAcceptAt = 0 }) => noAcceptAt >= Date.parse(quote.expiresAt) + CLOCK_DOUBT_MS)) {
    const message = `It can no longer be accepted. Ask ${desk} for a new price.`;
    return { status: { tone: "over", title: EXPIRED, message }, subject: last };
  }
  const message = "An accept that was made in time, on any phone, may still go through. This page keeps checking.";
  return { status: { tone: "over", title: "This offer can no longer be accepted", message }, subject: last };
}

function refusalOf({ desk, offers, tap, tappedElsewhere }: Facts): Status {
  if (tap?.kind === "accept" || tappedElsewhere || offers.some((offer) => offer.pending || hasTraded(offer))) {
    const message = `This link has stopped working, and the accept may have gone through. Leaving this page does not withdraw it. Ask ${desk} before you do anything else.`;
    return { tone: "over", title: "Not confirmed", message };
  }
  if (tap) {
    const message = `This link has stopped working, and your decline may not have arrived. Tell ${desk} yourself.`;
    return { tone: "over", title: "Decline not confirmed", message };
  }
  const message = `It is damaged, cut short or no longer valid. Open the whole link again, or ask ${desk} for a new one.`;
  return { tone: "bad", title: "This link does not work", message };
}

function progressOf({ desk, offers, tap, unreachable }: Facts, pending: boolean): Status {
  const progress = (words: string) => (unreachable ? NOT_THROUGH : words);
  if (tap?.kind === "decline" && !pending) {
    const message = `${progress("This page is sending your decline.")} Keep it open. Opening this link again sends it again.`;
    return { tone: "wait", title: "Decline not confirmed yet", message };
  }
  const message = pending
    ? `${progress(`The accept has reached ${desk} and is being checked.`)} There is no need to accept again, and leaving this page does not withdraw it.`
    : `${progress("This page is sending your accept.")} Keep it open. Leaving does not withdraw your accept: it may have arrived, and opening this link sends it again.`;
  const others = offers.filter((offer) => !isOver(offer)).length > 1 ? " The other offers are closed meanwhile." : "";
  return { tone: "wait", title: "Not confirmed yet", message: message + others };
}

/** Why it ended with no trade. Of a rejected quote, only the outcome tells. */
function reasonOf({ outcome, quote: { status } }: Offer): Reason | undefined {
  if (outcome?.status === "rejected") return outcome.reason;
  return status === "open" || status === "closing" || status === "accepted" || status === "rejected"
    ? undefined
    : status;
}

/** Nothing can be accepted any more. */
function endingOf(reason: Reason, { desk, offers }: Facts): Status {
  const { title, why } = wordsFor(reason, desk);
  if (why) return { tone: "bad", title, message: `${why} ${NO_TRADE} Talk to ${desk}.` };
  // The page would show the newer offer of a group, if that were still live.
  const hasNewer = reason === "replaced" && !offers[0]?.quote.groupId;
  const advice = hasNewer ? `There is a newer offer: ask ${desk} for its link.` : `Ask ${desk} for a new price.`;
  const several = reason === "declined" && offers.filter(({ quote }) => quote.status === "declined").length > 1;
  return { tone: "over", title: several ? "You declined these offers" : title, message: `${NO_TRADE} ${advice}` };
}

/** The chosen offer has ended, and others of its group have not. With none, it ended while the page was closed. */
function othersRemain(chosen: Offer | undefined, { desk, tappedElsewhere }: Facts): Status {
  const { title, why } = chosen
    ? wordsFor(reasonOf(chosen) ?? "expired", desk)
    : { title: "Not accepted", why: "The offer that you tapped has ended with no trade." };
  const message = [
    why,
    chosen?.outcome && "Your accept made no trade.",
    "The offers below still stand.",
    tappedElsewhere && EARLIER_TAP,
  ];
  return { tone: why ? "bad" : "over", title, message: message.filter(Boolean).join(" ") };
}

/** `why` is for an accept that was refused, where the offer itself still stood. */
function wordsFor(reason: Reason, desk: string): { title: string; why?: string } {
  const refused = (why: string) => ({ title: "Not accepted", why });
  switch (reason) {
    case "expired":
      return { title: EXPIRED };
    case "cancelled":
      return { title: "This offer was cancelled" };
    case "replaced":
      return { title: "This offer was replaced" };
    case "declined":
      return { title: "You declined this offer" };
    case "group_taken":
      return { title: "This offer is no longer available" };
    case "terms_mismatch":
      return refused("The accept stated terms that the offer does not allow.");
    case "timed_out":
      return refused("The accept arrived in time, but could not be processed while the price held.");
    case "counterparty_suspended":
      return refused("Your account is suspended.");
    case "credit_limit":
      return refused("This trade would take you over your credit limit.");
    case "fill_limit":
      return refused("You have made too many trades in a short time. Wait a moment for a new price.");
    case "position_limit":
      return refused(`This trade is more than ${desk} can take on just now.`);
  }
}

/** Nothing until both the trade and what was accepted are known. */
function receiptOf(facts: Facts, offer: Offer, now: number): Status | undefined {
  const { desk } = facts;
  const { quote, trade } = offer;
  const terms = acceptedTerms(offer);
  if (!trade || !terms) return undefined;
  const stale = staleReceiptOf(facts, trade, offer.tradeAsOf ?? 0, now);
  if (stale) return stale;

  const amended = trade.quantity !== terms.quantity || trade.price !== terms.price;
  const accepted = `${withUnit(terms.quantity, quote)} at ${money(terms.price, quote.currency)}`;
  if (trade.status === "cancelled") {
    const message = amended
      ? `You accepted ${accepted}. ${desk} changed the trade to the terms below, and later cancelled it.`
      : `The offer was accepted, and ${desk} later cancelled the trade.`;
    return { tone: "bad", title: "Trade cancelled", message };
  }
  const title = trade.status === "settled" ? "Trade settled" : "Trade confirmed";
  if (amended) {
    const message = `You accepted ${accepted}, and ${desk} has since changed the trade. It now stands as below.`;
    return { tone: "good", title: `${title}, with changes`, message };
  }
  const part =
    terms.quantity === quote.quantity
      ? ""
      : `You accepted ${amount(terms.quantity)} of the ${withUnit(quote.quantity, quote)} offered. `;
  return { tone: "good", title, message: `${part}This is your receipt. You can open this link again at any time.` };
}

/** The desk can amend or cancel a booked trade, so its receipt holds only as of the last check. */
function staleReceiptOf({ desk, refused }: Facts, trade: TradeSummary, asOf: number, now: number): Status | undefined {
  if (trade.status !== "booked" || (!refused && now - asOf < STALE_MS)) return undefined;
  const next = refused ? `This link has stopped working: ask ${desk} for a new one.` : "It keeps trying.";
  const message = `This page has not been able to check the trade since ${moment(asOf)}, when it stood as below. ${next}`;
  return { tone: "over", title: "This receipt may be out of date", message };
}
