import { Firmquote, type FirmquoteEvent, NoAnswerError } from "../../../../client/index.ts";
import { Cell } from "./cell.ts";
import { API_URL } from "./storage.ts";

type SubjectOf<Type> = Type extends `${infer Subject}.${string}` ? Subject : never;
/** What an event is about: `trade` for `trade.booked`. */
export type Subject = SubjectOf<FirmquoteEvent["type"]>;

/** More quote events than this in a second would fill a slow line, and tell no more than that trading goes on. */
const FLOOD = 200;
/** In a flood the stream is left for this many seconds, and in each the views of trading read again. */
const POLLED_SECONDS = 10;
const POLLED: Subject[] = ["quote", "accept", "trade", "request", "order", "halt"];

/** Says what has changed. No event is kept: a view reads its own data again, so memory stays level at any rate. */
export class Feed {
  readonly connection = new Cell<"connecting" | "live" | "lost">("connecting");
  readonly changed = new Cell<Subject | "everything">("everything");

  constructor(
    private readonly key: string,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** Only while the tab is shown: a browser has six connections to a host, and hidden tabs would hold them all. */
  follow(): () => void {
    let stream: AbortController | undefined;
    const restart = () => {
      stream?.abort();
      stream = new AbortController();
      this.connection.set("connecting");
      if (!document.hidden) this.#read(stream.signal);
    };
    restart();
    document.addEventListener("visibilitychange", restart);
    return () => {
      document.removeEventListener("visibilitychange", restart);
      stream?.abort();
    };
  }

  async #read(signal: AbortSignal): Promise<void> {
    const lose = () => this.connection.set("lost");
    const onState = (state: "connected" | "reconnecting") => {
      if (state === "reconnecting") return lose();
      this.connection.set("live");
      this.changed.set("everything");
    };
    try {
      const client = new Firmquote({ url: API_URL, key: this.key, onRetry: lose });
      while (!signal.aborted) {
        await this.#tellUntilFlood(client.streamEvents({ after: "now", signal, onState }));
        await this.#poll(signal);
      }
    } catch (error) {
      if (error instanceof NoAnswerError) return;
      lose();
      this.onError(error);
      // As after a restore, which refuses the cursors from before it.
      setTimeout(() => signal.aborted || this.#read(signal), 2000);
    }
  }

  async #tellUntilFlood(events: AsyncIterable<FirmquoteEvent>): Promise<void> {
    let second = { startedAt: 0, count: 0 };
    for await (const { type } of events) {
      this.changed.set(type.split(".")[0] as Subject);
      const now = performance.now();
      if (now - second.startedAt > 1000) second = { startedAt: now, count: 0 };
      if (type.startsWith("quote.") && ++second.count > FLOOD) return;
    }
  }

  async #poll(signal: AbortSignal): Promise<void> {
    for (let i = 0; i < POLLED_SECONDS && !signal.aborted; i++) {
      await new Promise((resolve) => setTimeout(resolve, 1000));
      for (const subject of POLLED) this.changed.set(subject);
    }
  }
}
