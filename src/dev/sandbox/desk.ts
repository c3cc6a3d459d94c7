import Big from "big.js";
import { type Firmquote, type FirmquoteEvent, RefusedError, type Side } from "../../client/index.ts";
import { assertDefined } from "../../platform/errors.ts";
import { Random } from "../random.ts";
import type { Books, Recorder } from "./record.ts";

const COUNTERPARTY = "sample";
export const CURRENCY = "USD";
/** Where each instrument's price starts. */
export const MARKET = { "EUR/USD": "1.0842", "GBP/USD": "1.2671", "AUD/USD": "0.6593" };
const INSTRUMENTS = Object.keys(MARKET);
const PIP = new Big("0.0001");
const SIZE = { quantity: "1000000", minQuantity: "1" };
const TTL_SECONDS = 60;

/** Prices would bury the rest. */
const WEBHOOK_TYPES = ["accept.rejected", "order.placed", "order.matched", "trade.booked", "trade.amended"] as const;

/** The other side of the partner's trades. It calls the edge directly, as any desk's program would. */
export class SampleDesk {
  readonly #mids = new Map(Object.entries(MARKET).map(([instrument, mid]) => [instrument, new Big(mid)]));
  readonly #random: Random;
  readonly #options: { signal: AbortSignal };

  constructor(
    private readonly client: Firmquote,
    private readonly recorder: Recorder,
    seed: number,
    signal: AbortSignal,
  ) {
    this.#random = new Random(seed, "prices");
    this.#options = { signal };
  }

  /** Gives the partner's key. */
  async open(): Promise<string> {
    const terms = { name: "Sample counterparty", creditLimits: "unlimited" } as const;
    await this.client.putCounterparty(COUNTERPARTY, terms, this.#options);
    await this.tick();
    const key = await this.client.createKey({ role: "counterparty", counterpartyId: COUNTERPARTY }, this.#options);
    return assertDefined(key.secret);
  }

  async tick(instruments = INSTRUMENTS): Promise<void> {
    const prices = instruments.map((instrument) => {
      this.#mids.set(instrument, this.#midOf(instrument).plus(PIP.times(this.#random.between(-2, 2))));
      const side = (side: Side) => ({ price: this.#priceOf(instrument, side), ...SIZE });
      return { counterpartyId: COUNTERPARTY, instrument, currency: CURRENCY, bid: side("sell"), offer: side("buy") };
    });
    await this.client.setPrices(prices, { ttlSeconds: TTL_SECONDS, ...this.#options });
  }

  /** Quotes every request, matches every order, and renews a price that has traded. Only the signal ends it. */
  async serve(): Promise<void> {
    const types = ["request.placed", "order.placed", "trade.booked"] as const;
    for await (const event of this.client.streamEvents({ types, ...this.#options })) {
      await this.#answer(event).catch(unlessRefused);
    }
  }

  async #answer({ type, data }: FirmquoteEvent): Promise<void> {
    if (type === "order.placed") await this.client.matchOrder(data.id, {}, this.#options);
    if (type === "trade.booked" && data.quoteId && data.instrument in MARKET) await this.tick([data.instrument]);
    if (type === "request.placed") {
      const { id: requestId, counterpartyId, instrument, quantity, currency } = data;
      const terms = { requestId, counterpartyId, instrument, quantity, currency, ttlSeconds: TTL_SECONDS };
      const sides = data.side ? [data.side] : (["buy", "sell"] as const);
      const quotes = sides.map((side) => ({ ...terms, side, price: this.#priceOf(instrument, side) }));
      await this.client.issueQuotes(quotes, this.#options);
    }
  }

  /** Only a trade that the partner has been told of, or the amendment would give away an outcome that it had lost. */
  async amend(): Promise<void> {
    const known = (await this.books()).trades.filter(({ id }) => this.recorder.knows(id));
    const [trade] = known.sort((a, b) => a.version - b.version);
    if (!trade) return;
    const price = new Big(trade.price).plus(PIP).toFixed();
    const changes = { version: trade.version, price, reason: "The price was a pip out." };
    const amended = await this.client.amendTrade(trade.id, changes, this.#options).catch(unlessRefused);
    if (amended)
      this.recorder.amendments.push({ tradeId: trade.id, version: amended.version, at: this.recorder.now() });
  }

  /** Sends the partner's events to this URL from now on, and gives the secret that signs them. */
  async subscribe(url: string): Promise<string> {
    const webhook = { url, counterpartyId: COUNTERPARTY, types: [...WEBHOOK_TYPES], allowPrivate: true };
    return assertDefined((await this.client.createWebhook(webhook, this.#options)).secret);
  }

  async books(): Promise<Books> {
    const books: Books = { trades: [], orders: [] };
    for await (const trade of this.client.listTrades({ limit: 1000 }, this.#options)) books.trades.push(trade);
    for await (const order of this.client.listOrders({ limit: 1000 }, this.#options)) books.orders.push(order);
    return books;
  }

  /** A request may name any instrument. */
  #midOf = (instrument: string) => this.#mids.get(instrument) ?? new Big(100);

  #priceOf = (instrument: string, side: Side) =>
    this.#midOf(instrument)
      .plus(PIP.times(side === "buy" ? 1 : -1))
      .toFixed();
}

/** The partner may have withdrawn its request or its order, and another amendment may have come first. */
function unlessRefused(error: unknown): undefined {
  if (!(error instanceof RefusedError)) throw error;
}
