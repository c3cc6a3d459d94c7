import { Connection } from "../../../client/connection.ts";
import { NoAnswerError, RefusedError } from "../../../client/errors.ts";
import { Again, type Allowance, persist } from "../../../client/retry.ts";
import type { AnswerOf, Counterparty, Outcome, Pending, Quote, TradeSummary } from "../../../client/types.ts";
import { acceptedTerms, type Facts, hasTraded, isOver, type Offer, offerOf } from "./facts.ts";
import type { Link } from "./link.ts";

/** One read, and what to do with its answer. */
interface Read<Answer> {
  path: string;
  /** Whose secret it goes under. By default the link's own. */
  offer?: Offer;
  use(answer: Answer): void;
  /** By default a refusal means that the link does not work. */
  onRefusal?(refusal: RefusedError): void;
}

type Reads = Generator<Read<unknown>>;

/** The quotes that a link reaches. It gathers the facts about them. */
export class Offers {
  readonly #own: Connection;
  /** Aborts the refresh that is under way. */
  #refreshing: AbortController | undefined;
  /** The ids in the latest list of siblings. */
  #listed = new Set<string>();
  /** Counts the news of quotes that have ended, so that a list that was asked for before some is not trusted. */
  #endings = 0;

  constructor(
    private readonly link: Link,
    private readonly facts: Facts,
    private readonly changed: () => void,
  ) {
    this.#own = new Connection(link.apiUrl, link.secret);
  }

  serverTime(): number {
    return this.#own.serverTime();
  }

  connectionFor({ secret }: Offer): Connection {
    return secret === this.link.secret ? this.#own : new Connection(this.link.apiUrl, secret);
  }

  /** Asks for what can still change, unless it is asking already. */
  refresh(): void {
    if (!this.#refreshing) this.refreshAnew();
  }

  async refreshAnew(): Promise<void> {
    this.#refreshing?.abort();
    const refreshing = new AbortController();
    this.#refreshing = refreshing;
    try {
      await persist((allowance) => this.#readAll(allowance), {
        signal: refreshing.signal,
        onRetry: () => {
          this.facts.unreachable = true;
          this.changed();
        },
      });
    } catch (error) {
      if (!(error instanceof NoAnswerError)) throw error;
    } finally {
      if (this.#refreshing === refreshing) this.#refreshing = undefined;
    }
  }

  /** A final status never changes, so an answer that says otherwise is an old one. A quote in a 409 has no token. */
  learnQuote(offer: Offer, quote: Quote): void {
    if (offer.quote.status !== "open" && offer.quote.status !== "closing") return;
    offer.quote = { ...offer.quote, ...quote };
    if (isOver(offer)) this.#doubtGroup(offer);
  }

  /** The receipt need not wait for another round trip. An outcome holds the trade as it was booked, not as it is now. */
  learnOutcome(offer: Offer, outcome: Outcome): void {
    offer.outcome = outcome;
    if (outcome.status === "rejected") this.#doubtGroup(offer);
    else if (!offer.trade) Object.assign(offer, { trade: outcome.trade, tradeAsOf: Date.parse(outcome.decidedAt) });
  }

  #doubtGroup({ quote }: Offer): void {
    this.#endings++;
    this.facts.groupUnknown = quote.groupId !== null;
  }

  /**
   * One read at a time, so that an old answer never lands on a newer one, and so that reads that hang cannot take all
   * of the browser's connections from the accept. After a failure it starts over, so the quote is always kept fresh.
   */
  async #readAll(allowance: Allowance): Promise<Again | undefined> {
    const { facts } = this;
    for (const { path, offer, use, onRefusal } of this.#reads()) {
      if (facts.refused) break;
      const connection = offer ? this.connectionFor(offer) : this.#own;
      const answer = await connection.attempt({ method: "GET", path }, allowance);
      if (answer instanceof Again) return answer;
      if (allowance.signal?.aborted) break;
      // While a tap is being sent, it is the tap that has to get through.
      if (!facts.tap) facts.unreachable = false;
      if (!(answer instanceof RefusedError)) use(answer);
      else if (onRefusal) onRefusal(answer);
      else facts.refused = true;
      this.changed();
    }
    return undefined;
  }

  /** What is worth asking for. Each read is chosen once the one before it has been answered. */
  *#reads(): Reads {
    const { facts, link } = this;
    if (!facts.offers[0]) {
      yield {
        path: `/v1/quotes/${link.quoteId}`,
        use: (quote: Quote) => {
          facts.offers = [{ quote, secret: link.secret }];
          facts.groupUnknown = quote.groupId !== null;
        },
      };
    } else yield* this.#readQuote(facts.offers[0]);
    const [own] = facts.offers;
    if (!own) return;

    // The desk can answer a request again after all its quotes have ended.
    const mayChange = own.quote.requestId || !facts.offers.every(isOver);
    if (facts.groupUnknown || (own.quote.groupId && mayChange)) yield* this.#readSiblings();
    for (const offer of facts.offers.slice(1)) if (!this.#listed.has(offer.quote.id)) yield* this.#readQuote(offer);
    if (facts.groupUnknown) yield* this.#readSiblings();

    const traded = facts.offers.find(hasTraded);
    if (traded) yield* this.#readTrade(traded);

    if (!facts.account) {
      const id = own.quote.counterpartyId;
      yield {
        path: `/v1/counterparties/${id}`,
        use: ({ name }: Pick<Counterparty, "name">) => Object.assign(facts, { account: name }),
        onRefusal: () => Object.assign(facts, { account: id }),
      };
    }

    if (!traded) for (const offer of facts.offers) yield* this.#poll(offer);
    else if (!acceptedTerms(traded)) yield* this.#poll(traded);
    if (facts.groupUnknown) yield* this.#readSiblings();
  }

  *#readQuote(offer: Offer): Reads {
    if (isOver(offer)) return;
    yield { path: `/v1/quotes/${offer.quote.id}`, offer, use: (quote: Quote) => this.learnQuote(offer, quote) };
  }

  *#readSiblings(): Reads {
    const { facts, link } = this;
    if (facts.offers.some(hasTraded)) return;
    const endings = this.#endings;
    yield {
      path: `/v1/quotes/${link.quoteId}/siblings`,
      use: ({ data }: AnswerOf<"listSiblings">) => {
        if (endings !== this.#endings) return;
        for (const sibling of data) {
          const known = offerOf(facts, sibling.quote.id);
          if (known) this.learnQuote(known, sibling.quote);
          else facts.offers.push(sibling);
        }
        this.#listed = new Set(data.map(({ quote }) => quote.id));
        // One that is not listed has ended with no trade. How it ended matters only if the person had a hand in it.
        const kept = new Set([...this.#listed, link.quoteId, facts.chosen, ...(facts.tap?.quoteIds ?? [])]);
        facts.offers = facts.offers.filter(({ quote }) => kept.has(quote.id) || quote.status === "declined");
        facts.groupUnknown = false;
      },
    };
  }

  *#readTrade(offer: Offer): Reads {
    if (offer.trade && offer.trade.status !== "booked") return;
    yield {
      path: `/v1/trades/${offer.trade?.id ?? offer.quote.tradeId}`,
      offer,
      use: (trade: TradeSummary) => Object.assign(offer, { trade, tradeAsOf: this.serverTime() }),
    };
  }

  *#poll(offer: Offer): Reads {
    const { tap } = this.facts;
    if (offer.outcome || (tap?.kind === "accept" && tap.quoteIds[0] === offer.quote.id)) return;
    if (isOver(offer) && offer.quote.id !== this.facts.chosen && !hasTraded(offer)) return;
    const askedAt = this.serverTime();
    yield {
      path: `/v1/accepts/${offer.quote.id}`,
      offer,
      use: (answer: Outcome | Pending) => {
        if (answer.status === "pending") offer.pending = true;
        else this.learnOutcome(offer, answer);
      },
      onRefusal: ({ code }) => {
        if (code !== "not_received") this.facts.refused = true;
        else Object.assign(offer, { pending: false, noAcceptAt: askedAt });
      },
    };
  }
}
