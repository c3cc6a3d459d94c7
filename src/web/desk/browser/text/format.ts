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

/** A length of time in full, as in "1 hour 30 minutes". */
export function duration(seconds: number): string {
  const isDays = seconds > 86_400;
  const parts = {
    day: isDays ? Math.floor(seconds / 86_400) : 0,
    hour: Math.floor((isDays ? seconds % 86_400 : seconds) / 3600),
    minute: Math.floor(seconds / 60) % 60,
    second: seconds % 60,
  };
  return Object.entries(parts)
    .flatMap(([unit, count]) => (count > 0 ? counted(count, unit) : []))
    .join(" ");
}

const DAY = { day: "numeric", month: "short", year: "numeric" } as const;
const MINUTE = { hour: "2-digit", minute: "2-digit" } as const;
const TIME = new Intl.DateTimeFormat("en-GB", { ...MINUTE, second: "2-digit" });
const DATE = new Intl.DateTimeFormat("en-GB", DAY);
const BOUNDARY = new Intl.DateTimeFormat("en-GB", { ...DAY, ...MINUTE, timeZoneName: "short" });

/** In this machine's time zone. */
export const dated = (time: string | number) => `${DATE.format(new Date(time))} ${TIME.format(new Date(time))}`;

/** In this machine's time zone, and with the date unless that is today. */
export function moment(time: string | number): string {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? TIME.format(date) : dated(time);
}

/** A time that decides what is in and what is out, with its date and this machine's time zone. */
export const boundary = (time: Date) => BOUNDARY.format(time);

/** Today in this machine's time zone, as in 2030-01-31. */
export function today(): string {
  const now = new Date();
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** Joins sentences that have no full stops of their own, and leaves out those that do not apply. */
export const sentences = (...parts: (string | false | null | undefined)[]) => parts.filter(Boolean).join(". ");

/** Keeps a right-to-left name from reordering the figures beside it, as <bdi> does in markup. */
export const isolated = (text: string) => (/^[ -ɏ]*$/.test(text) ? text : `\u2068${text}\u2069`);
