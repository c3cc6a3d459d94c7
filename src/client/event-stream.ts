import { createParser, type EventSourceMessage } from "eventsource-parser";
import type { Connection } from "./connection.ts";
import { withQuery } from "./encode.ts";
import { causeOf, NoAnswerError, RefusedError } from "./errors.ts";
import { onAbort } from "./listen.ts";
import { Again, pause, persist, type RetryOptions } from "./retry.ts";
import type { FirmquoteEvent, StreamOptions } from "./types.ts";

/** The server sends something every 3 s, so this is three keep-alives missed. */
const SILENCE_MS = 10_000;
/** Spreads out the readers of an edge that has stopped. */
const MAX_RECONNECT_PAUSE_MS = 200;

/** Follows the feed over one connection after another, each going on from the last cursor of the one before. */
export async function* streamEvents(
  connection: Connection,
  { after, types, instrument, onState }: StreamOptions,
  retrying: RetryOptions,
): AsyncGenerator<FirmquoteEvent & { cursor: string }, void> {
  const { signal } = retrying;
  while (true) {
    const path = withQuery("/v1/events", { after, types, instrument });
    const stream = await persist(() => new MessageStream(signal).open(connection, path), retrying);
    if (stream instanceof RefusedError) throw stream;
    try {
      onState?.("connected");
      for (let message = await stream.next(); !(message instanceof Again); message = await stream.next()) {
        if (!message.id) continue;
        after = message.id;
        // Events have no name. A named message only moves the cursor on.
        if (!message.event) yield { ...JSON.parse(message.data), cursor: after };
      }
    } finally {
      stream.close();
    }
    if (signal?.aborted) throw new NoAnswerError(signal.reason, undefined);
    onState?.("reconnecting");
    await pause(Math.random() * MAX_RECONNECT_PAUSE_MS, signal);
  }
}

/** The messages of one connection. It reads only when it is asked to, so a slow consumer slows the server down. */
class MessageStream {
  readonly #request = new AbortController();
  readonly #messages: EventSourceMessage[] = [];
  readonly #parser = createParser({ onEvent: (message) => this.#messages.push(message) });
  readonly #utf8 = new TextDecoder();
  readonly #stopListening: () => void;
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;

  constructor(signal: AbortSignal | undefined) {
    this.#stopListening = onAbort(signal, () => this.#request.abort());
  }

  /** It is open once a first message has come: an edge that cannot read the feed sends none. */
  async open(connection: Connection, path: string): Promise<this | RefusedError | Again> {
    const answer = await this.#unlessSilent(connection.openStream(path, this.#request.signal));
    if (!(answer instanceof Again || answer instanceof RefusedError)) this.#reader = answer.getReader();
    const failure = this.#reader ? await this.#fill() : (answer as RefusedError | Again);
    if (failure) this.close();
    return failure ?? this;
  }

  /** Gives `Again` once the connection is over. */
  async next(): Promise<EventSourceMessage | Again> {
    if (this.#request.signal.aborted) return new Again("the stream was closed");
    return (await this.#fill()) ?? (this.#messages.shift() as EventSourceMessage);
  }

  close(): void {
    this.#stopListening();
    this.#request.abort();
  }

  async #fill(): Promise<Again | undefined> {
    try {
      while (this.#messages.length === 0) {
        const chunk = this.#reader && (await this.#unlessSilent(this.#reader.read()));
        if (!chunk || chunk.done) return new Again("the stream ended");
        this.#parser.feed(this.#utf8.decode(chunk.value, { stream: true }));
      }
      return undefined;
    } catch (error) {
      return new Again(causeOf(error));
    }
  }

  #unlessSilent<T>(waiting: Promise<T>): Promise<T> {
    const timer = setTimeout(() => this.#request.abort(new Error("no answer in time")), SILENCE_MS);
    return waiting.finally(() => clearTimeout(timer));
  }
}
