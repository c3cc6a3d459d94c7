import { Firmquote, type FirmquoteEvent, NoAnswerError } from "../../../../client/index.ts";
import { Cell } from "./cell.ts";
import { API_URL } from "./storage.ts";

type SubjectOf<Type> = Type extends `${infer Subject}.${string}` ? Subject : never;
/** What an event is about: `trade` for `trade.booked`. */
export type Subject = SubjectOf<FirmquoteEvent["type"]>;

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
      for await (const { type } of client.streamEvents({ after: "now", signal, onState })) {
        this.changed.set(type.split(".")[0] as Subject);
      }
    } catch (error) {
      if (error instanceof NoAnswerError) return;
      lose();
      this.onError(error);
      // As after a restore, which refuses the cursors from before it.
      setTimeout(() => signal.aborted || this.#read(signal), 2000);
    }
  }
}
