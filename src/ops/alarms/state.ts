import type { Instant } from "../../platform/time.ts";
import { ACTIONS, ALARM_NAMES, type Alarm, type Named, type Verdicts } from "./alarm.ts";

/** While the receiver is down, the oldest notices beyond these are dropped. */
const MAX_UNSENT = 100;

export interface Notice extends Alarm {
  state: "raised" | "cleared";
  text: string;
}

/** What the edges share, so that each alarm has one `since` and one notice. */
export interface AlarmState {
  /** Of two copies, the one with the higher revision counts. */
  revision: number;
  raised: Alarm[];
  unsent: Notice[];
}

export const latest = (journals: AlarmState[]) => journals.reduce((a, b) => (b.revision > a.revision ? b : a));

/** Revisions follow the time, so that of edges that were cut off from each other, the last to write wins. */
export function revise(journal: AlarmState, changes: Partial<AlarmState>, now: Instant): AlarmState {
  return { ...journal, ...changes, revision: Math.max(journal.revision + 1, Date.parse(now)) };
}

/** The alarms that stand after these verdicts. An alarm with no verdict stays as it was. */
export function raisedAfter(before: Alarm[], verdicts: Verdicts, named: Named, now: Instant): Alarm[] {
  return ALARM_NAMES.flatMap((name) => {
    const [detail, known] = [verdicts[name], before.find((alarm) => alarm.name === name)];
    if (detail === undefined) return known ?? [];
    if (detail === null) return [];
    return { name, since: known?.since ?? now, detail, action: ACTIONS[name], counterpartyIds: named[name] };
  });
}

/**
 * What to record and send, if anything has changed. An alarm that names a further counterparty rises anew, with a new
 * `since`, or a receiver would take its notice for a repeat. The more it has named, the longer that waits, so that a
 * fault which reaches them one by one sends few notices. Until then, the record names only those that were told.
 */
export function changesOf(before: Alarm[], after: Alarm[], now: Instant, renoticeMs: number) {
  const notices = noticesOf(before, after);
  let hasShrunk = false;
  const raised = after.map((alarm) => {
    const told = before.find(({ name }) => name === alarm.name)?.counterpartyIds;
    if (!told || !alarm.counterpartyIds) return alarm;
    const remaining = told.filter((id) => alarm.counterpartyIds?.includes(id));
    hasShrunk ||= remaining.length < told.length;
    const isDue = Date.parse(now) - Date.parse(alarm.since) >= renoticeMs * told.length;
    if (remaining.length === alarm.counterpartyIds.length || !isDue) return { ...alarm, counterpartyIds: remaining };
    const anew = { ...alarm, since: now };
    notices.push(...noticesOf([], [anew]));
    return anew;
  });
  return notices.length > 0 || hasShrunk ? { raised, notices } : undefined;
}

/** A notice for each alarm that rose or cleared. */
export function noticesOf(before: Alarm[], after: Alarm[]): Notice[] {
  const missingFrom = (alarms: Alarm[]) => (alarm: Alarm) => !alarms.some(({ name }) => name === alarm.name);
  return [
    ...before.filter(missingFrom(after)).map((alarm): Notice => {
      return { ...alarm, state: "cleared", text: `firmquote: ${alarm.name} has cleared. It rose at ${alarm.since}.` };
    }),
    ...after.filter(missingFrom(before)).map((alarm): Notice => {
      return { ...alarm, state: "raised", text: `firmquote: ${alarm.name}. ${alarm.detail} ${alarm.action}` };
    }),
  ];
}

export const enqueue = ({ unsent }: AlarmState, notices: Notice[]) => [...unsent, ...notices].slice(-MAX_UNSENT);
