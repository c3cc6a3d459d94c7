import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { ok } from "../../support/caller.ts";
import { exposureOf, newInstrument, positionOf, times } from "../../support/helpers.ts";
import { Books } from "./books.ts";

export const CURRENCIES = ["USD", "EUR"];

/** An answer as the model puts it. */
export function inShort({ status, body }) {
  if (status >= 400) return `${status} ${body.code}`;
  if (body.tradeCount) return `settled ${body.tradeCount} for ${body.net}`;
  if (body.liftedAt) return "lifted";
  if ("cancelled" in body) return `cancelled ${body.cancelled}, and ${body.acceptedFirst} accepted first`;
  const outcomes = body.results ?? ("decidedAt" in body && [body]);
  return outcomes ? outcomes.map(({ reason, code, status }) => reason ?? code ?? status).join(" ") : `${status}`;
}

/** What an answer shows of the things that its request made. */
function madeBy({ status, body }) {
  if (status === 201) return body.id ? [body] : body.quotes;
  return body.results?.filter(({ token }) => token) ?? [];
}

const gistOfSide = ({ id, status, side, quantity, price }) => `${id} ${status} ${side} ${quantity} ${price}`;

/** One history: two new counterparties and instruments on the real service, and the model beside them. */
export class History {
  books = new Books();
  instruments = [newInstrument(), newInstrument()];
  /** How many copies of the next request are sent at once. */
  copies = 1;
  /** How many items have been sent under the `asOf` of another. */
  reuses = 0;
  #sent = [];

  /** `seen` gathers the answers of each command, over all histories. */
  static async start(app, seen) {
    return Object.assign(new History(), {
      app,
      seen,
      desk: app.desk,
      owners: await times(2, () => app.counterparty()),
    });
  }

  terms({ instrument, side, quantity, price, currency }) {
    return { instrument: this.instruments[instrument], side, quantity, price, currency };
  }

  quote({ owner, reserve, divisible, ...terms }) {
    const counterpartyId = this.owners[owner].id;
    return { ...this.terms(terms), counterpartyId, reserve, minQuantity: divisible ? 1 : null, ttlSeconds: 3600 };
  }

  settlement({ owner, currency }, named) {
    return {
      counterpartyId: this.owners[owner].id,
      currency,
      trades: named.map(([{ id }, version]) => ({ id, version })),
    };
  }

  scope({ owner, instrument }) {
    return { counterpartyId: this.owners[owner]?.id, instrument: this.instruments[instrument] };
  }

  /** Sends a request, and expects the model's answer to every copy. `creates` is what the model made, if anything. */
  async expect(expected, caller, route, body, creates) {
    const [method, path] = route.split(" ");
    const options = { key: randomUUID(), headers: path.includes("accepts") ? { prefer: "wait=30" } : {} };
    const send = () => caller.call(method, path, body, options);
    const answers = await times(this.copies, send);
    const [first] = answers;
    expect(answers.map(inShort), `${route}: ${first.text}`).toEqual(answers.map(() => expected));
    expect(new Set(answers.map(({ text }) => text)).size).toBe(1);

    this.seen.add(`${this.command}: ${expected.replace(/^settled .*/, "settled")}`);
    const made = madeBy(first).map(({ id, token }, i) => Object.assign([creates].flat()[i], { id, token }));
    // A 400 is not stored, so its late copy is a new request.
    if (first.status !== 400) this.#sent.push({ send, first, made });
    return first.body;
  }

  /** The pauses keep its time apart from the arrival of the calls on either side. */
  async makeTick(items, isOver) {
    await sleep(3);
    const tick = Object.assign(this.books.makeTick(items, isOver), {
      asOf: new Date(Date.now() - (isOver ? 7_200_000 : 0)),
    });
    await sleep(3);
    return tick;
  }

  /** Sends a tick, and expects the model's results, with each side as it is now, in answer to every copy. */
  async expectTick(tick, items = tick.items) {
    const expected = items.map((item) => this.books.tick(tick, item));
    const prices = items.map(({ owner, instrument, currency, reserve, divisible, bid, offer }) => {
      const side = (terms) => terms && { ...terms, minQuantity: divisible ? 1 : null };
      return { ...this.scope({ owner, instrument }), currency, reserve, bid: side(bid), offer: side(offer) };
    });
    const body = { asOf: tick.asOf, ttlSeconds: 3600, prices };
    for (const { results } of await times(this.copies, () => ok(this.desk.post("/v1/prices", body)))) {
      for (const [i, { status, acceptedFirst, sides }] of expected.entries()) {
        const result = results[i];
        const shown = [result.bid, result.offer].filter(Boolean);
        expect([result.code ?? result.status, result.acceptedFirst, shown.length], JSON.stringify(result)).toEqual([
          status,
          acceptedFirst,
          sides.length,
        ]);
        for (const [n, side] of sides.entries())
          if (!side.id) Object.assign(side, { id: shown[n].id, token: shown[n].token });
        expect(shown.map(gistOfSide)).toEqual(sides.map(gistOfSide));
        this.seen.add(`${this.command}: ${status}${acceptedFirst ? ", accepted first" : ""}`);
      }
    }
  }

  /** Sends an earlier request again. The model does nothing. */
  async lateCopy(pick) {
    const earlier = pick(this.#sent);
    if (!earlier) return;
    const { send, first, made } = earlier;
    const answer = await send();
    expect(answer.status).toBe(first.status);
    // A trade's repeat shows it as it was booked.
    if (made.length === 0 || first.body.via) return expect(answer.text).toBe(first.text);
    const gist = ({ id, status }) => [id, status];
    expect(madeBy(answer).map(gist)).toEqual(made.map(gist));
  }

  async expectSameTotals() {
    const { books, app } = this;
    const [exposures, positions] = await Promise.all([
      Promise.all(this.owners.map(exposureOf)),
      Promise.all(this.instruments.map((symbol) => positionOf(app, symbol))),
    ]);
    expect(exposures.map((exposure) => CURRENCIES.map((currency) => exposure[currency] ?? "0"))).toEqual(
      [0, 1].map((owner) => CURRENCIES.map((currency) => `${books.exposure(owner, currency)}`)),
    );
    for (const [owner, caller] of this.owners.entries()) {
      const expected = CURRENCIES.toSorted().flatMap((currency) => books.balance(owner, currency));
      const { data } = await ok(caller.get("/v1/balances"));
      expect(data).toEqual(expected.map((balance) => ({ counterpartyId: caller.id, ...balance })));
    }
    expect(positions).toEqual([0, 1].map((instrument) => `${books.position(instrument)}`));

    for (const n of [0, 1]) {
      const listed = (await ok(this.owners[n].get("/v1/prices"))).data.flatMap(({ bid, offer }) =>
        [bid ?? [], offer ?? []].flat(),
      );
      expect(listed.map(gistOfSide).sort()).toEqual(books.openSides(n).map(gistOfSide).sort());
      const { counterparty } = await ok(this.owners[n].get("/v1/me"));
      for (const currency of CURRENCIES) {
        expect(counterparty.reserved[currency] ?? "0").toBe(`${books.reservedCredit({ owner: n, currency })}`);
      }
      const [long, short] = ["sell", "buy"].map((side) => `${books.reservedPosition({ instrument: n, side })}`);
      expect((await ok(app.desk.get(`/v1/instruments/${this.instruments[n]}`))).reserved).toEqual({ long, short });
    }
  }

  async expectSameSubjects() {
    const gist = ({ id, status, version, side, quantity, price, agreement, override }) =>
      `${id} ${status} ${version} ${side} ${quantity} ${price} ${agreement} ${override}`;
    for (const list of ["quotes", "trades", "orders"]) {
      const pages = await Promise.all(this.owners.map((owner) => ok(owner.get(`/v1/${list}?limit=1000`))));
      expect(pages.flatMap(({ data }) => data.map(gist)).sort()).toEqual(this.books[list].map(gist).sort());
    }
    for (const { id, status } of this.books.requests)
      expect((await ok(this.desk.get(`/v1/requests/${id}`))).status).toBe(status);
  }
}
