import type { Offer, PageTrade, Reason } from "../../../client/types.ts";
import type { Facts, Undecided } from "./facts.ts";
import { amount, atPrice, isolate, moment, money, withUnit } from "./format.ts";

// What the top of the page says, for each thing that can have happened.

export interface Status {
  title: string;
  message?: string;
  tone?: "good" | "bad" | "wait" | "ask" | "over";
}

export const NOT_THROUGH = "No answer so far. This page keeps trying.";
const STALE_MS = 30_000;

/** Whether reads have been failing for a while. A slow line that works does not count, nor a phone that was asleep. */
export const isStale = ({ failing, readAt }: Facts, now: number) => failing.read && now - readAt >= STALE_MS;

/** Joins the sentences that apply. */
export const sentences = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join(" ");

const toDo = ({ offer, quantity }: Undecided) =>
  `to ${offer.side} ${quantity ? atPrice(quantity, offer) : `at ${money(offer.price, offer.currency)}`}`;

/** `why` is for an accept that was refused, where the offer itself still stood. */
export function wordsFor(reason: Reason, desk: string): { title: string; why?: string } {
  const refused = (why: string) => ({ title: "Not accepted", why });
  switch (reason) {
    case "expired":
      return { title: "This offer has expired" };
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

/** Of one accept, and not of the page as a whole: other offers may stand, or have traded. */
export function failedAccept(offer: Offer, reason: Reason, desk: string): Status {
  const { title, why } = wordsFor(reason, desk);
  const failed = `The accept to ${offer.side} ${isolate(offer.instrument)} at ${money(offer.price, offer.currency)} made no trade.`;
  return {
    tone: why ? "bad" : "over",
    title: reason === "replaced" ? "The price moved first" : title,
    message: sentences(why, failed),
  };
}

export function linkRefused({ desk, tap }: Facts, mayHaveTraded: boolean, isDeclining: boolean): Status {
  if (mayHaveTraded) {
    const message = `This link has stopped working, and the accept may have gone through.${tap ? " Leaving this page does not withdraw it." : ""} Ask ${desk} before you do anything else.`;
    return { tone: "over", title: "Not confirmed", message };
  }
  if (isDeclining) {
    const message = `This link has stopped working, and your decline may not have arrived. Tell ${desk} yourself.`;
    return { tone: "over", title: "Decline not confirmed", message };
  }
  const message = `It is damaged, cut short or no longer valid. Open the whole link again, or ask ${desk} for a new one.`;
  return { tone: "bad", title: "This link does not work", message };
}

export function declining({ failing }: Facts): Status {
  const progress = failing.tap || failing.read ? NOT_THROUGH : "This page is sending your decline.";
  const message = `${progress} Keep it open. Opening this link again sends it again.`;
  return { tone: "wait", title: "Decline not confirmed yet", message };
}

const waiting = (message: string): Status => ({ tone: "wait", title: "Not confirmed yet", message });

/** For a tap that no read has shown to have arrived. */
export function sendingAccept({ desk, answer, failing }: Facts): Status {
  if (answer === "unknown_token") {
    const message = `This page cannot find out what became of the accept, which may have gone through. Ask ${desk} before you do anything else.`;
    return { tone: "over", title: "Not confirmed", message };
  }
  const isFailing = answer ? failing.read : failing.tap || failing.read;
  if (answer)
    return waiting(
      sentences(
        `An accept of this offer has reached ${desk}.`,
        isFailing ? NOT_THROUGH : "This page is fetching the result.",
      ),
    );
  return waiting(
    `${isFailing ? NOT_THROUGH : "This page is sending your accept."} Keep it open. Leaving does not withdraw your accept: it may have arrived, and opening this link sends it again.`,
  );
}

/** `overtaken` is this phone's accept, where that is a different one. */
export function beingDecided({ desk, failing }: Facts, accept: Undecided, overtaken?: Undecided): Status {
  const news = overtaken
    ? `An earlier accept, ${toDo(accept)}, reached ${desk} first and stands. If it trades, yours ${toDo(overtaken)} does not.`
    : `The accept has reached ${desk} and is being checked.`;
  return waiting(
    sentences(
      news,
      failing.read && NOT_THROUGH,
      "There is no need to accept again, and leaving this page does not withdraw it.",
    ),
  );
}

/** The desk can amend or cancel a booked trade, so what the page says of it holds only as of the last read. */
export function outOfDate(facts: Facts, trade: PageTrade, now: number): Status | undefined {
  const { desk, refused } = facts;
  const readAt = Math.max(facts.readAt, Date.parse(trade.bookedAt));
  const isFinal = trade.status !== "booked" && trade.agreement === "agreed";
  if (isFinal || !(refused || isStale({ ...facts, readAt }, now))) return undefined;
  const next = refused ? `This link has stopped working: ask ${desk} for a new one.` : "It keeps trying.";
  const message = `This page has not been able to check the trade since ${moment(readAt)}, when it stood as below. ${next}`;
  return { tone: "over", title: "This receipt may be out of date", message };
}

/** Of a trade that both sides agree on. */
export function receipt({ desk }: Facts, trade: PageTrade, overtaken?: Undecided): Status {
  const { booked, offered } = trade;
  const amended = trade.quantity !== booked.quantity || trade.price !== booked.price;
  const first = atPrice(booked.quantity, { ...trade, price: booked.price });
  const agreed = trade.quoteId ? `You accepted ${first}` : `It was booked as ${first}`;
  if (trade.status === "cancelled") {
    const message = `${agreed}. ${desk} ${amended ? "changed the trade to the terms below, and later cancelled it" : "later cancelled the trade"}. You have agreed to that.`;
    return { tone: "over", title: "Trade cancelled", message };
  }
  const title = trade.status === "settled" ? "Trade settled" : "Trade confirmed";
  if (amended) {
    const message = `${agreed}, and ${desk} has since changed the trade. You have agreed to it as it stands below.`;
    return { tone: "good", title: `${title}, with changes`, message };
  }
  if (overtaken) {
    const message = `It was to ${trade.side} ${first}, and this is its receipt. Yours ${toDo(overtaken)} added nothing to it.`;
    return { tone: "good", title: "An earlier accept stands", message };
  }
  const isPart = offered !== null && offered !== booked.quantity;
  const part = isPart && `You accepted ${amount(booked.quantity)} of the ${withUnit(offered, trade)} offered.`;
  return {
    tone: "good",
    title,
    message: sentences(part, "This is your receipt. You can open this link again at any time."),
  };
}
