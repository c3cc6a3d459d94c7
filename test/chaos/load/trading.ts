import { FIRM, PARTNERS, randomTerms } from "./desk.ts";

const ROUTES = ["single", "link", "relay"];

/** Groups, requests, partial accepts and reservations. Each deal leaves no quote live, and settles its trade. */
export class Trading {
  constructor({ wire, history, desk, routes, clients, partners }) {
    Object.assign(this, { wire, history, desk, routes, clients, partners });
  }

  /** One lot for several buyers. */
  async lot(random) {
    const buyers = random.shuffled(PARTNERS).slice(0, random.between(2, 4));
    const quotes = await this.desk.issueGroup(
      random,
      buyers.map((counterpartyId) => termsFor(random, { counterpartyId })),
    );
    await this.#contest(random, quotes);
  }

  /** A request, which gets a two-way price and may be withdrawn meanwhile. */
  async request(random) {
    const partner = this.partners.get(random.pick(PARTNERS));
    const body = { ...FIRM, quantity: "10" };
    const placed = await this.wire.change(random, { caller: partner, path: "/v1/requests", body, expect: [201, 409] });
    if (placed.status !== 201) return;
    const requestId = placed.body.id;
    const sides = ["buy", "sell"].map((side) => termsFor(random, { counterpartyId: partner.id, requestId, side }));
    const quotes = await this.desk.issueGroup(random, sides);
    if (!random.chance(0.25)) return this.#contest(random, quotes);

    const [caller, verb] = random.pick([
      [partner, "cancel"],
      [this.desk.deployment.desk, "decline"],
    ]);
    const withdraw = async () => {
      const path = `/v1/requests/${requestId}/${verb}`;
      const { sentAt, answeredAt } = await this.wire.change(random, { caller, path, expect: [200, 409] });
      for (const { id: quoteId } of quotes) {
        this.history.withdrawals.push({ quoteId, sentAt, answeredAt });
      }
    };
    await Promise.all([withdraw(), ...quotes.map((quote) => this.#accept(random.fork(), quote))]);
    await this.#tidy(random, quotes);
    await placed.again();
  }

  async #contest(random, quotes) {
    if (quotes.length === 0) return;
    const all = [...quotes];
    // In a known order, and then all at once.
    if (random.chance(0.5)) for (const quote of quotes.slice(0, 2)) await this.routes.async(random, quote);
    const fates = [
      (random, quote) => this.#accept(random, quote),
      (random, quote) => Promise.all([this.#accept(random, quote), this.#accept(random.fork(), quote)]),
      (random, quote) => Promise.all([this.#accept(random, quote), this.desk.decline(random, quote, this.partners)]),
      async (random, quote) => {
        const successors = await this.desk.replaceAll(random, [quote, random.pick(quotes)]);
        all.push(...successors);
        await Promise.all(successors.map((successor) => this.#accept(random, successor)));
      },
      () => {},
    ];
    await Promise.all(quotes.map((quote) => random.pick(fates)(random.fork(), quote)));
    await this.#tidy(random, all);
  }

  #accept = (random, quote) => this.clients.accept(random, quote, random.pick(ROUTES), { rework: false });

  async #tidy(random, quotes) {
    await Promise.all(quotes.map((quote) => this.desk.cancel(random, quote)));
    for (const { trade } of quotes.flatMap(({ id }) =>
      this.history.quotes.get(id).answers.map((text) => JSON.parse(text)),
    )) {
      if (trade)
        this.history.trades.push((await this.desk.change(random, `/v1/trades/${trade.id}/settle`, {}, [200])).body);
    }
  }
}

const termsFor = (random, terms) => ({
  ...randomTerms(random),
  ...FIRM,
  ttlSeconds: 600,
  reserve: random.chance(0.7),
  minQuantity: random.chance(0.5) ? "1" : null,
  ...terms,
});
