import type { Connection } from "../../../client/connection.ts";
import { NoAnswerError, RefusedError } from "../../../client/errors.ts";
import { Again, type Allowance, persist } from "../../../client/retry.ts";
import { sendAccepts } from "../../../client/send.ts";
import type { Counterparty, Outcome, Pending, Quote, TradeSummary } from "../../../client/types.ts";
import type { Facts } from "./view.ts";

/** One read, and what to do with its answer. */
interface Read<Answer> {
  path: string;
  use(answer: Answer): void;
  /** By default a refusal means that the link does not work. */
  onRefusal?(refusal: RefusedError): void;
}

/** One quote, as seen through its link. It gathers the facts, and sends the accept. */
export class Offer {
  #sending = false;
  /** Aborts the refresh that is under way. */
  #refreshing: AbortController | undefined;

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

  /** Asks for what can still change, unless it is asking already. */
  refresh(): void {
    if (!this.#refreshing) this.#refreshAnew();
  }

  accept(): void {
    this.#learn({ tapped: true });
    this.#send();
    // The connections that the browser has kept open may all be dead. Reads help to use them up.
    this.#refreshAnew();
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
    this.#learnOutcome(result);
    this.#refreshAnew();
  }

  async #refreshAnew(): Promise<void> {
    this.#refreshing?.abort();
    const refreshing = new AbortController();
    this.#refreshing = refreshing;
    try {
      await persist((allowance) => this.#readAll(allowance), {
        signal: refreshing.signal,
        onRetry: () => this.#learn({ unreachable: true }),
      });
    } catch (error) {
      if (!(error instanceof NoAnswerError)) throw error;
    } finally {
      if (this.#refreshing === refreshing) this.#refreshing = undefined;
    }
  }

  /**
   * One read at a time, so that an old answer never lands on a newer one, and so that reads that hang cannot take all
   * of the browser's connections from the accept. After a failure it starts over, so the quote is always kept fresh.
   */
  async #readAll(allowance: Allowance): Promise<Again | undefined> {
    for (const { path, use, onRefusal } of this.#reads()) {
      if (this.facts.refused) break;
      const answer = await this.connection.attempt({ method: "GET", path }, allowance);
      if (answer instanceof Again) return answer;
      if (!this.#sending) this.facts.unreachable = false;
      if (!(answer instanceof RefusedError)) use(answer);
      else if (onRefusal) onRefusal(answer);
      else this.#learn({ refused: true });
    }
    return undefined;
  }

  /** What is worth asking for. Each read is chosen once the one before it has been answered. */
  *#reads(): Generator<Read<unknown>> {
    const { facts, connection, quoteId } = this;
    if (!facts.quote || !this.decided) {
      yield {
        path: `/v1/quotes/${quoteId}`,
        use: (quote: Quote) => {
          this.#learn({ quote });
          this.#send();
        },
      };
    }

    const tradeId = facts.trade?.id ?? facts.quote?.tradeId;
    if (tradeId && (!facts.trade || facts.trade.status === "booked")) {
      yield {
        path: `/v1/trades/${tradeId}`,
        use: (trade: TradeSummary) => this.#learn({ trade, tradeAsOf: connection.serverTime() }),
      };
    }

    if (facts.quote && !facts.account) {
      const id = facts.quote.counterpartyId;
      yield {
        path: `/v1/counterparties/${id}`,
        use: ({ name }: Pick<Counterparty, "name">) => this.#learn({ account: name }),
        onRefusal: () => this.#learn({ account: id }),
      };
    }

    if (!facts.outcome && !facts.trade && !this.#sending) {
      const askedAt = Date.now();
      yield {
        path: `/v1/accepts/${quoteId}`,
        use: (answer: Outcome | Pending) =>
          answer.status === "pending" ? this.#learn({ pending: true }) : this.#learnOutcome(answer),
        onRefusal: ({ code }) => {
          if (code !== "not_received") this.#learn({ refused: true });
          else this.#learn({ pending: false, noAcceptAt: connection.serverTime(askedAt) });
        },
      };
    }
  }

  /** The receipt need not wait for another round trip. An outcome holds the trade as it was booked, not as it is now. */
  #learnOutcome(outcome: Outcome): void {
    const isNews = outcome.status === "accepted" && !this.facts.trade;
    const booked = isNews && { trade: outcome.trade, tradeAsOf: Date.parse(outcome.decidedAt) };
    this.#learn({ outcome, unreachable: false, ...booked });
  }

  #learn(facts: Partial<Facts>): void {
    Object.assign(this.facts, facts);
    this.changed();
  }
}
