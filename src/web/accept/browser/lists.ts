import Big from "big.js";
import type { Balance, Offer, Page } from "../../../client/types.ts";
import type { Action } from "./actions.ts";
import {
  type Facts,
  type Input,
  openOffers,
  pageOf,
  RECENT_MS,
  recentTradeLike,
  slotOf,
  undecidedIn,
} from "./facts.ts";
import { ago, atPrice, capital, isolate, money, opening, PAST, type Row, shortMoment, withUnit } from "./format.ts";
import { allowsPart } from "./quantity.ts";
import { count, linesOf, stateOf } from "./receipts.ts";
import { wordsFor } from "./words.ts";

/** A row, and what a tap on it opens. Its key stays the same while its price moves. */
export interface Item {
  key: string;
  lines: string[];
  tone?: "wait" | "ask" | "bad" | "over" | undefined;
  opens?: Action;
}

/** The first screen of a standing link. */
export interface Lists {
  prices: Item[];
  pricesNote: string;
  balances: Row[];
  history: Item[];
}

/** In an order that a new price does not change. */
export const inOrder = (a: Offer, b: Offer) =>
  a.instrument.localeCompare(b.instrument) || a.side.localeCompare(b.side) || Big(a.quantity).cmp(b.quantity);

const screen = (input: Input): Action => ({ kind: "open", input });

export function listsOf(facts: Facts, now: number): Lists {
  const [{ desk }, page] = [facts, pageOf(facts)];
  const open = openOffers(page, now).map((offer) => ({ offer, item: priceItem(page, offer, now) }));
  const waiting = undecidedIn(page).map(({ offer, quantity }) => {
    const what = `To ${offer.side} ${quantity ? atPrice(quantity, offer) : ""}`;
    const lines = [isolate(offer.instrument), "Not confirmed yet", what];
    return {
      offer,
      item: { key: `pending ${offer.id}`, lines, tone: "wait", opens: screen({ chosen: offer }) } satisfies Item,
    };
  });
  const prices = [...waiting, ...open].sort((a, b) => inOrder(a.offer, b.offer)).map(({ item }) => item);

  const rejections = page.rejections.map(({ offer, reason, decidedAt }) => {
    const { title, why } = wordsFor(reason, desk);
    const what = `${capital(offer.side)} ${isolate(offer.instrument)} at ${money(offer.price, offer.currency)}`;
    const lines = ["Not accepted", what, `${shortMoment(decidedAt)} · ${why ?? title}`];
    return { at: decidedAt, item: { key: offer.id, lines, tone: "over" } satisfies Item };
  });
  const trades = page.trades.map((trade) => {
    const { state, tone } = stateOf(facts, trade);
    const item = { key: trade.id, lines: linesOf(trade, state), tone, opens: screen({ tradeId: trade.id }) };
    return { at: trade.bookedAt, item };
  });
  const [latest] = page.trades;
  const isUsedUp =
    latest &&
    now - Date.parse(latest.bookedAt) < RECENT_MS &&
    ![...waiting, ...open].some(({ offer }) => offer.instrument === latest.instrument);
  let none = isUsedUp ? `If ${desk} sets a new price for ${isolate(latest.instrument)}, it will show here.` : "";
  if (prices.length === 0) none = "There are no prices just now. They will show here by themselves.";
  return {
    prices,
    pricesNote: page.incomplete
      ? `There are more offers than this page can show. Ask ${desk} for a link to one.`
      : none,
    balances: page.balances.flatMap((balance) => balanceRows(desk, balance)),
    history: [...trades, ...rejections].sort((a, b) => b.at.localeCompare(a.at)).map(({ item }) => item),
  };
}

function priceItem(page: Page, offer: Offer, now: number): Item {
  const { instrument, side, price, currency, unit, quantity, description } = offer;
  const recent = recentTradeLike(page, offer, now);
  const size = `${allowsPart(offer) ? "Up to " : ""}${withUnit(quantity, offer)}${description ? ` · ${isolate(description)}` : ""}`;
  return {
    key: offer.asOf ? slotOf(offer) : offer.id,
    lines: [
      isolate(instrument),
      `${capital(side)} at ${money(price, currency)}${unit ? ` per ${isolate(unit)}` : ""}`,
      recent
        ? `You ${PAST[side]} ${withUnit(recent.quantity, recent)} ${ago(now - Date.parse(recent.bookedAt))}`
        : size,
    ],
    opens: screen({ chosen: offer }),
  };
}

/** A sum that leaves out a disputed sale can turn from what is owed to a supplier into what the supplier owes. */
function balanceRows(desk: string, { amount, currency, trades, disputed }: Balance): Row[] {
  const who = amount.startsWith("-") ? `${isolate(opening(desk))} owes you` : "You owe";
  const rows: (Row | false)[] = [
    trades > 0 && [who, money(amount.replace("-", ""), currency)],
    disputed > 0 && [`Disputed in ${currency}, and not counted`, count(disputed, "trade", "trades")],
  ];
  return rows.filter((row) => row !== false);
}
