import {
  type Count,
  DAY,
  DROPPED_SHARE,
  EVIDENCE,
  type History,
  HOUR,
  judgeCadence,
  pastWeeks,
  sameTimeInPastWeeks,
  usualOf,
  WEEK,
} from "./cadence.ts";

// The cadence rule for one counterparty. Times are minutes since the epoch.

/** A counterparty that is not silent is left alone for this long after a trade: the rule's shortest window. */
export const REST_AFTER_TRADE = 3;
/** Between two judgements, at least this many of a counterparty's trades usually come, or an hour passes. */
const TRADES_BETWEEN = 3;
/**
 * Among hundreds that trade some 25 times a day, one often has a slow day that would pass for a stop. Any lower, and
 * the stop of one that trades once a minute could take over an hour to catch.
 */
const LEAST_PACE = 0.7;
/**
 * An outage is sought in parts of a window, where the others usually have at least a few trades. It excuses a silence
 * if it took more than this share of the counterparty's usual trades.
 */
const OUTAGE = { partMinutes: 15, leastUsual: 3, share: 0.2 };

export interface Standing {
  trades: Count;
  /** When it was last suspended or halted. */
  stoppedAt: number;
  /** When it was last found silent, if it counts as silent. */
  silentAt: number | null;
}

/** Whether a counterparty counts as silent now, and when that is next worth asking unless it trades first. */
export function judgeSilence(desk: History, standing: Standing, now: number) {
  const { trades, stoppedAt } = standing;
  const wasSilentAt = standing.silentAt !== null && standing.silentAt > stoppedAt ? standing.silentAt : null;
  // Its quotes are left out: a counterparty that asks for its prices stops asking when it breaks.
  const history = { start: desk.start, trades, leastPace: LEAST_PACE };
  if (wasSilentAt === null && isTooRare(history, now)) return { silentAt: null, judgeAt: now + HOUR };

  const thens = sameTimeInPastWeeks(history, now);
  const cadence = judgeCadence(history, now, thens);
  if (cadence.kind === "dropped" && now - cadence.minutes > stoppedAt) {
    const others: Count = (from, to) => desk.trades(from, to) - trades(from, to);
    if (deskWentOn(trades, others, now, thens, cadence.minutes)) return { silentAt: now, judgeAt: now + HOUR };
  }
  if (wasSilentAt !== null) {
    const isBack = cadence.kind === "normal" && trades(wasSilentAt, now) > 0;
    if (!isBack && now - wasSilentAt < WEEK) return { silentAt: wasSilentAt, judgeAt: now + HOUR };
  }
  return { silentAt: null, judgeAt: now + minutesUntilTelling(trades, now, thens) };
}

/** Most counterparties never have enough trades in a day for the rule, and this is far quicker than asking it. */
function isTooRare(history: History, now: number): boolean {
  // The longest window, with room for a change of clocks and for the hour until the next judgement.
  return usualOf(history.trades, pastWeeks(history, now), DAY + 3 * HOUR, -2 * HOUR) < EVIDENCE;
}

/** Whether the rest of the desk traded when a counterparty should have, as it does not in an outage or on a holiday. */
function deskWentOn(trades: Count, others: Count, now: number, thens: number[], minutes: number): boolean {
  const usual = (length: number, ago: number) => usualOf(others, thens, length, ago);
  const stopped = (length: number, ago: number) =>
    others(now - ago - length, now - ago) <= DROPPED_SHARE * usual(length, ago);
  // Just after an outage, the others have traded only in the second half of the window.
  const half = Math.ceil(minutes / 2);
  if (stopped(half, 0) || stopped(half, minutes - half)) return false;

  // A long window can hold a whole outage.
  const length = Math.min(half, OUTAGE.partMinutes);
  let [missed, all] = [0, 0];
  for (let ago = 0; ago < minutes; ago += length) {
    const due = thens.reduce((sum, then) => sum + trades(then - ago - length, then - ago), 0);
    if (usual(length, ago) >= OUTAGE.leastUsual && stopped(length, ago)) missed += due;
    all += due;
  }
  return missed <= OUTAGE.share * all;
}

/** Silence tells nothing until enough trades would usually have come since the last. */
function minutesUntilTelling(trades: Count, now: number, thens: number[]): number {
  let quiet = 0;
  for (let step = 1024; step >= 1; step /= 2) if (trades(now - quiet - step, now) === 0) quiet += step;
  let wait = 1;
  for (; wait < HOUR; wait = Math.ceil(1.2 * wait)) {
    const usual = (minutes: number) => usualOf(trades, thens, minutes, -wait);
    if (usual(wait) >= TRADES_BETWEEN && usual(Math.min(quiet + wait, DAY)) >= EVIDENCE) break;
  }
  return Math.min(wait, HOUR);
}
