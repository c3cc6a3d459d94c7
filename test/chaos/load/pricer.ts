import { setTimeout as sleep } from "node:timers/promises";
import { ok } from "../../support/caller.ts";
import { times } from "../random.ts";
import { PARTNERS, randomTerms, SHAKY } from "./desk.ts";

/** Only this counterparty has a fill limit. */
const LIMITED = "maple";
/** So few that ticks meet on them. Halts, mass cancels and suspensions fall on some. */
const PRICES = [LIMITED, ...PARTNERS.slice(-2)].flatMap((counterpartyId) =>
  ["GOLD", "SILVER", "NICKEL", SHAKY].map((instrument) => ({ counterpartyId, instrument })),
);
/** After this long, a worker may have taken a tick over from its edge. */
const PROMPT_MS = 2500;
const CALM = { pricers: 6, bursts: 4 };

/** Ticks over a bad network, which sends them twice, late and out of order. Partners accept what they are shown. */
export class Pricer {
  #asOf = 0;

  constructor({ wire, history, deployment, desk, routes, clients, partners }) {
    Object.assign(this, { wire, history, deployment, desk, routes, clients, partners });
  }

  async onboard(random) {
    this.partners.set(LIMITED, await this.desk.onboard(random, LIMITED));
    await ok(this.deployment.desk.put(`/v1/counterparties/${LIMITED}`, { fillLimit: { trades: 1, seconds: 1 } }));
  }

  /** Faults leave few ticks that are set and then raced by accepts, so these run when the last fault is over. */
  async inCalm(random) {
    const pricer = async (random) => {
      for (let i = 0; i < CALM.bursts; i++) await this.burst(random.fork());
    };
    await Promise.all(times(CALM.pricers, () => pricer(random.fork())));
  }

  /** A few ticks of the same prices. */
  async burst(random) {
    const names = random.shuffled(PRICES).slice(0, random.between(1, 2));
    await Promise.all(times(random.between(1, 3), (i) => this.#tick(random.fork(), names, 30 * i)));
  }

  async #tick(random, names, afterMs) {
    await sleep(afterMs);
    while (Date.now() <= this.#asOf) await sleep(1);
    this.#asOf = Date.now();
    const [asOf, ttlSeconds] = [this.#asOf, random.pick([1, 2, 600, 600, 600])];
    const prices = names.map((name) => priceFor(random, name));
    const tick = { asOf, ttlSeconds, prices, sentAt: null, recordedAt: null, answeredAt: Infinity, hadTrouble: false };
    this.history.ticks.push(tick);

    const delays = times(random.pick([1, 1, 2]), () => random.pick([0, 0, 0, 20, 100, 400, 1500]));
    const [sides] = await Promise.all([
      this.#deliver(random.fork(), tick, delays[0]).then((sides) => this.#take(random, sides)),
      ...delays.slice(1).map((ms) => this.#deliver(random.fork(), tick, ms)),
    ]);
    // A copy after a side has traded.
    if (sides.length > 0 && random.chance(0.3)) await this.#deliver(random, tick, 0);
  }

  /** Sends one copy, and gives the open sides shown. As a pricer does, it often leaves a failure to the next tick. */
  async #deliver(random, tick, delayMs) {
    const { wire, history } = this;
    const body = { asOf: new Date(tick.asOf), ttlSeconds: tick.ttlSeconds, prices: tick.prices };
    await sleep(delayMs);
    for (; ; await wire.backOff(random)) {
      tick.sentAt ??= Date.now();
      const answer = await wire.send(random, { caller: this.deployment.desk, path: "/v1/prices", body, expect: [200] });
      if (answer?.body?.recorded) tick.recordedAt ??= answer.answeredAt;
      tick.hadTrouble ||= answer?.status !== 200 || answer.answeredAt - answer.sentAt > PROMPT_MS;
      if (answer?.status !== 200 && random.chance(0.6)) return [];
      if (answer?.status !== 200) continue;

      tick.answeredAt = Math.min(tick.answeredAt, answer.answeredAt);
      const { results } = answer.body;
      for (const { status, code = status } of results) history.tickResults[code] = (history.tickResults[code] ?? 0) + 1;
      const sides = results.flatMap(({ bid, offer }) => [bid, offer].filter((side) => side?.status === "open"));
      for (const side of sides) history.sideSeen(side, answer.answeredAt);
      return sides;
    }
  }

  /** At once, just as the next tick comes, or when the price is stale or past its life. Gives the sides accepted. */
  async #take(random, sides) {
    const wanted = sides.filter(() => random.chance(0.7));
    const take = async (random, side) => {
      await sleep(random.pick([0, 0, 20, 200, 1100]));
      if (random.chance(0.3)) await this.routes.async(random, side);
      else await this.clients.accept(random, side, random.pick(["single", "relay"]), { rework: false });
    };
    await Promise.all(wanted.map((side) => take(random.fork(), side)));
    return wanted;
  }
}

/** Mostly two-way, and now and then crossed, one-sided or a pull. */
function priceFor(random, name) {
  const [low, high] = times(2, () => randomTerms(random))
    .map(({ price, quantity }) => ({ price, quantity }))
    .sort((a, b) => a.price - b.price);
  const [bid, offer] = random.pick([...Array(7).fill([low, high]), [high, low], [null, high], [null, null]]);
  return { ...name, currency: "USD", bid, offer, reserve: name.counterpartyId !== LIMITED && random.chance(0.3) };
}
