import Big from "big.js";
import type { Balance, Offer, Page, PageTrade } from "../../../client/types.ts";
import { type Input, openOffers, RECENT_MS, recentTradeLike, slotOf, undecidedIn } from "./facts.ts";
import {
  ago,
  amount,
  atPrice,
  capital,
  goodsOf,
  isolate,
  money,
  opening,
  PAST,
  roundedMoney,
  shortMoment,
  withUnit,
} from "./format.ts";
import { allowsPart } from "./quantity.ts";
import { wordsFor } from "./words.ts";

/** A row, and what a tap on it opens. Its key stays the same while its price moves. */
export interface Item {
  key: string;
  lines: string[];
  tone?: "wait" | "over" | undefined;
  opens?: Input;
}

/** The first screen of a standing link. */
export interface Lists {
  prices: Item[];
  pricesNote: string;
  balances: [label: string, value: string][];
  history: Item[];
}

/** In an order that a new price does not change. */
export const inOrder = (a: Offer, b: Offer) =>
  a.instrument.localeCompare(b.instrument) || a.side.localeCompare(b.side) || Big(a.quantity).cmp(b.quantity);

export function listsOf(desk: string, page: Page, now: number): Lists {
  const open = openOffers(page, now).map((offer) => ({ offer, item: priceItem(page, offer, now) }));
  const waiting = undecidedIn(page).map(({ offer, quantity }) => {
    const what = `To ${offer.side} ${quantity ? atPrice(quantity, offer) : ""}`;
    const lines = [isolate(offer.instrument), "Not confirmed yet", what];
    return {
      offer,
      item: { key: `pending ${offer.id}`, lines, tone: "wait", opens: { chosen: offer } } satisfies Item,
    };
  });
  const prices = [...waiting, ...open].sort((a, b) => inOrder(a.offer, b.offer)).map(({ item }) => item);

  const rejections = page.rejections.map(({ offer, reason, decidedAt }) => {
    const { title, why } = wordsFor(reason, desk);
    const what = `${capital(offer.side)} ${isolate(offer.instrument)} at ${money(offer.price, offer.currency)}`;
    const lines = ["Not accepted", what, `${shortMoment(decidedAt)} · ${why ?? title}`];
    return { at: decidedAt, item: { key: offer.id, lines, tone: "over" } satisfies Item };
  });
  const trades = page.trades.map((trade) => ({ at: trade.bookedAt, item: tradeItem(trade) }));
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
    balances: page.balances.map((balance) => balanceRow(desk, balance)),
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
    opens: { chosen: offer },
  };
}

function tradeItem(trade: PageTrade): Item {
  const { id, status, side, quantity, price, currency, bookedAt, booked } = trade;
  const isAmended = quantity !== booked.quantity || price !== booked.price;
  const state = { booked: isAmended ? "Changed" : "Confirmed", settled: "Settled", cancelled: "Cancelled" }[status];
  return {
    key: id,
    lines: [
      `${capital(PAST[side])} ${goodsOf(amount(quantity), trade)}`,
      `at ${money(price, currency)}`,
      `${shortMoment(bookedAt)} · ${state}`,
    ],
    tone: status === "cancelled" ? "over" : undefined,
    opens: { tradeId: id },
  };
}

function balanceRow(desk: string, { net, currency }: Balance): [string, string] {
  const size = net.replace("-", "");
  return [
    net.startsWith("-") ? `${isolate(opening(desk))} owes you` : "You owe",
    roundedMoney(size, currency) ?? money(size, currency),
  ];
}
