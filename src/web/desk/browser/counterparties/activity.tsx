import { useMemo } from "preact/hooks";
import type { Activity } from "../../../../client/index.ts";
import { MAX_LISTED } from "../state/directory.ts";
import { type Live, take, useLive } from "../state/live.ts";
import { amount } from "../text/format.ts";
import { refusalWords } from "../text/refusals.ts";
import { Moment } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";

/** Activity has no events, and is itself this far behind. */
const EVERY_MS = 15_000;

/** Every counterparty's activity, by its id. */
export function useActivities(): Map<string, Activity> {
  const { data } = useLive({
    on: [],
    everyMs: EVERY_MS,
    read: (client, options) => take(MAX_LISTED, client.listActivity({ limit: 1000 }, options)),
  });
  return useMemo(() => new Map(data?.map((activity) => [activity.counterpartyId, activity])), [data]);
}

export const refusalsOf = (activity: Activity | undefined) =>
  activity?.refused.reduce((sum, { count }) => sum + count, 0) ?? 0;

const TimeOrNever = ({ time }: { time: string | null }) => (time ? <Moment time={time} /> : <>Never</>);

/** For a row of a list. */
export function LastCall({ activity }: { activity: Activity | undefined }) {
  if (!activity) return null;
  const refusals = refusalsOf(activity);
  return (
    <>
      <TimeOrNever time={activity.lastSeenAt} />
      {refusals > 0 && (
        <div>
          <span class="badge doubtful">{amount(String(refusals))} refused</span>
        </div>
      )}
    </>
  );
}

const COLUMNS: Column<Activity["refused"][number]>[] = [
  { head: "Refused as", kind: "name", cell: ({ code }) => <code>{code}</code> },
  { head: "In the last day", kind: "number", cell: ({ count }) => amount(String(count)) },
  { head: "Latest", cell: ({ lastAt }) => <Moment time={lastAt} /> },
];

export const useActivity = (counterpartyId: string) =>
  useLive({
    inputs: counterpartyId,
    on: [],
    everyMs: EVERY_MS / 3,
    read: (client, options) => client.getActivity(counterpartyId, options),
  });

/** Each has its line before it is read, so that nothing below it moves. */
export const activityFacts = ({ data }: Live<Activity>) => ({
  "Last call": data ? <TimeOrNever time={data.lastSeenAt} /> : "…",
  "Last trade": data ? <TimeOrNever time={data.lastTradeAt} /> : "…",
  "Refused in a day": data ? amount(String(refusalsOf(data))) : "…",
});

export function Refusals({ activity: { data, error } }: { activity: Live<Activity> }) {
  if (!data) return <p class="empty">{error ? refusalWords(error) : "Reading…"}</p>;
  return (
    <Table
      label="Refusals"
      columns={COLUMNS}
      rows={data.refused}
      keyOf={({ code }) => code}
      empty="Nothing was refused in the last day."
    />
  );
}
