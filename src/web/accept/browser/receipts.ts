import type { PageTrade } from "../../../client/types.ts";
import { type Action, change } from "./actions.ts";
import { isReplyInDoubt } from "./agreement.ts";
import { type Copy, conflictOf, fileOf, latestOf, lostTrades, nameOf, successorOf } from "./copies.ts";
import { type Facts, pageOf } from "./facts.ts";
import { amount, atPrice, capital, goodsOf, moment, money, PAST, type Row, shortMoment } from "./format.ts";
import type { Status } from "./words.ts";

// What the page says of the receipts on this phone, and of the trades that need a look.

/** The list of receipts grows by so many rows. */
const ROWS = 50;

const conflictIn = ({ copies, compared }: Facts, trade: PageTrade) =>
  conflictOf(trade, copies[trade.id], compared?.copies[trade.id]);

/** The kept trades that the books lack: those that are `lost`, and the new ids of those that were `rebooked`. */
function missingIn({ page, compared, copies }: Facts) {
  const missing = page && compared ? lostTrades(page, compared.copies, compared.named) : [];
  const rebooked = new Map(missing.map((id) => [id, successorOf(id, copies, missing)]));
  return { lost: missing.filter((id) => !rebooked.get(id)), rebooked };
}

const saying = (trade: PageTrade) =>
  `${PAST[trade.side]} ${goodsOf(amount(trade.quantity), trade)} at ${money(trade.price, trade.currency)}`;

/** Whether the terms are only the desk's word. */
export const isOneSided = (facts: Facts, trade: PageTrade) =>
  trade.agreement !== "agreed" || Boolean(conflictIn(facts, trade));

export function conflictStatus(facts: Facts, trade: PageTrade): Status | undefined {
  const conflict = conflictIn(facts, trade);
  if (!conflict) return undefined;
  const { copy, books } = conflict;
  const state = ({ status }: PageTrade) => (copy.trade.status !== books.status ? ` (${status})` : "");
  const now =
    books.version === copy.trade.version
      ? "Of that same version, the books now say"
      : `The books have gone back to version ${books.version}, and say`;
  return {
    tone: "bad",
    title: "The books differ from your receipt",
    message: `Your signed receipt of version ${copy.trade.version} says that you ${saying(copy.trade)}${state(copy.trade)}. ${now} that you ${saying(books)}${state(books)}. Save the receipt, and talk to ${facts.desk}.`,
  };
}

/** For a trade that is known only from a kept receipt. */
export function keptStatus(facts: Facts, { trade, keptAt }: Copy): Status {
  const signed = `This is the trade as it stood on ${moment(keptAt)}.`;
  const { lost, rebooked } = missingIn(facts);
  const successor = rebooked.get(trade.id);
  if (successor) {
    const message = `${signed} The books lost it, and ${facts.desk} booked it again on these terms, as trade ${successor}.`;
    return { tone: "over", title: "This trade was booked again", message };
  }
  if (lost.includes(trade.id)) {
    const message = `${signed} Save the receipt, and send it to ${facts.desk}.`;
    return { tone: "bad", title: "The books no longer show this trade", message };
  }
  const why = facts.refused ? "This link has stopped working, so how" : "How";
  return {
    tone: "over",
    title: "Your kept receipt",
    message: `${signed} ${why} it stands now is not known${facts.refused ? "" : " yet"}.`,
  };
}

/** The last words of a trade's row, and whether it needs a look. */
export function stateOf(facts: Facts, trade: PageTrade): { state: string; tone?: "bad" | "ask" | "over" } {
  if (conflictIn(facts, trade)) return { state: "Differs from your receipt", tone: "bad" };
  if (isReplyInDoubt(facts, trade)) return { state: "Your answer is not confirmed yet", tone: "ask" };
  const cancelled = trade.status === "cancelled" ? "Cancelled · " : "";
  if (trade.agreement === "unconfirmed") return { state: `${cancelled}Awaits your answer`, tone: "ask" };
  if (trade.agreement === "disputed") return { state: `${cancelled}Disputed` };
  if (cancelled) return { state: "Cancelled", tone: "over" };
  const isAmended = trade.quantity !== trade.booked.quantity || trade.price !== trade.booked.price;
  return { state: trade.status === "settled" ? "Settled" : isAmended ? "Changed" : "Confirmed" };
}

export const linesOf = (trade: PageTrade, state: string) => [
  `${capital(PAST[trade.side])} ${goodsOf(amount(trade.quantity), trade)}`,
  `at ${money(trade.price, trade.currency)}`,
  `${shortMoment(trade.bookedAt)} · ${state}`,
];

const NOT_KEPT = "This phone's storage is full or blocked. Save or print the receipt before you close this page.";

const isUnstored = (copies: Copy[] = []) => copies.some((copy) => copy.isUnstored);

/** Every trade that was read or kept: first those that need a look, and then the newest. */
function entriesOf(facts: Facts) {
  const { lost, rebooked } = missingIn(facts);
  const read = facts.refused ? [] : pageOf(facts).trades;
  const entries = new Map(read.map((trade) => [trade.id, { trade, ...stateOf(facts, trade) }]));
  for (const [id, copies] of Object.entries(facts.copies)) {
    const trade = !entries.has(id) && latestOf(copies)?.trade;
    if (!trade) continue;
    const state = trade.status === "cancelled" ? "Cancelled · Kept receipt" : "Kept receipt";
    if (rebooked.get(id)) entries.set(id, { trade, state: "Booked again as a new trade", tone: "over" });
    else if (lost.includes(id)) entries.set(id, { trade, state: "No longer in the books", tone: "bad" });
    else entries.set(id, { trade, state });
  }
  const rank = (tone?: string) => (tone === "bad" ? 0 : tone === "ask" ? 1 : 2);
  return [...entries.values()].sort((a, b) => rank(a.tone) - rank(b.tone) || (a.trade.id < b.trade.id ? 1 : -1));
}

export function receiptsList(facts: Facts, room: number) {
  const entries = entriesOf(facts);
  const items = entries.slice(0, room).map(({ trade, state, tone }) => ({
    key: trade.id,
    lines: linesOf(trade, isUnstored(facts.copies[trade.id]) ? `${state} · Not kept` : state),
    tone,
    opens: change({ tradeId: trade.id }),
  }));
  const more = { key: "more", lines: ["Show older receipts"], opens: change({ receipts: room + ROWS }) };
  return entries.length > room ? [...items, more] : items;
}

export const count = (n: number, one: string, many: string) => `${amount(String(n))} ${n === 1 ? one : many}`;

export interface Notice {
  lines: [string, string];
  tone?: "bad" | "ask" | undefined;
  opens: Action;
}

/** The way to the receipts. On a standing link it is always there, at one height, so its news moves no price. */
export function noticeOf(facts: Facts): Notice {
  const trades = facts.refused ? [] : (facts.page?.trades ?? []);
  const { lost } = missingIn(facts);
  const differing = [...trades.filter((trade) => conflictIn(facts, trade)).map(({ id }) => id), ...lost];
  const awaiting = trades.filter(({ agreement }) => agreement === "unconfirmed").map(({ id }) => id);
  const copies = Object.values(facts.copies);
  const hasUnstored = copies.some(isUnstored);
  const more = facts.page?.moreUnconfirmed ? "At least " : "";
  const news = [
    differing.length > 0 && `${count(differing.length, "trade differs", "trades differ")} from your receipts`,
    awaiting.length > 0 && `${more}${count(awaiting.length, "trade awaits", "trades await")} your answer`,
    hasUnstored && "This phone cannot keep receipts",
  ].filter((line) => line !== false);
  const kept = copies.length > 0 && !hasUnstored ? `Kept for ${count(copies.length, "trade", "trades")}` : "";
  const [first = "Your receipts", second = news.length > 0 ? "Tap to see" : kept || "None kept yet"] = news;
  const [only, ...others] = new Set([...differing, ...awaiting]);
  const isOne = only && others.length === 0 && !hasUnstored && !facts.refused;
  return {
    lines: [first, second],
    tone: differing.length > 0 ? "bad" : news.length > 0 ? "ask" : undefined,
    opens: isOne ? { kind: "open", input: { tradeId: only } } : change({ receipts: ROWS, tradeId: undefined }),
  };
}

/** A trade's signed receipts. */
export interface Kept {
  note: string;
  alert: boolean;
  files: { key: string; lines: string[]; name: string; text: string }[];
  /** The files themselves, for paper. */
  proof: Row[];
}

export function keptOf(facts: Facts, trade: PageTrade): Kept {
  const copies = facts.copies[trade.id] ?? [];
  const files = [...copies]
    .sort((a, b) => a.trade.version - b.trade.version)
    .map((copy) => {
      const { id, version, status, agreement, quantity } = copy.trade;
      const what = `${atPrice(quantity, copy.trade)}, ${status}, ${agreement}`;
      const lines = [`Save version ${version}`, what, `${copy.isUnstored ? "Fetched" : "Kept"} ${moment(copy.keptAt)}`];
      const name = `receipt-${id}-v${version}-${agreement}.json`;
      return {
        key: nameOf(copy.trade),
        lines,
        name,
        text: fileOf(copy),
        label: `Version ${version}: ${what}. ${lines[2]}`,
      };
    });
  const alert = isUnstored(copies);
  let note = "Kept on this phone. A browser can forget, so save or print what matters.";
  if (!copies.some((copy) => copy.trade.version >= trade.version)) {
    note = `The receipt of the trade as it stands has not reached this phone${facts.refused ? "" : " yet"}.`;
  }
  if (alert) note = NOT_KEPT;
  return { note, alert, files, proof: files.map(({ label, text }) => [label, text]) };
}
