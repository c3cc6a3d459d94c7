import type { Connection } from "./connection.ts";
import { asJson } from "./encode.ts";
import { OutcomeUnknownError, RefusedError } from "./errors.ts";
import { Again, persist, type RetryOptions } from "./retry.ts";
import { resultOf, type TickItem, tickBatchesOf, tickItemOf } from "./tick-items.ts";
import type { AnswerOf, NewPrice, PriceResult, TickOptions } from "./types.ts";

/** The server refuses an `asOf` that is further ahead of its clock, and forgets it. */
const MAX_AHEAD_MS = 2000;

interface Tick {
  items: TickItem[];
  /** By this machine's clock. */
  madeAt: number;
  /** By the server's. NaN until that clock is known. */
  asOf: number;
  terms: Pick<TickOptions, "ttlSeconds" | "asOf">;
  /** How many requests have been sent for it. */
  sent: number;
}

/** Dates ticks and sends them. None goes into the store: after a restart, its prices would be stale. */
export class Ticks {
  /** Those that wait for the server's clock, in the order in which they were made. */
  readonly #undated = new Set<Tick>();
  /** By the name of a price, the last tick that was dated here, unless that tick has failed. */
  readonly #latest = new Map<string, Tick>();
  #highestAsOf = 0;
  #underWay = 0;

  constructor(private readonly connection: Connection) {}

  async set(prices: NewPrice[], { ttlSeconds, asOf }: TickOptions, retrying: RetryOptions): Promise<PriceResult[]> {
    const terms = asJson({ ttlSeconds, asOf: typeof asOf === "number" ? new Date(asOf) : asOf });
    const items = Array.from(prices, tickItemOf);
    if (items.length === 0) return [];
    const tick: Tick = { items, madeAt: Date.now(), asOf: Date.parse(String(terms.asOf)), terms, sent: 0 };

    if (this.#underWay++ === 0 && this.connection.serverTime() > this.#highestAsOf) this.#latest.clear();
    try {
      if (terms.asOf === undefined) await this.#date(tick, retrying);
      return await this.#send(tick, retrying);
    } catch (error) {
      for (const { name } of items) if (this.#latest.get(name) === tick) this.#latest.delete(name);
      throw error instanceof RefusedError && tick.sent === 1 ? error : new OutcomeUnknownError(error);
    } finally {
      this.#underWay--;
    }
  }

  async #date(tick: Tick, retrying: RetryOptions): Promise<void> {
    this.#undated.add(tick);
    await this.connection.learnClock(retrying);
    if (retrying.signal?.aborted) return void this.#undated.delete(tick);

    for (const next of this.#undated) {
      const earliest = Math.max(this.connection.serverTime(next.madeAt), this.#highestAsOf);
      // Ticks of different prices may share a millisecond, or many calls a second would run ahead of the clock.
      const isTaken = next.items.some(({ name }) => this.#latest.get(name)?.asOf === earliest);
      next.asOf = this.#highestAsOf = earliest + Number(isTaken);
      next.terms.asOf = new Date(next.asOf);
      for (const { name } of next.items) this.#latest.set(name, next);
    }
    this.#undated.clear();
  }

  async #send(tick: Tick, retrying: RetryOptions): Promise<PriceResult[]> {
    const results: PriceResult[] = [];
    const sending = tickBatchesOf(tick.items).map(async (batch) => {
      const answers = await this.#sendBatch(tick, batch, retrying);
      for (const [i, item] of batch.entries()) results[item.index] = resultOf(item, answers[i] as PriceResult);
    });
    // No batch goes on being retried after the call has ended.
    await Promise.allSettled(sending);
    // This machine's clock had jumped, and the answer has put that right.
    if (this.#highestAsOf > this.connection.serverTime() + MAX_AHEAD_MS) {
      this.#highestAsOf = 0;
      this.#latest.clear();
    }
    await Promise.all(sending);
    return results;
  }

  async #sendBatch(tick: Tick, batch: TickItem[], retrying: RetryOptions): Promise<PriceResult[]> {
    const body = { ...tick.terms, prices: batch.map(({ price }) => price) };
    const request = { method: "POST", path: "/v1/prices", body } as const;
    const answer = await persist(async (allowance) => {
      const answer = await this.connection.attempt<AnswerOf<"setPrices">>(request, allowance, () => tick.sent++);
      if (!(answer instanceof Again && this.#isSpent(tick, batch))) return answer;
      throw new Error(`Its life is over, and later ticks have taken its place (last attempt: ${answer.reason}).`);
    }, retrying);
    if (answer instanceof RefusedError) throw answer;
    return answer.results;
  }

  /** A tick past its life still pulls older prices, which may live longer. So it is sent until later ticks do that. */
  #isSpent({ asOf, terms }: Tick, batch: TickItem[]): boolean {
    const isOver = this.connection.serverTime() > asOf + 1000 * terms.ttlSeconds;
    return isOver && batch.every(({ name }) => (this.#latest.get(name)?.asOf ?? 0) > asOf);
  }
}
