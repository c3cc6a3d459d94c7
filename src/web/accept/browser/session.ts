import { type ApiRequest, Connection } from "../../../client/connection.ts";
import { NoAnswerError, RefusedError } from "../../../client/errors.ts";
import { Again, type Allowance, persist } from "../../../client/retry.ts";
import type { Offer, Outcome, Page, Pending, Trade } from "../../../client/types.ts";
import type { Action } from "./actions.ts";
import {
  AGREEMENT_AFTER,
  chosenOffer,
  type Facts,
  firstFacts,
  isInDoubt,
  offerIn,
  pageOf,
  type Reply,
  type Tap,
} from "./facts.ts";
import type { Link } from "./link.ts";
import type { StoredTap } from "./tap.ts";
import { type View, viewOf } from "./view.ts";

/** Between two reads, and the same while a price is being looked at or is about to lapse, or a result is awaited. */
export const POLL_MS = { idle: 5000, busy: 2000 };
/** On a slow line every read is slow, so none starts with a short time-out. Silence sends a copy meanwhile. */
const READ_TIMEOUT_MS = 15_000;
const WAIT_SECONDS = 2;

/** An open page, without its screen. It reads, sends the tap until its result is known, and keeps the facts. */
export class Session {
  readonly facts: Facts;
  readonly #connection: Connection;
  #reading: AbortController | undefined;
  #readBegan = 0;
  readonly #replying = new Map<string, AbortController>();
  #sending: { tap: Tap; token: string | undefined; stop: AbortController } | undefined;

  constructor(
    private readonly link: Link,
    desk: string,
    private readonly stored: StoredTap,
    private readonly onChange: () => void,
  ) {
    this.#connection = new Connection(link.apiUrl, link.secret);
    this.facts = firstFacts(desk);
  }

  /** By the server's clock. */
  now(): number {
    return this.#connection.serverTime();
  }

  view(): View {
    return viewOf(this.facts, this.now());
  }

  /** Call it at the start, and whenever another tab may have stored a tap. */
  resume(): void {
    const tap = this.isWaiting() ? undefined : this.stored.read();
    if (tap) this.#begin(tap);
    else this.refresh();
  }

  /** Reads, if a read is due. */
  poll(): void {
    const nextRead = this.now() + POLL_MS.idle;
    const lapses = ({ status, asOf, expiresAt }: Offer) =>
      status === "open" && asOf && Date.parse(expiresAt) < nextRead;
    const isBusy = this.isWaiting() || this.view().offer?.asOf || this.facts.page?.offers.some(lapses);
    if (performance.now() - this.#readBegan >= (isBusy ? POLL_MS.busy : POLL_MS.idle)) this.refresh();
  }

  refresh(): void {
    if (!this.#reading) void this.#read();
  }

  act(action: Action): void {
    const { facts } = this;
    const opened = facts.input.tradeId;
    if (action.kind === "input") Object.assign(facts.input, action.input);
    else if ("tradeId" in action) void this.#reply(action);
    else if (action.kind === "open") {
      // A tap that is in doubt can be left only once the server holds it, and so every read shows it.
      if (this.isWaiting() && !this.view().back) return;
      if (facts.tap) this.stored.forget(facts.tap);
      Object.assign(facts, { input: action.input, dismissed: true });
    } else if (!this.isWaiting()) {
      // One that another tab made a moment ago comes first.
      const earlier = this.stored.read();
      if (!earlier) this.stored.save(action);
      this.#begin(earlier ?? action);
    }
    const { tradeId } = facts.input;
    if (tradeId && tradeId !== opened && !facts.page?.trades.some(({ id }) => id === tradeId)) void this.#read();
    this.#changed();
  }

  /** Makes one attempt. */
  get<Answer>(path: string, signal: AbortSignal): Promise<Answer | RefusedError | Again> {
    return this.#connection.attempt<Answer>({ method: "GET", path }, { timeoutMs: READ_TIMEOUT_MS, signal });
  }

  /** All the trades, as CSV. */
  async exportTrades(): Promise<Blob | undefined> {
    const opened = await this.#connection.openCsv("/v1/trades", { timeoutMs: READ_TIMEOUT_MS, signal: undefined });
    return opened instanceof ReadableStream ? new Response(opened).blob().catch(() => undefined) : undefined;
  }

  close(): void {
    this.#reading?.abort();
    this.#sending?.stop.abort();
    for (const stop of this.#replying.values()) stop.abort();
  }

  /** Whether the page is waiting for the result of a tap. */
  isWaiting(): boolean {
    return !this.facts.dismissed && isInDoubt(this.facts);
  }

  #begin(tap: Tap): void {
    const { facts } = this;
    Object.assign(facts, { tap, answer: undefined, dismissed: false });
    facts.failing.tap = false;
    Object.assign(facts.input, { asking: undefined, was: undefined, tradeId: undefined, receipts: undefined });
    if (tap.kind === "accept" && tap.offer) facts.input.chosen = tap.offer;
    this.#changed();
    // The connections that the browser has kept open may all be dead. A read helps to use them up.
    void this.#read();
  }

  #changed(): void {
    const { input } = this.facts;
    const chosen = chosenOffer(this.facts, this.now());
    if (chosen && input.chosen && chosen.price !== input.chosen.price) input.was = input.chosen.price;
    input.chosen = chosen ?? input.chosen;
    this.#advance();
    this.onChange();
  }

  /** One at a time, so that an old answer never lands on a newer one, and reads that hang leave the tap a connection. */
  async #read(): Promise<void> {
    const { facts } = this;
    if (facts.refused) return;
    this.#reading?.abort();
    const reading = new AbortController();
    [this.#reading, this.#readBegan] = [reading, performance.now()];
    const { tap, copies, input } = facts;
    const query = [tap && `tapped=${tap.quoteIds}`, input.tradeId && `trade=${input.tradeId}`]
      .filter(Boolean)
      .join("&");
    const request = { method: "GET", path: `/v1/page${query && `?${query}`}` } as const;
    const compared = { copies, named: input.tradeId };
    const page = await this.#persist("read", reading, ({ timeoutMs, signal }) =>
      this.#connection.attempt<Page>(request, { timeoutMs: Math.max(timeoutMs, READ_TIMEOUT_MS), signal }),
    );
    if (!page) return;
    this.#reading = undefined;
    if (page instanceof RefusedError) facts.refused = true;
    else Object.assign(facts, { page, compared, readAt: this.now() });
    this.#changed();
  }

  /** Sends the tap while it is in doubt, anew if a rotation has changed its token, and then forgets it. */
  #advance(): void {
    const { tap, page, refused } = this.facts;
    if (!tap) return;
    const sending = this.#sending;
    if (!isInDoubt(this.facts)) {
      sending?.stop.abort();
      this.stored.forget(tap);
      return;
    }
    const listed = page && offerIn(page, tap.quoteIds[0]);
    const offer = tap.kind === "accept" ? (listed?.token ? listed : tap.offer) : undefined;
    const isReady = tap.kind === "accept" ? offer?.token : page;
    if (refused || !isReady || (sending?.tap === tap && sending.token === offer?.token)) return;
    sending?.stop.abort();
    const stop = new AbortController();
    this.#sending = { tap, token: offer?.token, stop };
    void this.#send(tap, offer, stop);
  }

  async #send(tap: Tap, offer: Offer | undefined, stop: AbortController): Promise<void> {
    const answer = await (tap.kind === "accept" ? this.#accept(offer, tap.quantity, stop) : this.#decline(tap, stop));
    if (!answer) return;
    if (!(answer instanceof RefusedError)) this.facts.answer = answer;
    else if (answer.code === "unknown_token") this.facts.answer = answer.code;
    else this.facts.refused = true;
    this.#changed();
    void this.#read();
  }

  /** The token fixes the price and the side, so the accept need not state them. */
  #accept(offer: Offer | undefined, quantity: string | undefined, stop: AbortController) {
    const body = { token: offer?.token, quantity };
    const request: ApiRequest = { method: "POST", path: "/v1/accepts", body, waitSeconds: WAIT_SECONDS };
    return this.#persist("tap", stop, async (allowance) => {
      const answer = await this.#connectionFor(offer).attempt<Outcome | Pending>(request, allowance);
      if (!("status" in answer) || answer.status !== "pending") return answer;
      if (!stop.signal.aborted) this.facts.answer = "arrived";
      return new Again("pending", "pending");
    });
  }

  /** Declining twice is harmless, so it needs no key. What became of each quote is for the next read to say. */
  async #decline({ quoteIds }: Tap, stop: AbortController) {
    for (const id of quoteIds) {
      const connection = this.#connectionFor(offerIn(pageOf(this.facts), id));
      const request = { method: "POST", path: `/v1/quotes/${id}/decline`, body: {} } as const;
      const answer = await this.#persist("tap", stop, (allowance) => connection.attempt<object>(request, allowance));
      if (!answer) return undefined;
      if (answer instanceof RefusedError && answer.code === "unauthorized") return answer;
    }
    return "arrived" as const;
  }

  /** The version makes a repeat harmless. A reply is not stored: after a reload, the books say whether it arrived. */
  async #reply(reply: Reply): Promise<void> {
    const { facts } = this;
    const { kind, tradeId, version, reason } = reply;
    const stop = new AbortController();
    this.#replying.get(tradeId)?.abort();
    this.#replying.set(tradeId, stop);
    facts.replies[tradeId] = reply;
    facts.input.asking = undefined;
    const request = { method: "POST", path: `/v1/trades/${tradeId}/${kind}`, body: { version, reason } } as const;
    const answer = await this.#persist("reply", stop, (allowance) =>
      this.#connection.attempt<Trade>(request, allowance),
    );
    if (!answer) return;
    if (answer instanceof RefusedError) {
      // A refusal of the link says nothing of an earlier copy, whose answer was lost.
      if (answer.code === "unauthorized") facts.refused = true;
      else facts.replies[tradeId] = { ...reply, refusal: answer };
    } else {
      delete facts.replies[tradeId];
      const shown = facts.page?.trades.find((trade) => trade.id === tradeId && trade.version === version);
      if (shown) shown.agreement = AGREEMENT_AFTER[kind];
    }
    void this.#read();
    this.#changed();
  }

  #connectionFor(offer: Offer | undefined): Connection {
    return offer?.secret ? new Connection(this.link.apiUrl, offer.secret) : this.#connection;
  }

  /** Gives nothing once it is stopped. */
  async #persist<Answer>(
    what: keyof Facts["failing"],
    { signal }: AbortController,
    attempt: (allowance: Allowance) => Promise<Answer | Again>,
  ): Promise<Answer | undefined> {
    const { failing } = this.facts;
    const onRetry = ({ pending }: { pending: boolean }) => {
      failing[what] = !pending;
      this.onChange();
    };
    try {
      const answer = await persist(attempt, { signal, onRetry });
      if (signal.aborted) return undefined;
      failing[what] = false;
      return answer;
    } catch (error) {
      if (error instanceof NoAnswerError) return undefined;
      throw error;
    }
  }
}
