import { randomUUID } from "node:crypto";
import { Webhook } from "standardwebhooks";

/** Each way to send an accept or ask after one. All put what they hear in the history. */
export class Routes {
  constructor({ wire, history, partners, deployment }) {
    Object.assign(this, { wire, history, partners, deployment });
  }

  single = (random, quote, options) => this.#one("single", random, quote, options);
  async = (random, quote) => this.#one("respond-async", random, quote, { headers: { prefer: "respond-async" } });
  link = (random, quote) => this.#one("link", random, quote, { caller: this.deployment.caller(quote.linkSecret) });

  /** Of a quote that may have been pruned. */
  async stale(random, quote) {
    const status = await this.#one("stale", random, quote, { expect: [200, 202, 404] });
    if (status === 404) this.history.quotes.get(quote.id).unknown = true;
  }

  relay(random, quote) {
    const { relay } = this.partners.get(quote.counterpartyId);
    const [id, now] = [randomUUID(), new Date()];
    const body = JSON.stringify({ type: "quote.accepted", data: this.#acceptOf(random, quote) });
    const headers = {
      "webhook-id": id,
      "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
      "webhook-signature": new Webhook(relay.secret).sign(id, now, body),
    };
    const path = `/v1/relays/${relay.id}/accepts`;
    return this.#one("relay", random, quote, {
      caller: this.deployment.caller(null),
      path,
      body,
      headers,
      expect: [200],
    });
  }

  /** The quotes are all one counterparty's. */
  async batch(random, quotes, prefer = "wait=2") {
    const body = { accepts: quotes.map((quote) => this.#acceptOf(random, quote)) };
    const request = { path: "/v1/accepts/batch", body, headers: { prefer }, expect: [200] };
    this.hearBatch(quotes, await this.send("batch", random, quotes, request));
  }

  /** These quotes are the first items of the batch. */
  hearBatch(quotes, answer) {
    if (answer?.status !== 200) return;
    for (const [i, { id }] of quotes.entries()) {
      const result = answer.body.results[i];
      if (result?.code === "unavailable") continue;
      if (result?.quoteId !== id) this.wire.unexpected(`a batch answered quote ${id} with ${JSON.stringify(result)}`);
      else if (result.status === "pending") this.history.pending(id, answer);
      else this.history.decided(id, JSON.stringify(result), answer);
    }
  }

  /** Gives the status code, if any came. */
  async poll(random, quote) {
    const answer = await this.wire.send(random, {
      caller: this.partners.get(quote.counterpartyId),
      method: "GET",
      path: `/v1/accepts/${quote.id}`,
      headers: { prefer: `wait=${random.between(0, 2)}` },
      expect: [200, 202, 404],
    });
    if (answer?.status === 404) this.history.notReceived(quote.id, answer);
    return this.#hear(quote, answer);
  }

  async #one(route, random, quote, options) {
    const request = { path: "/v1/accepts", body: this.#acceptOf(random, quote), expect: [200, 202], ...options };
    return this.#hear(quote, await this.send(route, random, [quote], request));
  }

  /** Sends a request that holds accepts of these quotes, and gives its answer unread. */
  async send(route, random, quotes, request) {
    const { history, wire, partners } = this;
    for (const { id } of quotes) history.sent(id, Date.now());
    const answer = await wire.send(random, { caller: partners.get(quotes[0]?.counterpartyId), ...request });
    if (answer) history.attempts[route] = (history.attempts[route] ?? 0) + quotes.length;
    else history.unanswered += quotes.length;
    if (answer?.status === 429) for (const { id } of quotes) history.notArrived(id);
    return answer;
  }

  #hear({ id }, answer) {
    if (answer?.status === 200) this.history.decided(id, answer.text, answer);
    if (answer?.status === 202) this.history.pending(id, answer);
    return answer?.status;
  }

  /** Every copy has its own reference and quantity, so an outcome that was worked out twice would show it. */
  #acceptOf(random, { id, token, quantity, minQuantity }) {
    const accept = { token, reference: `try-${random.between(0, 999_999)}` };
    if (!minQuantity) return accept;
    const taken = String(random.between(Number(minQuantity), Number(quantity)));
    this.history.quotes.get(id).quantities[accept.reference] = taken;
    return { ...accept, quantity: taken };
  }
}
