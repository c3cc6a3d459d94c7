import { describe, expect, test } from "vitest";
import { DAY, HOUR, judgeCadence, WEEK } from "../../src/ops/alarms/cadence.ts";
import {
  busy,
  CLOCKS_CHANGE,
  END,
  isOpen,
  officeHours,
  randomFrom,
  scaled,
  simulate,
  tenADay,
} from "../support/desks.ts";
import { THOROUGH } from "../support/thorough.ts";

const SEEDS = Array.from({ length: Number(process.env.CADENCE_SEEDS ?? 1) }, (_, i) => i + 1);
/** A thorough run judges every minute, and any other a sample. */
const [STRIDE, STOPS_PER_SEED] = THOROUGH || SEEDS.length > 1 ? [1, 300] : [23, 60];
const timeout = 60_000 * SEEDS.length;

/** The minutes at which the rule finds a drop. */
function drops(history, from = 0, to = END) {
  const minutes = [];
  for (let now = from; now < to; now += STRIDE) if (judgeCadence(history, now).kind === "dropped") minutes.push(now);
  return minutes;
}

function minutesToCatch(history, stop, share = 0) {
  const stopped = { ...history, trades: scaled(history.trades, share, stop) };
  for (let minutes = 1; minutes <= 3 * HOUR; minutes++) {
    if (judgeCadence(stopped, stop + minutes).kind === "dropped") return minutes;
  }
  return Number.POSITIVE_INFINITY;
}

/** Stops trading at random times after the second week, and gives the longest that it took to notice. */
function slowestCatch(name, rate, isFair, options) {
  const times = SEEDS.flatMap((seed) => {
    const [history, random, stops] = [simulate(seed, rate, options), randomFrom(-seed), []];
    while (stops.length < STOPS_PER_SEED) {
      const stop = 2 * WEEK + Math.floor(random() * (END - 2 * WEEK - 3 * HOUR));
      if (isFair(stop)) stops.push(stop);
    }
    return stops.map((stop) => minutesToCatch(history, stop));
  }).sort((a, b) => a - b);
  const [median, p99, slowest] = [0.5, 0.99, 1].map((share) => times[Math.ceil(share * times.length) - 1]);
  if (SEEDS.length > 1) console.log(`${name}: ${times.length} stops; median ${median}, 99% ${p99}, slowest ${slowest}`);
  return slowest;
}

describe("over eight weeks", { timeout }, () => {
  test.each([
    ["a busy desk", busy],
    ["an office-hours desk whose clocks go forward", officeHours(HOUR)],
    [
      "an office-hours desk whose clocks go back, and which quotes all night",
      officeHours(-HOUR),
      { quoteRate: () => 6 },
    ],
    ["a desk with ten trades a day", tenADay],
    ["a desk whose trades come a hundred at a time", () => 20, { batch: 100 }],
  ])("there is no false alarm at %s", (_, rate, options) => {
    for (const seed of SEEDS) expect(drops(simulate(seed, rate, options)), `seed ${seed}`).toEqual([]);
  });

  // An edge learns of a minute only when it is over, so the rule itself must be quicker than what is promised.
  test("a stop at the busy desk is caught within 5 minutes, at any hour", () => {
    expect(slowestCatch("busy", busy, () => true)).toBeLessThanOrEqual(3);
  });

  test.each([HOUR, -HOUR])("a stop at the office-hours desk is caught within 30 minutes (clocks move %i)", (change) => {
    // Silence in the first hour of a week looks just like a change of clocks, and silence at the end of a day like evening.
    const isFair = (stop) =>
      isOpen(stop, change) && isOpen(stop + 30, change) && (stop % WEEK >= DAY || isOpen(stop - HOUR, change));
    expect(slowestCatch(`office hours, ${change}`, officeHours(change), isFair)).toBeLessThanOrEqual(29);
  });
});

describe("at a desk with a history", () => {
  const desk = simulate(1, busy);
  const noon = 6 * WEEK + 2 * DAY + 12 * HOUR;

  test("a fall to a twentieth is a drop, and a fall to a third is not", () => {
    expect(minutesToCatch(desk, noon, 1 / 20)).toBeLessThanOrEqual(5);
    expect(minutesToCatch(desk, noon, 1 / 3)).toBe(Number.POSITIVE_INFINITY);
  });

  test("a drop never counts as normal until trades come again, and then does at once", () => {
    const stopped = { ...desk, trades: scaled(desk.trades, 0, noon, noon + DAY) };
    for (let now = noon + 3; now <= noon + DAY; now += 7) expect(judgeCadence(stopped, now).kind).not.toBe("normal");
    expect(judgeCadence(stopped, noon + DAY + 2).kind).toBe("normal");
  });

  test("a day with no quotes raises nothing, even if trades follow the first new quotes five minutes late", () => {
    const quotes = scaled(desk.quotes, 0, noon, noon + DAY);
    const trades = scaled(desk.trades, 0, noon, noon + DAY + 5);
    expect(drops({ ...desk, quotes, trades }, noon, noon + DAY + HOUR)).toEqual([]);
  });

  test("nor does an afternoon with no quotes, at a desk where nearly every quote trades", () => {
    const keen = simulate(1, officeHours(0), { quoteRate: (minute) => 1.1 * officeHours(0)(minute) });
    const closed = (count) => scaled(count, 0, noon, noon + 12 * HOUR);
    expect(drops({ start: 0, trades: closed(keen.trades), quotes: closed(keen.quotes) }, noon, noon + DAY)).toEqual([]);
  });

  test("a desk that issues a day's quotes each morning is watched, except on a morning with none", () => {
    const quoteRate = (minute) => (isOpen(minute + HOUR) && minute % DAY === 8 * HOUR ? 3000 : 0);
    const morning = simulate(1, officeHours(0), { quoteRate });
    expect(minutesToCatch(morning, noon)).toBeLessThanOrEqual(29);
    const holiday = (count) => scaled(count, 0, noon - 12 * HOUR, noon + 12 * HOUR);
    const closed = { start: 0, trades: holiday(morning.trades), quotes: holiday(morning.quotes) };
    expect(drops(closed, noon - 4 * HOUR, noon + DAY)).toEqual([]);
  });

  test("a stop in the first hour of a week is caught once a change of clocks cannot explain it", () => {
    expect(minutesToCatch(simulate(1, officeHours(0)), CLOCKS_CHANGE + DAY + 8 * HOUR)).toBeLessThanOrEqual(90);
  });

  test("nothing is raised with less than two weeks of it", () => {
    expect(minutesToCatch({ ...desk, start: noon - 13 * DAY }, noon)).toBe(Number.POSITIVE_INFINITY);
  });
});
