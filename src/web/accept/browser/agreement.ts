import type { PageTrade } from "../../../client/types.ts";
import { notionalOf } from "../../../platform/decimal.ts";
import { type Actions, ask } from "./actions.ts";
import { AGREEMENT_AFTER, type Facts } from "./facts.ts";
import { atPrice, isolate, money, opening, type Row, withUnit } from "./format.ts";
import { NOT_THROUGH, type Status, sentences } from "./words.ts";

// A trade that the desk booked, changed or cancelled is only the desk's word, until the counterparty agrees.

/** This phone's reply to a trade, unless the books show what it asked for. */
function replyTo({ replies }: Facts, trade: PageTrade) {
  const reply = replies[trade.id];
  if (!reply || trade.agreement === AGREEMENT_AFTER[reply.kind]) return undefined;
  const isOvertaken = trade.version !== reply.version || trade.agreement === "agreed";
  const isRefused = reply.refusal && reply.refusal.code !== "version_conflict";
  return { ...reply, state: isOvertaken ? "overtaken" : isRefused ? "refused" : "unknown" } as const;
}

export const isReplyInDoubt = (facts: Facts, trade: PageTrade) => replyTo(facts, trade)?.state === "unknown";

/** Nothing for a trade that is agreed, and has no news. */
export function agreementStatus(facts: Facts, trade: PageTrade): Status | undefined {
  const { desk, failing, refused } = facts;
  const reply = replyTo(facts, trade);
  if (reply?.state === "unknown") {
    const title = `Your ${reply.kind === "affirm" ? "agreement" : "dispute"} is not confirmed yet`;
    if (refused) {
      const message = `This link has stopped working, and it is not known whether your answer arrived. Tell ${desk} yourself.`;
      return { tone: "over", title, message };
    }
    const progress = failing.reply || failing.read ? NOT_THROUGH : "This page is sending it.";
    const message = reply.refusal
      ? "The trade has changed again. This page is fetching the new terms."
      : `Whether it has arrived is not known yet. ${progress} Keep it open.`;
    return { tone: "wait", title, message };
  }
  if (trade.agreement === "agreed") {
    const message = `The terms below have been agreed, and can no longer be disputed. Talk to ${desk}.`;
    return reply && { tone: "over", title: "Your dispute does not stand", message };
  }

  const { agreed } = trade.change ?? {};
  const act = trade.status === "cancelled" ? "cancelled" : agreed ? "changed" : "booked";
  const isAsBooked = agreed?.quantity === trade.booked.quantity && agreed.price === trade.booked.price;
  const verb = isAsBooked && trade.quoteId ? "accepted" : "last agreed to";
  const before = agreed
    ? `You ${verb} ${atPrice(agreed.quantity, { ...trade, price: agreed.price })}.`
    : `${opening(desk)} entered it, and you have not agreed to it.`;
  const news = sentences(
    reply?.state === "refused" && `Your answer was not taken: ${reply.refusal?.message}`,
    reply?.state === "overtaken" && "The trade changed again as you answered. Check it, and answer again.",
    before,
    trade.status === "settled" && "It has been settled, and you can still answer.",
  );
  if (trade.agreement === "disputed") {
    const next = trade.status === "booked" ? "It cannot be settled while you dispute it." : undefined;
    const title = `You dispute this ${act === "cancelled" ? "cancellation" : "trade"}`;
    return { tone: "bad", title, message: sentences(news, next, `Talk to ${desk}.`) };
  }
  const title = `${isolate(opening(desk))} ${act} ${agreed || act === "cancelled" ? "this" : "a"} trade`;
  return { tone: "ask", title, message: sentences(news, "Agree or dispute below.") };
}

/** Before and after, against the terms last agreed, and the desk's reasons. */
export function changesOf(trade: PageTrade): Row[] {
  if (!trade.change || trade.agreement === "agreed") return [];
  const { agreed, reasons, corrects, objection } = trade.change;
  const compare = (label: string, show: (terms: PageTrade["booked"]) => string): Row[] =>
    agreed && show(agreed) !== show(trade) ? [[label, `was ${show(agreed)}\nnow ${show(trade)}`]] : [];
  const rows = [
    ...compare("Quantity", ({ quantity }) => withUnit(quantity, trade)),
    ...compare("Price", ({ price }) => money(price, trade.currency)),
    ...compare("Total", (terms) => money(notionalOf(terms), trade.currency)),
  ];
  if (corrects) rows.push(["Corrects trade", corrects]);
  if (reasons.length > 0) rows.push(["Reason", reasons.map(isolate).join("\n")]);
  if (objection) rows.push(["Your reason", isolate(objection)]);
  return rows;
}

/** The server refuses a NUL, and half of a pair that a length limit has cut in two. */
const storable = (text: string) => text.replace(/[\0\p{Surrogate}]/gu, "").trim();

export function replyActions(facts: Facts, trade: PageTrade): Actions | undefined {
  if (trade.agreement === "agreed" || facts.refused || isReplyInDoubt(facts, trade)) return undefined;
  const { asking, reason = "" } = facts.input;
  const seen = { tradeId: trade.id, version: trade.version };
  const isCancelled = trade.status === "cancelled";
  const isOpen = trade.agreement === "unconfirmed";
  if (isOpen && asking === "dispute") {
    return {
      heading: `Dispute this ${isCancelled ? "cancellation" : "trade"}?`,
      warning: "You can still agree later.",
      reason,
      decline: { label: "Yes, dispute", action: { kind: "dispute", ...seen, reason: storable(reason) || undefined } },
      toggle: ask("Go back", undefined),
    };
  }
  return {
    heading: isOpen ? "Do you agree?" : "Do you agree after all?",
    warning: "Agreeing is binding, and cannot be undone.",
    accept: {
      label: `Agree to ${isCancelled ? "cancel" : trade.side} ${atPrice(trade.quantity, trade)}`,
      action: { kind: "affirm", ...seen },
    },
    toggle: isOpen ? ask("Dispute", "dispute") : undefined,
  };
}
