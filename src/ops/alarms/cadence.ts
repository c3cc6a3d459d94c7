// Whether trades have stopped coming at their usual rate. Times are minutes since the epoch.

/** How many there were from one minute up to another. */
export type Count = (from: number, to: number) => number;

export interface History {
  /** When the records begin. */
  start: number;
  trades: Count;
  quotes: Count;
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
const DROPPED_SHARE = 0.1;
/** Silence is a drop once this many trades were expected: chance gives that once in e^20 tries. */
const EVIDENCE = 20;
/** Trading is normal while its last few trades came at this share of the expected rate, or more. */
const NORMAL = { trades: 3, share: 0.25 };
/** So that chance in the number of quotes does not delay an alarm. */
const QUOTING_MARGIN = 1.25;
/** People take this long to answer a quote. */
const ANSWER_MINUTES = 10;

/** From three minutes to a day, each about a tenth longer than the last. */
const WINDOWS = [3];
for (let minutes = 4; minutes <= DAY; minutes = Math.ceil(minutes * 1.1)) WINDOWS.push(minutes);

export function judgeCadence(history: History, now: number): Cadence {
  const thens = sameTimeInPastWeeks(history, now);
  if (thens.length < MIN_WEEKS) return { kind: "normal" };
  const usualOf = (count: Count, minutes: number, ago = 0) =>
    lowerMedian(thens.map((then) => count(then - ago - minutes, then - ago)));

  /** How much of its usual quoting the desk did, over as long as it usually takes to issue `enough` quotes. */
  function quoting(minutes: number, ago: number, enough: number): number {
    for (let span = minutes; ; span = Math.min(2 * span, DAY)) {
      const [issued, usual] = [history.quotes(now - ago - span, now - ago), usualOf(history.quotes, span, ago)];
      if (usual >= enough || span === DAY) return issued / Math.max(usual, enough);
    }
  }

  let sawEnough = false;
  for (const minutes of WINDOWS) {
    const [trades, usual] = [history.trades(now - minutes, now), usualOf(history.trades, minutes)];
    const isFirstWithEnough: boolean = !sawEnough && trades >= NORMAL.trades;
    sawEnough ||= isFirstWithEnough;
    if (isFirstWithEnough && trades >= NORMAL.share * usual) return { kind: "normal" };
    if (usual < EVIDENCE || trades > DROPPED_SHARE * usual) continue;

    // Fewer quotes explain fewer trades, and quotes that have only just started again explain nothing yet.
    const earlier = Math.max(ANSWER_MINUTES, minutes >> 1);
    const quoted = Math.min(quoting(minutes, 0, usual / 2), quoting(minutes, earlier, usual / 2));
    const expected = usual * Math.min(1, QUOTING_MARGIN * quoted);
    if (trades > DROPPED_SHARE * expected) continue;
    const clump = lowerMedian(thens.map((then) => clumpSize(history.trades, then, Math.max(minutes, HOUR))));
    // The square root of a count varies equally at every rate.
    const evidence = (Math.sqrt(expected) - Math.sqrt(trades)) ** 2 / clump;
    if (evidence >= EVIDENCE) return { kind: "dropped", minutes, trades, usual };
  }
  return { kind: "unclear" };
}

/** No time zone is known, so each week may be an hour off. It is put where it best fits the last 24 hours. */
function sameTimeInPastWeeks({ start, trades }: History, now: number): number[] {
  function misfit(then: number): number {
    let sum = 0;
    for (let ago = 0; ago < DAY; ago += 30) {
      sum += (Math.sqrt(trades(now - ago - 30, now - ago)) - Math.sqrt(trades(then - ago - 30, then - ago))) ** 2;
    }
    return sum;
  }
  const thens = Array.from({ length: WEEKS_COMPARED }, (_, i) => now - (i + 1) * WEEK);
  return thens
    .filter((then) => then >= start)
    .map((then) => {
      const fits = [then, then - HOUR, then + HOUR].map((time) => ({ time, misfit: misfit(time) }));
      return fits.reduce((best, fit) => (fit.misfit < best.misfit ? fit : best)).time;
    });
}

/** How many trades tend to come together, going by how much one minute differs from the next. A batch is one arrival. */
function clumpSize(trades: Count, end: number, minutes: number): number {
  let squares = 0;
  for (let at = end - minutes; at < end; at++) squares += (trades(at, at + 1) - trades(at - 1, at)) ** 2;
  return Math.max(1, squares / (2 * trades(end - minutes, end) || 1));
}

const lowerMedian = (values: number[]) => values.sort((a, b) => a - b)[(values.length - 1) >> 1] ?? 0;

/** A `Count` over the amounts of consecutive minutes, the first of which is `start`. */
export function countOver(start: number, amounts: ArrayLike<number>): Count {
  const sums = new Float64Array(amounts.length + 1);
  for (let i = 0; i < amounts.length; i++) sums[i + 1] = (sums[i] ?? 0) + (amounts[i] ?? 0);
  const before = (minute: number) => sums[Math.max(0, Math.min(minute - start, amounts.length))] ?? 0;
  return (from, to) => before(to) - before(from);
}
