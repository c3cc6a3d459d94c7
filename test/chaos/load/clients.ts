import { setTimeout as sleep } from "node:timers/promises";
import { times } from "../random.ts";
import { PARTNERS } from "./desk.ts";

/** A client gives up after this many rounds, so that accepts which are never decided cannot stop the load. */
const ROUNDS = 12;
const ROUTES = ["single", "async", "link", "relay"];

/** The ways in which counterparties behave. */
export class Clients {
  /** By counterparty, the quotes whose outcome is known. Late copies are drawn from these. */
  #done = new Map(PARTNERS.map((id) => [id, []]));

  constructor({ wire, history, desk, routes }) {
    Object.assign(this, { wire, history, desk, routes });
  }

  /** A partner's system accepts a run of quotes in batches that overlap and race, in different orders. */
  async bulk(random) {
    const quotes = await this.desk.issue(random, random.pick(PARTNERS), random.between(20, 200));
    if (quotes.length === 0) return;
    await sleep(random.between(0, 200));
    // It takes its 202s and never comes back: only the service can bring these to an outcome.
    if (random.chance(0.2)) return this.routes.batch(random, quotes, "respond-async");

    const copy = () => this.routes.batch(random, random.shuffled([...quotes, random.pick(quotes)]));
    await Promise.all(times(random.between(2, 5), copy));
    await this.#persist(random, quotes, (undecided) => this.routes.batch(random, undecided));
    await Promise.all(times(random.between(1, 3), copy));
  }

  /** A handful of quotes, each with a fate of its own. */
  async retail(random) {
    const quotes = await this.desk.issue(random, random.pick(PARTNERS), 8);
    await Promise.all(quotes.map((quote) => random.pick(this.#fates)(random.fork(), quote)));
  }

  /** Copies from long ago. */
  async lateCopies(random) {
    const done = this.#done.get(random.pick(PARTNERS));
    if (done.length === 0) return;
    const quotes = times(100, () => random.pick(done));
    await Promise.all([
      this.routes.batch(random, quotes),
      this.routes[random.pick(["single", "relay", "poll"])](random, random.pick(done)),
    ]);
  }

  #fates = [
    ...ROUTES.map((route) => (random, quote) => this.accept(random, quote, route)),
    (random, quote) => this.#storm(random, quote),
    // Sent once and forgotten, and never sent.
    (random, quote) => this.routes.async(random, quote),
    () => {},
    async (random, quote) => {
      await sleep(random.between(800, 1200));
      await this.accept(random, quote, "single");
    },
    (random, quote) => Promise.all([this.#soon(random, quote), this.desk.cancel(random, quote)]),
    async (random, quote) => {
      const [, successor] = await Promise.all([this.#soon(random, quote), this.desk.replace(random, quote)]);
      if (successor) await this.accept(random, successor, "single");
    },
    // One after the other, each way round.
    async (random, quote) => {
      await this.routes.async(random, quote);
      await this.desk[random.pick(["cancel", "replace"])](random, quote);
    },
    async (random, quote) => {
      await this.desk[random.pick(["cancel", "replace"])](random, quote);
      await this.accept(random, quote, "single");
    },
  ];

  async #soon(random, quote) {
    await sleep(random.between(0, 20));
    await this.accept(random, quote, "single");
  }

  /** One accept, many times at once, by every route. */
  async #storm(random, quote) {
    await this.desk.link(random, quote);
    await Promise.all(times(random.between(5, 20), () => this.routes[random.pick(ROUTES)](random, quote)));
    await this.accept(random, quote, "single");
  }

  async accept(random, quote, route, { rework = true } = {}) {
    if (route === "link") await this.desk.link(random, quote);
    let status;
    await this.#persist(random, [quote], async () => {
      if (status !== 202) status = await this.routes[route](random, quote);
      if (status === 202) status = await this.routes.poll(random, quote);
    });
    const [answer] = this.history.quotes.get(quote.id).answers;
    const trade = answer && JSON.parse(answer).trade;
    if (trade && rework && random.chance(0.3)) await this.desk.rework(random, trade);
    await this.routes[route](random, quote);
  }

  async #persist(random, quotes, send) {
    const isDecided = ({ id }) => this.history.quotes.get(id).answers.length > 0;
    for (let round = 0; round < ROUNDS && !quotes.every(isDecided); round++) {
      if (round > 0) await this.wire.backOff(random);
      await send(quotes.filter((quote) => !isDecided(quote)));
    }
    this.#done.get(quotes[0].counterpartyId)?.push(...quotes.filter(isDecided));
  }
}
