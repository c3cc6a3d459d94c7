import type { Decimal, Offer } from "../../../client/types.ts";

export type Row = [label: string, value: string];

/** Groups the digits of the text itself, since a number would round them. */
export function amount(decimal: Decimal): string {
  const [whole = "", fraction] = decimal.split(".");
  return whole.replace(/\B(?=(\d{3})+$)/g, ",").replace("-", "−") + (fraction ? `.${fraction}` : "");
}

/** Keeps right-to-left text from reordering the numbers beside it. */
export const isolate = (text: string) => (/^[\x20-\x7e]*$/.test(text) ? text : `\u2068${text}\u2069`);

/** What an offer and a trade both have. */
export type Goods = Pick<Offer, "instrument" | "side" | "price" | "currency" | "unit">;

export const withUnit = (quantity: Decimal, { unit }: Goods) => amount(quantity) + (unit ? ` ${isolate(unit)}` : "");

/** 12.5 is written 12.50, as money is. Nothing is ever cut off. */
export const money = (decimal: Decimal, currency: string) => `${amount(decimal.replace(/\.\d$/, "$&0"))} ${currency}`;

/** As in `400 kg at 8.41 EUR`. */
export const atPrice = (quantity: Decimal, goods: Goods) =>
  `${withUnit(quantity, goods)} at ${money(goods.price, goods.currency)}`;

/** As in `400 kg of COPPER`. The quantity is already text. */
export const goodsOf = (quantity: string, { unit, instrument }: Goods) =>
  `${quantity} ${unit ? `${isolate(unit)} of` : "×"} ${isolate(instrument)}`;

export const PAST = { buy: "bought", sell: "sold" };

export const capital = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);

/** A total, rounded half up to its currency's usual places. Nothing if it has no more than those, or would read as 0. */
export function roundedMoney(total: Decimal, currency: string): string | undefined {
  const places = usualPlaces(currency);
  const [whole = "", fraction = ""] = total.split(".");
  if (places === undefined || fraction.length <= places) return undefined;
  const minorUnits = (BigInt(whole + fraction.slice(0, places + 1)) + BigInt(5)) / BigInt(10);
  if (!minorUnits) return undefined;
  const digits = String(minorUnits).padStart(places + 1, "0");
  const point = digits.length - places;
  return `${amount(`${digits.slice(0, point)}.${digits.slice(point)}`)} ${currency}`;
}

/** Precious metals have currency codes, but no minor unit. */
const METALS = ["XAG", "XAU", "XPD", "XPT"];

/** Nothing for a currency that the browser has no name for, such as BTC: it would guess two places. */
function usualPlaces(currency: string): number | undefined {
  if (!/^[A-Z]{3}$/.test(currency) || METALS.includes(currency)) return undefined;
  const format = new Intl.NumberFormat("en", { style: "currency", currency, currencyDisplay: "name" });
  return format.format(1).includes(currency) ? undefined : format.resolvedOptions().maximumFractionDigits;
}

export function timeLeft(ms: number): string {
  const seconds = Math.ceil(ms / 1000);
  const [minutes, hours, days] = [Math.floor(seconds / 60), Math.floor(seconds / 3600), Math.floor(seconds / 86_400)];
  if (days > 0) return `${days} ${days === 1 ? "day" : "days"} ${hours % 24} h`;
  if (hours > 0) return `${hours} h ${minutes % 60} min`;
  return minutes > 0 ? `${minutes} min ${seconds % 60} s` : `${seconds} s`;
}

/** In the phone's own time zone, which it names. */
export const moment = (time: string | number) =>
  new Date(time).toLocaleString("en-GB", {
    day: "numeric",
    month: "short",
    year: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    second: "2-digit",
    timeZoneName: "short",
  });

/** For a list. */
export const shortMoment = (time: string) =>
  new Date(time).toLocaleString("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });

export const ago = (ms: number) => (ms < 60_000 ? "a moment ago" : `${Math.floor(ms / 60_000)} min ago`);

/** At the start of a line. Only a desk with no name gains a capital: a name is written as its owner writes it. */
export const opening = (desk: string) => (desk === "the desk" ? capital(desk) : desk);
