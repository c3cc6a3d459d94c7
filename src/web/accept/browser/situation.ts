import type { Offer, Page, PageTrade } from "../../../client/types.ts";
import { agreementStatus, isReplyInDoubt } from "./agreement.ts";
import { type Copy, latestOf } from "./copies.ts";
import {
  chosenOffer,
  type Facts,
  heldBackBy,
  isInDoubt,
  isLive,
  offerIn,
  openOffers,
  pageOf,
  RECENT_MS,
  reasonOf,
  refusalIn,
  type Tap,
  tappedOffer,
  tradeOf,
  type Undecided,
  undecidedIn,
  undecidedOf,
} from "./facts.ts";
import { moment, opening } from "./format.ts";
import { conflictStatus, keptStatus } from "./receipts.ts";
import * as words from "./words.ts";
import { type Status, sentences } from "./words.ts";

/** The news, and the one thing that is shown under it. */
export interface Situation {
  status: Status;
  trade?: PageTrade;
  /** Whether that trade is known only from a kept receipt. */
  isKept?: boolean;
  undecided?: Undecided | undefined;
  /** What Accept is for. */
  offered?: Offer | undefined;
  ended?: Offer | undefined;
  /** Of a link to a quote: all that can be accepted or declined. */
  open?: Offer[];
  /** A standing link's prices and trades, a screen that leads back to those, or the list of receipts. */
  screen?: "list" | "detail" | "receipts" | undefined;
}

const NO_TRADE = "No trade was made.";
const STILL_STAND = "What is offered below still stands.";

/** It says "no trade" and "declined" only on the server's word, never for want of one. `now` is by the server's clock. */
export function situationOf(facts: Facts, now: number): Situation {
  const page = pageOf(facts);
  if (facts.input.receipts)
    return ofOpenedTrade(facts, now) ?? { status: { title: "Your receipts" }, screen: "receipts" };
  const tap = facts.dismissed ? undefined : facts.tap;
  const screen = page.standing && !facts.refused ? "detail" : undefined;
  const tapped = tap && tappedOffer(page, tap);
  const mine =
    tap?.kind === "accept" && tapped ? { offer: tapped, quantity: tap.quantity ?? tapped.quantity } : undefined;
  const unlessSame = (quoteId: string | null, quantity: string | null) =>
    mine && (mine.offer.id !== quoteId || mine.quantity !== (quantity ?? mine.quantity)) ? mine : undefined;

  const trade = page.standing ? tapped && tradeOf(page, tapped) : page.trades[0];
  if (trade) return { ...ofTrade(facts, trade, now, unlessSame(trade.quoteId, trade.booked.quantity)), screen };
  // A link to a quote has one trade, and its receipt outweighs books that say there was none.
  const kept = facts.page && !page.standing && latestOf(Object.values(facts.copies)[0]);
  if (kept && !(tap && isInDoubt(facts))) return ofKept(facts, kept);

  const inDoubt = tap && isInDoubt(facts) ? tap.kind : undefined;
  const undecided = page.standing ? tapped && undecidedOf(page, tapped) : undecidedIn(page)[0];
  if (facts.refused) {
    const status = words.linkRefused(facts, inDoubt === "accept" || page.pending.length > 0, inDoubt === "decline");
    return { status, undecided: undecided ?? (inDoubt && mine) };
  }
  if (undecided) {
    const status = words.beingDecided(facts, undecided, unlessSame(undecided.offer.id, undecided.quantity));
    return { status, undecided, screen: !inDoubt || facts.answer ? screen : undefined };
  }
  if (inDoubt === "decline") return { status: words.declining(facts) };
  if (inDoubt) {
    return {
      status: words.sendingAccept(facts),
      undecided: mine,
      screen: facts.answer === "unknown_token" ? screen : undefined,
    };
  }
  if (!facts.page) return { status: { title: "Loading…", message: facts.failing.read ? words.NOT_THROUGH : "" } };

  const news = tap && newsOf(facts, page, tap);
  return page.standing ? ofStandingLink(facts, page, news, now) : ofQuoteLink(facts, page, news, now);
}

function ofTrade(facts: Facts, trade: PageTrade, now: number, overtaken?: Undecided): Situation {
  const doubt = isReplyInDoubt(facts, trade)
    ? undefined
    : (conflictStatus(facts, trade) ?? words.outOfDate(facts, trade, now));
  return { status: doubt ?? agreementStatus(facts, trade) ?? words.receipt(facts, trade, overtaken), trade };
}

const ofKept = (facts: Facts, copy: Copy): Situation => ({
  status: keptStatus(facts, copy),
  trade: copy.trade,
  isKept: true,
});

function ofOpenedTrade(facts: Facts, now: number): Situation | undefined {
  const { tradeId = "" } = facts.input;
  const [trade, copy] = [pageOf(facts).trades.find(({ id }) => id === tradeId), latestOf(facts.copies[tradeId])];
  return trade ? ofTrade(facts, trade, now) : copy && ofKept(facts, copy);
}

/** Of a tap that is over, and made no trade. */
function newsOf({ desk }: Facts, page: Page, tap: Tap): Status | undefined {
  const reasons = tap.quoteIds.map((id) => reasonOf(page, id));
  const [offer, reason] = [tappedOffer(page, tap), reasons[0]];
  if (tap.kind === "accept") return offer && reason && words.failedAccept(offer, reason, desk);
  if (reasons.includes("replaced")) {
    return { tone: "over", title: "A new price came first", message: "Your decline does not cover it." };
  }
  if (!reasons.includes("declined")) return undefined;
  return { tone: "over", title: reasons.length > 1 ? "You declined these offers" : "You declined this offer" };
}

const staleness = (facts: Facts, now: number) =>
  words.isStale(facts, now) ? `Not updated since ${moment(facts.readAt)}. This page keeps trying.` : "";

function ofQuoteLink(facts: Facts, page: Page, news: Status | undefined, now: number): Situation {
  const { desk, input } = facts;
  const [open, offered, refusal] = [openOffers(page, now), chosenOffer(facts, now), refusalIn(page)];
  const own = offerIn(page, page.quoteId);
  if (open.length > 0) {
    const lost = offered ? undefined : (input.chosen ?? own);
    const reason = lost && reasonOf(page, lost.id);
    const ending = lost && {
      tone: "over" as const,
      title: reason ? words.wordsFor(reason, desk).title : "That offer has ended",
    };
    const top = news ?? (refusal && words.failedAccept(refusal.offer, refusal.reason, desk)) ?? ending;
    const title = open.length > 1 ? `Offers from ${desk}` : `An offer from ${desk}`;
    const message = sentences(top && "message" in top && top.message, top && STILL_STAND, staleness(facts, now));
    return { status: { title, ...top, message }, offered, open };
  }

  const [live] = page.offers.filter(isLive);
  if (live) return { status: closingOf(facts, page, live, now), ended: live };
  const tapped = facts.tap && tappedOffer(page, facts.tap);
  const ended = refusal?.offer ?? (tapped && reasonOf(page, tapped.id) !== "replaced" ? tapped : own);
  const reason = ended && reasonOf(page, ended.id);
  if (!reason) return { status: { tone: "wait", title: "Fetching the result" } };
  const { title, why } = words.wordsFor(reason, desk);
  if (why) return { status: { tone: "bad", title, message: `${why} ${NO_TRADE} Talk to ${desk}.` }, ended };
  // Only a legacy link is left behind by a replace. What became of the newer offer is outside its reach.
  const advice = reason === "replaced" ? `Ask ${desk} for a link to the newer offer.` : `Ask ${desk} for a new price.`;
  const declined = reason === "declined" && facts.tap?.kind === "decline" ? news?.title : undefined;
  const message = `${reason === "replaced" ? "It made no trade." : NO_TRADE} ${advice}`;
  return { status: { tone: "over", title: declined ?? title, message }, ended };
}

/** For a quote that cannot be accepted, and that the read did not find ended. */
function closingOf({ desk }: Facts, page: Page, offer: Offer, now: number): Status {
  if (reasonOf(page, offer.id)) return { tone: "wait", title: "Fetching the result" };
  if (page.offers.every(({ status }) => status !== "open") && now >= Date.parse(offer.expiresAt)) {
    const message = `It can no longer be accepted. Ask ${desk} for a new price.`;
    return { tone: "over", title: "This offer has expired", message };
  }
  const message = "An accept that was made in time, on any phone, may still go through. This page keeps checking.";
  return { tone: "over", title: "This offer can no longer be accepted", message };
}

function ofStandingLink(facts: Facts, page: Page, news: Status | undefined, now: number): Situation {
  const { desk, input } = facts;
  const { chosen } = input;
  const trade = chosen && tradeOf(page, chosen);
  const opened = trade ? ofTrade(facts, trade, now) : ofOpenedTrade(facts, now);
  if (opened) return { ...opened, screen: "detail" };

  const stale = staleness(facts, now);
  if (chosen) {
    const [undecided, offered] = [heldBackBy(page, chosen), chosenOffer(facts, now)];
    if (undecided) return { status: words.beingDecided(facts, undecided), undecided, screen: "detail" };
    const reason = offered ? undefined : page.rejections.find(({ offer }) => offer.id === chosen.id)?.reason;
    const top = news ?? (reason && words.failedAccept(chosen, reason, desk));
    if (offered) {
      const message = sentences(top?.message, top && "The latest price is below.", stale);
      return { status: { title: `An offer from ${desk}`, ...top, message }, offered, screen: "detail" };
    }
    const message = sentences(
      top?.message,
      chosen.asOf ? "If a new price comes, it will show here." : undefined,
      stale,
    );
    return {
      status: { tone: "over", title: "This offer has ended", ...top, message },
      ended: chosen,
      screen: "detail",
    };
  }

  const refusal = refusalIn(page);
  const isNews =
    refusal && now - Date.parse(refusal.decidedAt) < RECENT_MS && refusal.decidedAt > (page.trades[0]?.bookedAt ?? "");
  const top = news ?? (isNews ? words.failedAccept(refusal.offer, refusal.reason, desk) : undefined);
  return {
    status: { title: opening(desk), ...top, message: sentences(top?.message, stale) || `For ${page.account}` },
    screen: "list",
  };
}
