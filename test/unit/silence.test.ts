import { describe, expect, test } from "vitest";
import { DAY, HOUR, judgeCadence, WEEK } from "../../src/ops/alarms/cadence.ts";
import { judgeSilence, REST_AFTER_TRADE } from "../../src/ops/alarms/silence.ts";
import { countOf, END, randomFrom, STEADY, scaled, simulateCounterparties } from "../support/desks.ts";

const SEEDS = Array.from({ length: Number(process.env.CADENCE_SEEDS ?? 1) }, (_, i) => i + 1);
const STOPS_PER_SEED = 300;
const NEVER = Number.NEGATIVE_INFINITY;

const desks = SEEDS.map((seed) => {
  const counterparties = simulateCounterparties(seed);
  return { seed, counterparties, desk: { start: 0, trades: countOf(counterparties.flat()) } };
});

/** Judges one counterparty when a worker would, and gives the minutes at which it became silent and ceased to be. */
function watch(desk, trades, from, to, stoppedAt = (_now) => NEVER) {
  const changes = { rose: [], cleared: [] };
  let [silentAt, judgeAt] = [null, from];
  for (let now = from; now < to; ) {
    const wasSilent = silentAt !== null;
    ({ silentAt, judgeAt } = judgeSilence(desk, { trades, silentAt, stoppedAt: stoppedAt(now) }, now));
    if (wasSilent !== (silentAt !== null)) changes[wasSilent ? "cleared" : "rose"].push(now);
    if (silentAt !== null)
      do now++;
      while (now < judgeAt && trades(now - 1, now) === 0);
    else for (now = judgeAt; trades(now - REST_AFTER_TRADE, now) > 0; ) now++;
  }
  return changes;
}

/** The desk and one counterparty, with that one's trades gone between two times. */
function withStop(desk, trades, from, to) {
  const stopped = scaled(trades, 0, from, to);
  return [{ ...desk, trades: (a, b) => desk.trades(a, b) - trades(a, b) + stopped(a, b) }, stopped];
}

const report = (line) => process.env.CADENCE_SEEDS && console.log(line);

describe("on desks with 300 counterparties, over eight weeks", { timeout: 60_000 * SEEDS.length }, () => {
  test("there is at most one false alarm", () => {
    const alarms = desks.map(({ desk, counterparties }) =>
      counterparties.reduce((sum, minutes) => sum + watch(desk, countOf(minutes), 2 * WEEK, END).rose.length, 0),
    );
    report(`false alarms, by seed: ${alarms}`);
    expect(Math.max(...alarms)).toBeLessThanOrEqual(1);
  });

  test("a steady one's stop is caught within an hour", () => {
    const times = desks.flatMap(({ seed, desk, counterparties }) => {
      const random = randomFrom(-seed);
      return STEADY.flatMap((hours, i) => {
        const [trades, caught] = [countOf(counterparties[i]), []];
        while (caught.length < STOPS_PER_SEED / STEADY.length) {
          const stop = 2 * WEEK + Math.floor(random() * (END - 2 * WEEK - DAY));
          // It would have gone on once a minute for that hour. A week's first hour looks like a change of clocks.
          const isFair =
            hours(stop) === 1 && hours(stop + HOUR) === 1 && (stop % WEEK >= DAY || hours(stop - HOUR) > 0);
          if (!isFair) continue;
          const [rose = Infinity] = watch(...withStop(desk, trades, stop), stop - 2 * HOUR, stop + 4 * HOUR).rose;
          caught.push(rose - stop);
        }
        return caught;
      });
    });
    times.sort((a, b) => a - b);
    const [median, p99, slowest] = [0.5, 0.99, 1].map((share) => times[Math.ceil(share * times.length) - 1]);
    report(`${times.length} stops: median ${median}, 99% ${p99}, slowest ${slowest}`);
    // A worker and an edge add most of a minute. By rare chance, the weeks before were too slow to expect enough.
    const late = times.filter((minutes) => minutes >= HOUR);
    report(`${late.length} took over an hour`);
    expect(late.length).toBeLessThanOrEqual(times.length / 2000);
  });

  test.each([10, 45, 5 * HOUR, DAY])("an outage of %i minutes is the desk's alone, also when it ends", (minutes) => {
    for (const { seed, desk, counterparties } of desks) {
      const start = 4 * WEEK + (1 + (seed % 3)) * DAY + 10 * HOUR + seed;
      const out = (count) => scaled(count, 0, start, start + minutes);
      const down = { start: 0, trades: out(desk.trades) };
      const silent = counterparties.filter(
        (trades) => watch(down, out(countOf(trades)), start - HOUR, start + minutes + DAY).rose.length > 0,
      );
      expect(silent.length, `seed ${seed}`).toBeLessThanOrEqual(minutes === DAY ? 1 : 0);
      if (minutes > 10) expect(judgeCadence(down, start + 30).kind).toBe("dropped");
    }
  });
});

describe("a counterparty that trades round the clock", () => {
  const [{ desk, counterparties }] = desks;
  const [trades, noon] = [countOf(counterparties[0]), 6 * WEEK + 2 * DAY + 12 * HOUR];

  test("is silent from its stop until it is back, with no break", () => {
    const back = noon + 4 * DAY;
    const { rose, cleared } = watch(...withStop(desk, trades, noon, back), noon, back + DAY);
    expect([rose.length, cleared.length]).toEqual([1, 1]);
    expect(cleared[0] - back).toBeGreaterThan(0);
    expect(cleared[0] - back).toBeLessThan(15);
  });

  test("is not silent while it is halted, nor until it has had time to trade again", () => {
    const lifted = noon + 3 * HOUR;
    const stoppedAt = (now) => Math.min(now, lifted);
    const [rose] = watch(...withStop(desk, trades, noon), noon, lifted + HOUR, stoppedAt).rose;
    expect(rose - lifted).toBeGreaterThan(10);
  });

  test("is named if it alone stays away after an outage of the desk", () => {
    const [others, stopped] = withStop(desk, trades, noon);
    const down = { start: 0, trades: scaled(others.trades, 0, noon, noon + HOUR) };
    expect(watch(down, stopped, noon, noon + 2 * HOUR).rose).toEqual([expect.toSatisfy((at) => at > noon + HOUR)]);
  });
});
