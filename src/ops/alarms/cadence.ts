// Whether trades have stopped coming at their usual rate. Times are minutes since the epoch.

/** How many there were from one minute up to another. */
export type Count = (from: number, to: number) => number;

export interface History {
  /** When the records begin. */
  start: number;
  trades: Count;
  /** Left out, a lack of quotes excuses no drop. */
  quotes?: Count;
  /** The slowest that a day is taken to be. If it is given, a day is taken to be that slow where too few trades come to tell. */
  leastPace?: number;
}

export type Cadence =
  | { kind: "dropped"; minutes: number; trades: number; usual: number }
  | { kind: "normal" }
  /** Too little is expected, or has happened, to tell. */
  | { kind: "unclear" };

export const HOUR = 60;
export const DAY = 24 * HOUR;
export const WEEK = 7 * DAY;
export const WEEKS_COMPARED = 5;
const MIN_WEEKS = 2;

/** A drop is to this share of what was expected, or less. */
export const DROPPED_SHARE = 0.1;
/** Silence is a drop once this many trades were expected. Chance would take years to give such a gap. */
export const EVIDENCE = 20;
/** Trading is normal while its last few trades came at this share of the expected rate, or more. */
const NORMAL = { trades: 3, share: 0.25 };
/** Fewer quotes or a slow day lower what is expected. They are counted up by this, so that chance delays no alarm. */
const MARGIN = 1.25;
/** A day's pace is taken over this long, and excuses no more than this. */
const PACE = { minutes: 2 * HOUR, least: 0.5 };
/** People take this long to answer a quote. */
const ANSWER_MINUTES = 10;
/** A window's quotes are weighed in this many parts. */
const PARTS = 6;
/** Lone arrivals can look like clumps this much larger, by chance. */
const CLUMP_MARGIN = 0.5;
/** A week is moved only for a clearly better fit. After a holiday, all fit equally badly. */
const UNMOVED_FAVOUR = 0.9;
/** Days are compared in steps of this length. */
const FIT_MINUTES = 30;

/** From three minutes to a day, each about a tenth longer than the last. */
const WINDOWS = [3];
for (let minutes = 4; minutes <= DAY; minutes = Math.ceil(minutes * 1.1)) WINDOWS.push(minutes);

export function judgeCadence(history: History, now: number, thens = sameTimeInPastWeeks(history, now)): Cadence {
  if (thens.length < MIN_WEEKS) return { kind: "normal" };

  let sawEnough = false;
  for (const minutes of WINDOWS) {
    const [trades, usual] = [history.trades(now - minutes, now), usualOf(history.trades, thens, minutes)];
    const isFirstWithEnough: boolean = !sawEnough && trades >= NORMAL.trades;
    sawEnough ||= isFirstWithEnough;
    if (isFirstWithEnough && trades >= NORMAL.share * usual) return { kind: "normal" };
    if (usual < EVIDENCE || trades > DROPPED_SHARE * usual) continue;

    const expected = usual * Math.min(shareQuoted(history, now, thens, minutes), pace(history, now, thens, minutes));
    if (trades > DROPPED_SHARE * expected) continue;
    const clump = median(thens.map((then) => clumpSize(history.trades, then, Math.max(minutes, HOUR))));
    // The square root of a count varies equally at every rate.
    const evidence = (Math.sqrt(expected) - Math.sqrt(trades)) ** 2 / clump;
    if (evidence >= EVIDENCE) return { kind: "dropped", minutes, trades, usual };
  }
  return { kind: "unclear" };
}

export const usualOf = (count: Count, thens: number[], minutes: number, ago = 0) =>
  median(thens.map((then) => count(then - ago - minutes, then - ago)));

/** How slow the day already was before a window. Gaps are longer on a slow day. */
function pace({ trades, leastPace }: History, now: number, thens: number[], minutes: number): number {
  const usual = usualOf(trades, thens, PACE.minutes, minutes);
  if (usual < EVIDENCE) return leastPace ?? 1;
  return Math.max(leastPace ?? PACE.least, (MARGIN * trades(now - minutes - PACE.minutes, now - minutes)) / usual);
}

/** For what share of a window's usual trades the desk issued the quotes. */
function shareQuoted({ trades, quotes }: History, now: number, thens: number[], minutes: number) {
  if (!quotes) return 1;
  /** Quotes may be issued long before they trade, so this looks back as far as it usually takes to find enough. */
  const quoting = (length: number, ago: number): number => {
    const needed = Math.max(EVIDENCE, usualOf(trades, thens, length, ago) / 2);
    for (let span = length; ; span = Math.min(2 * span, DAY)) {
      const usual = usualOf(quotes, thens, span, ago);
      if (usual < needed && span < DAY) continue;
      return Math.min(1, (MARGIN * quotes(now - ago - span, now - ago)) / Math.max(usual, needed));
    }
  };
  const overall = quoting(minutes, 0);
  if (overall === 0) return 0;

  // Part by part too, since quotes that came late in the window could not make trades early in it.
  const length = Math.ceil(minutes / PARTS);
  let [quoted, all] = [0, 0];
  for (let ago = 0; ago < minutes; ago += length) {
    const usual = usualOf(trades, thens, length, ago);
    quoted += usual * quoting(length, ago + ANSWER_MINUTES);
    all += usual;
  }
  return Math.min(overall, quoted / (all || 1));
}

/** This minute of each week that is compared, as far back as the records go. */
export const pastWeeks = ({ start }: History, now: number) =>
  Array.from({ length: WEEKS_COMPARED }, (_, i) => now - (i + 1) * WEEK).filter((then) => then >= start);

/** No time zone is known, so each week may be an hour off. It is put where it best fits the last 24 hours. */
export function sameTimeInPastWeeks(history: History, now: number): number[] {
  const { trades } = history;
  const level = (end: number, i: number) => Math.sqrt(trades(end - (i + 1) * FIT_MINUTES, end - i * FIT_MINUTES));
  const lately = Array.from({ length: DAY / FIT_MINUTES }, (_, i) => level(now, i));
  const misfit = (then: number) => lately.reduce((sum, ours, i) => sum + (ours - level(then, i)) ** 2, 0);
  return pastWeeks(history, now).map((then) => {
    const fits = [then, then - HOUR, then + HOUR].map((time) => ({
      time,
      misfit: misfit(time) * (time === then ? UNMOVED_FAVOUR : 1),
    }));
    return fits.reduce((best, fit) => (fit.misfit < best.misfit ? fit : best)).time;
  });
}

/** How many trades tend to come together, going by how much one minute differs from the next. A batch is one arrival. */
function clumpSize(trades: Count, end: number, minutes: number): number {
  let squares = 0;
  for (let at = end - minutes; at < end; at++) squares += (trades(at, at + 1) - trades(at - 1, at)) ** 2;
  return Math.max(1, squares / (2 * trades(end - minutes, end) || 1) - CLUMP_MARGIN);
}

function median(values: number[]): number {
  values.sort((a, b) => a - b);
  return ((values[(values.length - 1) >> 1] ?? 0) + (values[values.length >> 1] ?? 0)) / 2;
}

/** A `Count` over the amounts of consecutive minutes, the first of which is `start`. */
export function countOver(start: number, amounts: ArrayLike<number>): Count {
  const sums = new Float64Array(amounts.length + 1);
  for (let i = 0; i < amounts.length; i++) sums[i + 1] = (sums[i] ?? 0) + (amounts[i] ?? 0);
  const before = (minute: number) => sums[Math.max(0, Math.min(minute - start, amounts.length))] ?? 0;
  return (from, to) => before(to) - before(from);
}
