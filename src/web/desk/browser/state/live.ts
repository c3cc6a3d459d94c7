import { useEffect, useState } from "preact/hooks";
import type { CallOptions, Firmquote } from "../../../../client/index.ts";
import type { Subject } from "./feed.ts";
import { type Session, useSession } from "./session.ts";

/** A read that takes longer leaves what is on the screen marked as out of date. */
const LATE_MS = 3000;
/** Between two reads. Within these bounds it is four times as long as the last took, to spare the server. */
const [MIN_REST_MS, MAX_REST_MS] = [300, 5000];

export interface Live<T> {
  /** Absent until the first answer. */
  data?: T | undefined;
  stale?: boolean;
  error?: unknown;
}

export interface Query<T> {
  read(client: Firmquote, options: CallOptions): Promise<T>;
  /** What `read` depends on, as JSON. When it changes, the old data is dropped. */
  inputs?: unknown;
  /** When this changes it reads again at once, and keeps the old data until then. */
  extent?: unknown;
  /** The events that make it read again. */
  on: Subject[];
  /** Not every change has an event, so it also reads this often. */
  everyMs?: number;
  paused?: boolean;
}

/** Reads something from the API, and keeps it current. */
export function useLive<T>(query: Query<T>): Live<T> {
  const session = useSession();
  const inputs = JSON.stringify(query.inputs ?? null);
  const [state, setState] = useState<Live<T> & { inputs?: string }>({});
  useEffect(() => {
    const report = (live: Live<T>) => setState((old) => ({ ...(old.inputs === inputs && old), ...live, inputs }));
    return query.paused ? undefined : keepReading(session, query, report);
  }, [session, inputs, query.extent, query.paused]);
  return state.inputs === inputs ? state : {};
}

/** One read at a time, however many events come. Gives back the way to stop. */
function keepReading<T>(session: Session, { read, on, everyMs = 10_000 }: Query<T>, report: (live: Live<T>) => void) {
  const stop = new AbortController();
  const { signal } = stop;
  let timer: ReturnType<typeof setTimeout> | undefined;
  let reading = false;
  let wanted: "no" | "after a rest" | "at once" = "no";
  let restedAt = 0;

  function schedule() {
    const restMs = restedAt - performance.now();
    clearTimeout(timer);
    timer = setTimeout(run, { no: Math.max(everyMs, restMs), "after a rest": restMs, "at once": 0 }[wanted]);
  }

  async function run() {
    const startedAt = performance.now();
    [reading, wanted] = [true, "no"];
    timer = setTimeout(() => report({ stale: true }), LATE_MS);
    const live: Live<T> = await read(session.client, { signal }).then(
      (data) => ({ data, stale: false, error: undefined }),
      (error) => ({ stale: true, error }),
    );
    if (signal.aborted) return;
    report(live);
    session.noteError(live.error);
    const now = performance.now();
    restedAt = now + Math.min(Math.max(4 * (now - startedAt), MIN_REST_MS), MAX_REST_MS);
    reading = false;
    schedule();
  }

  const stopListening = session.feed.changed.listen((subject) => {
    if (subject === "everything") wanted = "at once";
    else if (wanted === "no" && on.includes(subject)) wanted = "after a rest";
    else return;
    if (!reading) schedule();
  });
  run();
  return () => {
    stop.abort();
    stopListening();
    clearTimeout(timer);
  };
}

/** The first items of a list. No later page is asked for. */
export async function take<T>(count: number, list: AsyncIterable<T>): Promise<T[]> {
  const items: T[] = [];
  for await (const item of list) if (items.push(item) >= count) break;
  return items;
}
