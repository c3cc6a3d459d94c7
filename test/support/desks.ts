import { countOver, DAY, HOUR, WEEK } from "../../src/ops/alarms/cadence.ts";

// Simulated desks. Time is in minutes from a Monday at 00:00 UTC.

export const WEEKS = 8;
export const END = WEEKS * WEEK;
/** The Sunday that ends week five. */
export const CLOCKS_CHANGE = 5 * WEEK - DAY + HOUR;

/** Numbers from 0 up to 1: a counter, hashed. */
export function randomFrom(seed) {
  let count = Math.imul(seed, 0x2545f491);
  return () => {
    count = (count + 0x9e3779b9) | 0;
    let bits = Math.imul(count ^ (count >>> 16), 0x7feb352d);
    bits = Math.imul(bits ^ (bits >>> 15), 0x846ca68b);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

const gaussian = (random) => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());

export function poisson(random, mean) {
  if (mean > 50) return Math.max(0, Math.round(mean + Math.sqrt(mean) * gaussian(random)));
  let arrivals = 0;
  const gap = () => -Math.log(1 - random());
  for (let time = gap(); time < mean; time += gap()) arrivals++;
  return arrivals;
}

const isWeekend = (minute) => minute % WEEK >= 5 * DAY;

/** 9:00 to 17:00 on weekdays, on a clock that moves by `change` minutes. */
export function isOpen(minute, change = 0) {
  const local = minute + (minute >= CLOCKS_CHANGE ? change : 0);
  return !isWeekend(local) && local % DAY >= 9 * HOUR && local % DAY < 17 * HOUR;
}

/** Trades a minute: from 40 at night to 200 at noon, and half of that at weekends. */
export const busy = (minute) => (120 - 80 * Math.cos((2 * Math.PI * minute) / DAY)) * (isWeekend(minute) ? 0.5 : 1);
export const officeHours = (change) => (minute) => (isOpen(minute, change) ? 2 : 0);
export const tenADay = (minute) => (isOpen(minute) ? 10 / (8 * HOUR) : 0);

const dailyVolumes = (random) => Array.from({ length: 7 * WEEKS }, () => Math.exp(0.294 * gaussian(random) - 0.043));

/**
 * Each day's volume has a standard deviation of 30%. The quotes do not follow it, so they excuse no slow day: by
 * default three are issued for each trade of an average day. `batch` trades arrive at a time.
 */
export function simulate(seed, tradeRate, { quoteRate = (minute) => 3 * tradeRate(minute), batch = 1 } = {}) {
  const random = randomFrom(seed);
  const volumes = dailyVolumes(random);
  const [trades, quotes] = [new Int32Array(END), new Int32Array(END)];
  for (let minute = 0; minute < END; minute++) {
    trades[minute] = batch * poisson(random, (volumes[Math.floor(minute / DAY)] * tradeRate(minute)) / batch);
    quotes[minute] = poisson(random, quoteRate(minute));
  }
  return { start: 0, trades: countOver(0, trades), quotes: countOver(0, quotes) };
}

/** The same count, scaled between two times. */
export const scaled = (count, share, start, end = END) => {
  const inside = (minute) => Math.min(Math.max(minute, start), end);
  return (from, to) => count(from, to) - Math.round((1 - share) * count(inside(from), inside(to)));
};

/** Office hours that open at this hour of the first weeks' UTC, with a fifth of the trades in the hour of lunch. */
const office = (opens, change) => (minute) => {
  const local = minute + (9 - opens) * HOUR;
  if (local < 0 || !isOpen(local, change)) return 0;
  return isOpen(local - 3.5 * HOUR, change) && isOpen(local + 3.5 * HOUR, change) ? 0.2 : 1;
};

/** When the five steady counterparties trade, as shares of once a minute. */
export const STEADY = [() => 1, () => 1, office(9, HOUR), office(8, HOUR), office(14, -HOUR)];

/**
 * A desk with 300 counterparties, as the minutes of each one's trades. The first five are `STEADY`. The others trade
 * between once in a fortnight and 50 times a day, most of them in office hours. Each has daily volumes of its own.
 */
export function simulateCounterparties(seed) {
  const random = randomFrom(seed);
  return Array.from({ length: 300 }, (_, i) => {
    const isAllDay = i % 10 === 0;
    const hours = STEADY[i] ?? (isAllDay ? () => 1 : office(8 + (i % 3), HOUR));
    const rate = STEADY[i] ? 1 : (0.1 * 500 ** random()) / (isAllDay ? DAY : 8 * HOUR);
    const volumes = dailyVolumes(random);
    // Poisson arrivals at the highest rate, thinned to that of the moment.
    const [most, trades] = [Math.max(...volumes), []];
    for (let time = 0; ; ) {
      time -= Math.log(1 - random()) / (rate * most);
      if (time >= END) return trades;
      const minute = Math.floor(time);
      if (random() * most < volumes[Math.floor(minute / DAY)] * hours(minute)) trades.push(minute);
    }
  });
}

export function countOf(minutes) {
  const amounts = new Int32Array(END);
  for (const minute of minutes) amounts[minute]++;
  return countOver(0, amounts);
}
