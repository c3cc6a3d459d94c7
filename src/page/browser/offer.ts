import type { Outcome, Pending, Quote, TradeSummary } from "../../client/answers.ts";
import type { Connection } from "../../client/connection.ts";
import { RefusedError } from "../../client/errors.ts";
import type { Patience } from "../../client/retry.ts";
import { sendAccepts } from "../../client/send.ts";
import type { Facts } from "./view.ts";

/** One quote, as seen through its link. It gathers the facts, and sends the accept. */
export class Offer {
  #sending = false;
  readonly #reading = new Set<string>();
  readonly #patience: Patience = { onRetry: () => this.#learn({ unreachable: true }) };

  constructor(
    private readonly connection: Connection,
    private readonly quoteId: string,
    readonly facts: Facts,
    private readonly changed: () => void,
  ) {}

  /** Whether the accept has had its answer, or never can have a trade. */
  get decided(): boolean {
    const { outcome, quote } = this.facts;
    return Boolean(outcome || (quote && quote.status !== "open" && quote.status !== "closing"));
  }

  /** Asks for what can still change. */
  refresh(): void {
    const { quote, outcome, refused } = this.facts;
    if (refused) return;
    if (!quote || !this.decided) {
      this.#read<Quote>(`/v1/quotes/${this.quoteId}`, (quote) => {
        this.#learn({ quote });
        this.#readTrade();
        this.#send();
      });
    }
    if (!outcome && !this.#sending) {
      this.#read<Outcome | Pending>(`/v1/accepts/${this.quoteId}`, (answer) => {
        this.#learn(answer.status === "pending" ? { pending: true } : { outcome: answer });
        this.#readTrade();
      });
    }
    this.#readTrade();
  }

  accept(): void {
    this.#learn({ tapped: true });
    this.#send();
  }

  async #send(): Promise<void> {
    const { tapped, quote } = this.facts;
    if (!tapped || !quote?.token || this.decided || this.#sending) return;
    this.#sending = true;
    const [result] = await sendAccepts(this.connection, [{ token: quote.token }], {
      onAttempt() {},
      // Another tab or phone may have sent it too.
      inDoubt: async () => true,
      onRetry: ({ pending }) => this.#learn({ pending: pending || this.facts.pending, unreachable: !pending }),
    });
    if (!result || "error" in result) return this.#learn({ refused: true });
    // The receipt need not wait for another round trip, though the desk may have changed the trade since.
    const trade = this.facts.trade ?? (result.status === "accepted" ? result.trade : undefined);
    this.#learn({ outcome: result, unreachable: false, ...(trade && { trade }) });
    this.#readTrade();
  }

  #readTrade(): void {
    const { quote, outcome, trade } = this.facts;
    const id = outcome?.status === "accepted" ? outcome.trade.id : quote?.tradeId;
    if (!id || (trade && trade.status !== "booked")) return;
    this.#read<TradeSummary>(`/v1/trades/${id}`, (trade) => this.#learn({ trade }));
  }

  /** One read of each thing at a time, so that an old answer never lands on a newer one. */
  async #read<Answer>(path: string, use: (answer: Answer) => void): Promise<void> {
    if (this.#reading.has(path)) return;
    this.#reading.add(path);
    const askedAt = Date.now();
    try {
      const answer = await this.connection.read<Answer>(path, this.#patience);
      if (!this.#sending) this.facts.unreachable = false;
      use(answer);
    } catch (error) {
      if (!(error instanceof RefusedError)) throw error;
      if (error.code !== "not_received") this.#learn({ refused: true });
      else if (!this.#sending) this.#learn({ pending: false, noAcceptAt: this.connection.serverTime(askedAt) });
    } finally {
      this.#reading.delete(path);
    }
  }

  #learn(facts: Partial<Facts>): void {
    Object.assign(this.facts, facts);
    this.changed();
  }
}
