import { setTimeout as sleep } from "node:timers/promises";
import { ok } from "../../support/caller.ts";
import { termsOf } from "../history.ts";
import { times } from "../random.ts";

export const PARTNERS = ["alder", "birch", "cedar", "elm", "hazel"];
/** Credit in this currency is kept short. In dollars there is plenty, so that trades go on. */
const SCARCE = "EUR";
const PLENTY = "1000000000";
/** Buys and sells of up to 10 wander between the walls of this instrument's position limit. */
const NARROW = "TIN";
/** Most mass cancels fall on this one. */
export const SHAKY = "ZINC";
/** Reserving quotes are all in these. Their limits are tight and never move, so no trade may ever pass one. */
export const FIRM = { instrument: "LEAD", currency: "GBP" };
const FIRM_CREDIT = { [FIRM.currency]: "250" };
const INSTRUMENTS = [NARROW, NARROW, SHAKY, ...times(7, (i) => `COPPER-${i}`)];

export const randomTerms = (random) => ({
  instrument: random.pick(INSTRUMENTS),
  side: random.pick(["buy", "sell"]),
  quantity: String(random.between(1, 10)),
  price: `${random.between(5, 14)}.${random.between(0, 9)}${random.between(1, 9)}`,
  currency: random.chance(0.15) ? SCARCE : "USD",
});

/** A few quotes are so short that an outage or a slow client outlasts them. */
const randomLife = (random) =>
  random.chance(0.05) ? { ttlSeconds: 1, graceSeconds: random.between(1, 3) } : { ttlSeconds: 600 };

/** A replace with this is refused, and so only cancels. */
const IN_THE_PAST = { expiresAt: "2020-01-01T00:00:00Z" };

/** No limit binds these, and no mass cancel or halt falls on them. */
export const SAFE_TERMS = {
  instrument: "SAFE",
  side: "buy",
  quantity: "1",
  price: "1",
  currency: "USD",
  ttlSeconds: 600,
};

/** What the desk does. Each change is sent until it is answered. */
export class Desk {
  constructor({ wire, history, deployment, partners }) {
    Object.assign(this, { wire, history, deployment, partners });
  }

  change(random, path, body, expect, method = "POST") {
    return this.wire.change(random, { caller: this.deployment.desk, method, path, body, expect });
  }

  /** Gives a caller with its `id` and its `relay`. */
  async onboard(random, id) {
    const creditLimits = { USD: PLENTY, [SCARCE]: "300", ...FIRM_CREDIT };
    const partner = await this.deployment.counterparty({ id, creditLimits });
    const relay = await ok(this.deployment.desk.post("/v1/relays", { counterpartyId: id }));
    await this.movePositionLimit(random);
    await ok(this.deployment.desk.put(`/v1/instruments/${FIRM.instrument}`, { positionLimit: "40" }));
    // It may be halted before it is first quoted.
    await ok(this.deployment.desk.put(`/v1/instruments/${SHAKY}`, {}));
    return Object.assign(partner, { relay });
  }

  /** Gives none while the counterparty is suspended. */
  async issue(random, counterpartyId, count, terms = () => ({ ...randomTerms(random), ...randomLife(random) })) {
    const quotes = times(count, () => ({ counterpartyId, ...terms() }));
    const answer = await this.change(random, "/v1/quotes/batch", { quotes }, [201, 409]);
    return (answer.body.quotes ?? []).map((quote) => this.#keep(quote, answer));
  }

  /** Gives none if a reservation does not fit. */
  async issueGroup(random, quotes) {
    const answer = await this.change(random, "/v1/quotes/batch", { quotes, exclusive: true }, [201, 409]);
    return (answer.body.quotes ?? []).map((quote) => this.#keep(quote, answer));
  }

  async decline(random, { id, counterpartyId }, partners) {
    const request = { caller: partners.get(counterpartyId), path: `/v1/quotes/${id}/decline`, expect: [200, 409] };
    this.#noteWithdrawal(id, await this.wire.change(random, request), "declined");
  }

  /** Its sender gives up if the first try gets a 429, which must then have done nothing. */
  async declineUnlessRefused(random, { id }, options) {
    const [request, sentAt] = [{ path: `/v1/quotes/${id}/decline`, expect: [200, 409], ...options }, Date.now()];
    const first = await this.wire.send(random, request);
    if (first?.status === 429) return this.history.refusedDeclines.add(id);
    const answer = first?.status < 500 ? first : await this.wire.insist(random, request);
    this.#noteWithdrawal(id, Object.assign(answer, { sentAt }), "declined");
  }

  /** In one batch. Gives the new quotes. */
  async replaceAll(random, quotes) {
    const replacements = quotes.map(({ id }) => ({ id, price: randomTerms(random).price, ttlSeconds: 600 }));
    const answer = await this.change(random, "/v1/quotes/replace", { replacements }, [200]);
    return answer.body.results.flatMap((body, i) => {
      const failed = body.status === "error";
      this.#noteWithdrawal(quotes[i].id, { ...answer, status: failed ? 409 : 201, body }, "replaced");
      return failed ? [] : this.#keep(body, answer);
    });
  }

  async link(random, quote) {
    const { body } = await this.change(random, `/v1/quotes/${quote.id}/link`, undefined, [200]);
    quote.linkSecret = new URL(body.url).hash.slice(1);
  }

  /** With a `slot`, through that edge. */
  async cancel(random, { id }, { slot } = {}) {
    const request = { caller: this.deployment.desk, path: `/v1/quotes/${id}/cancel`, expect: [200, 409], slot };
    this.#noteWithdrawal(id, await this.wire.change(random, request), "cancelled");
  }

  /** Whatever it is refused for, its quote is no longer open. */
  #noteWithdrawal(quoteId, { status: code, body, sentAt, answeredAt }, success) {
    const status = code < 300 ? success : (body.quote?.status ?? "open");
    this.history.withdrawals.push({ quoteId, sentAt, answeredAt });
    if (status === "open")
      this.history.incident("a refused replace cancels", `quote ${quoteId} is left open by ${body.code}`);
    else if (status !== "closing") this.history.endings.push({ quoteId, status });
  }

  /** Gives the new quote, if the old one could still be replaced. */
  async replace(random, { id }, { slot } = {}) {
    const life = random.chance(0.15) ? IN_THE_PAST : randomLife(random);
    const [path, body] = [`/v1/quotes/${id}/replace`, { price: randomTerms(random).price, ...life }];
    const answer = await this.wire.change(random, {
      caller: this.deployment.desk,
      path,
      body,
      expect: [201, 409],
      slot,
    });
    this.#noteWithdrawal(id, answer, "replaced");
    return answer.status === 201 ? this.#keep(answer.body, answer) : undefined;
  }

  async massCancel(random) {
    const filter = random.chance(0.85) ? { instrument: SHAKY } : { counterpartyId: random.pick(PARTNERS) };
    const { sentAt, answeredAt, again } = await this.change(random, "/v1/quotes/cancel", filter, [200]);
    this.history.massCancels.push({ filter, sentAt, answeredAt });
    await sleep(random.between(0, 500));
    await again();
  }

  async halt(random) {
    const filter = random.chance(0.5) ? { counterpartyId: PARTNERS.at(-2) } : { instrument: SHAKY };
    const { body, sentAt, answeredAt, again } = await this.change(
      random,
      "/v1/halts",
      { ...filter, reason: "Feed down" },
      [201],
    );
    await sleep(random.between(100, 400));
    this.history.massCancels.push({ filter, sentAt, answeredAt, liftSentAt: Date.now() });
    await this.change(random, `/v1/halts/${body.id}/lift`, undefined, [200]);
    await again();
  }

  /** Leaves room for a few more trades, or none: now and then the limit drops below what is already used. */
  async moveCreditLimit(random) {
    const path = `/v1/counterparties/${random.pick(PARTNERS)}`;
    const { body } = await this.wire.insist(random, {
      caller: this.deployment.desk,
      method: "GET",
      path,
      expect: [200],
    });
    const limit = Math.max(0, Math.round(Number(body.exposure[SCARCE] ?? 0)) + random.between(-100, 900));
    await this.change(
      random,
      path,
      { creditLimits: { USD: PLENTY, [SCARCE]: String(limit), ...FIRM_CREDIT } },
      [200],
      "PUT",
    );
  }

  async movePositionLimit(random) {
    await this.change(random, `/v1/instruments/${NARROW}`, { positionLimit: random.between(10, 25) }, [200], "PUT");
  }

  async suspend(random) {
    const path = `/v1/counterparties/${PARTNERS.at(-1)}`;
    const suspension = await this.change(random, path, { suspended: true }, [200], "PUT");
    await sleep(random.between(100, 500));
    await this.change(random, path, { suspended: false }, [200], "PUT");
    await suspension.again();
  }

  /** A deal by phone, now and then with an override. */
  async book(random) {
    const terms = { ...randomTerms(random), counterpartyId: random.pick(PARTNERS) };
    const override = random.chance(0.3);
    const answer = await this.change(random, "/v1/trades", { ...terms, reason: "By phone", override }, [201, 409]);
    if (answer.status === 201) {
      this.history.trades.push(answer.body);
      this.history.deskTrades.set(answer.body.id, { terms, override });
      await this.rework(random, answer.body);
    }
    await answer.again();
  }

  /** The partner disputes or affirms a version, or does both at once. It keeps a receipt. */
  async #answer(random, { id, counterpartyId }, version) {
    const caller = this.partners.get(counterpartyId);
    const send = async (action) => {
      const request = { caller, path: `/v1/trades/${id}/${action}`, body: { version }, expect: [200, 409] };
      const { status, body } = await this.wire.insist(random, request);
      this.history.answers.push({ id, version, action, agreement: status === 200 ? body.agreement : null });
    };
    const actions = random.pick([[], ["dispute"], ["dispute"], ["affirm"], ["dispute", "affirm", "dispute"]]);
    await Promise.all(actions.map(send));
    if (actions.length === 0) return;
    const read = { caller, method: "GET", path: `/v1/trades/${id}/receipt`, expect: [200] };
    this.history.receipts.push((await this.wire.insist(random, read)).body.receipt);
  }

  /**
   * Two amendments race for one version, the partner's answer races the closing of the trade, and a late copy of an
   * amendment follows.
   */
  async rework(random, trade) {
    const { id, version } = trade;
    const step = async (action, body) => {
      const answer = await this.change(random, `/v1/trades/${id}/${action}`, body, [200, 409]);
      if (answer.status === 200) this.history.trades.push(answer.body);
      return answer;
    };
    const amend = () => step("amend", { version, quantity: randomTerms(random).quantity, reason: "Agreed by phone" });
    const closings = [() => step("settle"), () => step("cancel", { reason: "Booked in error" })];
    const amendments = await Promise.all(times(random.between(0, 2), amend));
    const shown = amendments.find(({ status }) => status === 200)?.body.version ?? version;
    await Promise.all([
      this.#answer(random, trade, shown),
      ...times(random.between(0, 2), () => random.pick(closings)()),
    ]);
    await amendments[0]?.again();
  }

  /** Settles a partner's latest trades as they were read, which amendments and cancels may be changing meanwhile. */
  async settleLatest(random) {
    const counterpartyId = random.pick(PARTNERS);
    const path = `/v1/trades?counterpartyId=${counterpartyId}&status=booked&agreement=agreed,unconfirmed&order=desc&limit=30`;
    const { body } = await this.wire.insist(random, {
      caller: this.deployment.desk,
      method: "GET",
      path,
      expect: [200],
    });
    const latest = body.data.filter(({ currency }) => currency === "USD");
    if (latest.length === 0) return;
    const settlement = { counterpartyId, currency: "USD", trades: latest.map(({ id, version }) => ({ id, version })) };
    const { status, again } = await this.change(random, "/v1/settlements", settlement, [201, 409]);
    if (status === 201) {
      this.history.trades.push(...latest.map((trade) => ({ ...trade, status: "settled", version: trade.version + 1 })));
    }
    await again();
  }

  /** A partner places an order. The desk's match races the partner's cancel and the order's expiry. */
  async order(random, partner) {
    const post = (caller, path, body, expect) => this.wire.change(random, { caller, path, body, expect });
    const terms = { ...randomTerms(random), ttlSeconds: random.between(1, 4) };
    const placed = await post(partner, "/v1/orders", terms, [201, 409]);
    if (placed.status !== 201) return;
    const order = { terms: termsOf({ ...terms, counterpartyId: partner.id }), status: null, matchSent: false };
    this.history.orders.set(placed.body.id, order);

    const end = async (caller, action) => {
      order.matchSent ||= action === "match";
      const { status, body } = await post(caller, `/v1/orders/${placed.body.id}/${action}`, {}, [200, 409]);
      if (status === 200 && action === "match") this.history.trades.push(body.trade);
      const shown = status === 200 ? body.status : body.order.status;
      if (shown === "pending") return;
      if (order.status && order.status !== shown) {
        this.history.incident("one final answer", `order ${placed.body.id} was ${order.status}, then ${shown}`);
      }
      order.status = shown;
    };
    const { desk } = this.deployment;
    await Promise.all([
      ...times(random.pick([0, 1, 1, 2]), () => end(desk, "match")),
      random.chance(0.3) && end(partner, "cancel"),
      random.chance(0.1) && end(desk, "decline"),
    ]);
    if (random.chance(0.3)) await placed.again();
  }

  #keep(quote, { answeredAt }) {
    this.history.issued(quote, answeredAt);
    const { id, token, counterpartyId, quantity, minQuantity } = quote;
    return { id, token, counterpartyId, quantity, minQuantity };
  }
}
