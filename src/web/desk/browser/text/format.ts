import type { Decimal } from "../../../../client/index.ts";

/** Groups the digits of the text itself, since a number would round them. */
export function amount(decimal: Decimal): string {
  const [whole = "", fraction] = decimal.split(".");
  return whole.replace(/\B(?=(\d{3})+$)/g, ",").replace("-", "−") + (fraction ? `.${fraction}` : "");
}

/** 12.5 is written 12.50, as money is. Nothing is ever cut off. */
export const money = (decimal: Decimal, currency: string) =>
  `${amount(decimal.replace(/\.\d$/, "$&0"))}\u00a0${currency}`;

export const counted = (count: number, noun: string) => `${amount(String(count))} ${noun}${count === 1 ? "" : "s"}`;

export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export function timeLeft(ms: number): string {
  const seconds = Math.ceil(ms / 1000);
  const [minutes, hours, days] = [Math.floor(seconds / 60), Math.floor(seconds / 3600), Math.floor(seconds / 86_400)];
  if (days > 0) return `${days} d ${hours % 24} h`;
  if (hours > 0) return `${hours} h ${minutes % 60} min`;
  return `${minutes}:${String(seconds % 60).padStart(2, "0")}`;
}

const TIME = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DATE = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });

/** In this machine's time zone, and with the date unless that is today. */
export function moment(time: string | number): string {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? TIME.format(date) : `${DATE.format(date)} ${TIME.format(date)}`;
}

/** Keeps a right-to-left name from reordering the figures beside it, as <bdi> does in markup. */
export const isolated = (text: string) => (/^[ -ɏ]*$/.test(text) ? text : `\u2068${text}\u2069`);
