import { v4 } from "uuid";
import { Connection } from "./connection.ts";
import { download } from "./download.ts";
import { asJson, itemsAsJson, withQuery } from "./encode.ts";
import { streamEvents } from "./event-stream.ts";
import { Journal } from "./journal.ts";
import { ORDERS, Outbox } from "./outbox.ts";
import type { AcceptResult, Resumed } from "./results.ts";
import type { Retry, RetryOptions } from "./retry.ts";
import type { Adopt } from "./skip.ts";
import type { Change, Store } from "./store.ts";
import { Ticks } from "./ticks.ts";
import type {
  Accept,
  AnswerOf,
  CallOptions,
  ChangeOptions,
  FeedOptions,
  FirmquoteEvent,
  Lifetime,
  NewOrder,
  NewPrice,
  Order,
  Outcome,
  PriceResult,
  StreamOptions,
  TickOptions,
} from "./types.ts";

/** A read changes nothing, so unless it has a signal it may give up. */
const READ_MS = 30_000;
/** Under the idle time-out of common proxies. */
const FEED_WAIT_SECONDS = 25;
/** The server's default. */
const ORDER_TTL_SECONDS = 86_400;
/** The server's limit. */
const MAX_TTL_SECONDS = 90 * 86_400;

export interface FirmquoteOptions {
  url: string;
  key: string;
  /** With a store, `resume` can finish what a crash or a closed tab cut short. */
  store?: Store | undefined;
  /** Hears of each attempt that brought no final answer. */
  onRetry?: ((retry: Retry) => void) | undefined;
}

export interface ResumeOptions extends CallOptions {
  /** Picks intents to finish that would be skipped. Adopt `other_key` only for former keys of the same party. */
  adopt?: Adopt;
}

/** One decision to order. However often it is submitted, it is one order. */
export interface OrderDraft {
  readonly idempotencyKey: string;
  /** With the `expiresAt` that was fixed when it was made. */
  readonly terms: Readonly<NewOrder>;
  /** Gives the order as it is now. */
  submit(options?: CallOptions): Promise<Order>;
}

/** The methods that span several routes, and the helpers that the single-route methods are built on. */
export class BaseClient {
  readonly #connection: Connection;
  readonly #outbox: Outbox;
  readonly #ticks: Ticks;
  readonly #onRetry: FirmquoteOptions["onRetry"];

  constructor({ url, key, store, onRetry }: FirmquoteOptions) {
    this.#connection = new Connection(url, key);
    this.#outbox = new Outbox(this.#connection, new Journal(key, store));
    this.#ticks = new Ticks(this.#connection);
    this.#onRetry = onRetry;
  }

  /** Binding. It resolves only with a final outcome, which may be a rejection. */
  async accept(token: string, { signal, ...details }: Omit<Accept, "token"> & CallOptions = {}): Promise<Outcome> {
    // An option that is not known goes along and is refused: ignoring a misspelt `quantity` would bind to more than was meant.
    const [result] = (await this.acceptBatch([asJson({ ...details, token })], { signal })) as [AcceptResult];
    if ("error" in result) throw result.error;
    return result;
  }

  /** Any number of accepts, sent as batches. The results are in the same order. */
  async acceptBatch(accepts: (string | Accept)[], options: CallOptions = {}): Promise<AcceptResult[]> {
    const requests = accepts.map((accept) => (typeof accept === "string" ? { token: accept } : { ...accept }));
    return this.#outbox.accept(requests, this.#retryOptions(options));
  }

  /** Makes an order, and sends nothing. Call it once, when the decision is made. */
  order(order: NewOrder, options: Pick<ChangeOptions, "idempotencyKey"> = {}): OrderDraft {
    const lifetime = (order.ttlSeconds ?? order.expiresAt ?? null) === null && { ttlSeconds: ORDER_TTL_SECONDS };
    const terms = Object.freeze(asJson(this.#fixExpiry({ ...order, ...lifetime }, Date.now(), options)));
    const change = changeOf("POST", ORDERS, terms, options);
    return {
      idempotencyKey: change.idempotencyKey,
      terms,
      submit: (options = {}) => this.#outbox.change(change, this.#retryOptions(options), true),
    };
  }

  /**
   * One tick, of any number of prices. The results are in the same order, and an item that is refused pulls its price.
   * Nothing renews a price: it ends `ttlSeconds` after this call, unless another call has set it again.
   */
  async setPrices(prices: NewPrice[], options: TickOptions): Promise<PriceResult[]> {
    return this.#ticks.set(prices, options, this.#retryOptions(options));
  }

  /** The time by the server's clock, to within a second once it has answered. In milliseconds since 1970. */
  serverTime(): number {
    return this.#connection.serverTime();
  }

  /** Finishes what the store holds for this API key, except changes that are superseded or old. */
  resume(options: ResumeOptions = {}): Promise<Resumed> {
    return this.#outbox.resume(this.#retryOptions(options), options.adopt);
  }

  /** Every event, oldest first. Starting again from an event's `cursor` skips none, and may repeat some. */
  async *listEvents(options: FeedOptions = {}): AsyncGenerator<FirmquoteEvent & { cursor: string }, void> {
    const { limit, types, instrument, follow = true } = options;
    for (let after = options.after ?? ""; ; ) {
      const path = withQuery("/v1/events", { after, types, instrument, limit });
      type Page = AnswerOf<"listEvents"> & { next: string };
      // `now` is turned into a cursor without a wait, since a retry of it would skip what came meanwhile.
      const { data, next } = await (follow && after !== "now"
        ? this.#connection.read<Page>(path, this.#retryOptions(options), FEED_WAIT_SECONDS)
        : this.read<Page>(path, options));
      for (const [i, event] of data.entries()) yield { ...event, cursor: i === data.length - 1 ? next : after };
      if (data.length === 0 && next === after && !follow) return;
      after = next;
    }
  }

  /** Events as they happen, oldest first. It reconnects by itself, and misses and repeats none. */
  streamEvents(options: StreamOptions = {}): AsyncGenerator<FirmquoteEvent & { cursor: string }, void> {
    return streamEvents(this.#connection, options, this.#retryOptions(options));
  }

  protected async read<Answer>(path: string, { signal }: CallOptions = {}, waitSeconds = 0): Promise<Answer> {
    if (signal) return this.#connection.read(path, this.#retryOptions({ signal }), waitSeconds);
    const limit = new AbortController();
    const timer = setTimeout(
      () => limit.abort(new DOMException("The read timed out.", "TimeoutError")),
      READ_MS + waitSeconds * 1000,
    );
    return this.read<Answer>(path, { signal: limit.signal }, waitSeconds).finally(() => clearTimeout(timer));
  }

  protected async *list<Item>(path: string, filter: object = {}, options?: CallOptions): AsyncGenerator<Item, void> {
    let query = filter;
    while (true) {
      const { data, next } = await this.read<{ data: Item[]; next: string | null }>(withQuery(path, query), options);
      yield* data;
      if (!next) return;
      query = { ...filter, after: next };
    }
  }

  /** With no signal, it gives up as a read does until the first bytes come. */
  protected download(path: string, { signal }: CallOptions = {}): AsyncGenerator<Uint8Array, void> {
    return download(this.#connection, path, this.#retryOptions({ signal }), READ_MS);
  }

  protected async change<Answer>(
    method: Change["method"],
    path: string,
    body: object,
    options: ChangeOptions = {},
    waitSeconds = 0,
  ) {
    const change = { ...changeOf(method, path, body, options), ...(waitSeconds > 0 && { waitSeconds }) };
    return this.#outbox.change<Answer>(change, this.#retryOptions(options), true);
  }

  /** For a change whose request or answer holds a secret. It is retried like any other, and never saved. */
  protected async secretChange<Answer>(method: Change["method"], path: string, body: object, options?: ChangeOptions) {
    return this.#outbox.change<Answer>(changeOf(method, path, body, options), this.#retryOptions(options), false);
  }

  /**
   * A quote binds the desk for as long as it lives, so a wrong clock here must not lengthen that. With `apart`, a bad
   * item does not throw: it is left for the server to refuse, so that the others go through.
   */
  protected async withExpiries<Terms extends Lifetime>(
    quotes: Terms[],
    options?: ChangeOptions,
    apart = false,
  ): Promise<Terms[]> {
    const [decided, decidedAt] = [apart ? itemsAsJson(quotes) : asJson(quotes), Date.now()];
    if (decided.some(({ ttlSeconds }) => ttlSeconds)) await this.#connection.learnClock(this.#retryOptions(options));
    const fix = (terms: Terms) => this.#fixExpiry(terms, decidedAt, options);
    return decided.map((terms) => (apart && !isLifetime(terms.ttlSeconds) ? terms : fix(terms)));
  }

  /** A lifetime counts from the decision, not from whenever a copy gets through: by then the price may be stale. */
  #fixExpiry<Terms extends Lifetime>(terms: Terms, decidedAt: number, { idempotencyKey }: ChangeOptions = {}): Terms {
    const { ttlSeconds = null, ...rest } = terms;
    if (ttlSeconds === null || terms.expiresAt) return terms;
    if (!(ttlSeconds > 0)) throw new TypeError("ttlSeconds must be a number above zero.");
    if (idempotencyKey !== undefined) {
      throw new TypeError(
        "With an idempotencyKey of your own, give expiresAt and store it with the key: a repeat must send the same one.",
      );
    }
    return { ...rest, expiresAt: new Date(this.#connection.serverTime(decidedAt) + ttlSeconds * 1000) } as Terms;
  }

  #retryOptions({ signal }: CallOptions = {}): RetryOptions {
    return { signal, onRetry: this.#onRetry };
  }
}

const isLifetime = (seconds?: number | null) => Number(seconds) > 0 && Number(seconds) <= MAX_TTL_SECONDS;

function changeOf(method: Change["method"], path: string, body: object, options: ChangeOptions = {}): Change {
  const { idempotencyKey = v4() } = options;
  if (typeof idempotencyKey !== "string" || !/^[\x20-\x7e]{1,255}$/.test(idempotencyKey) || !idempotencyKey.trim()) {
    throw new TypeError("idempotencyKey must be 1 to 255 printable ASCII characters.");
  }
  return { method, path, body: asJson(body), idempotencyKey };
}
