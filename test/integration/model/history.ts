import { randomUUID } from "node:crypto";
import { expect } from "vitest";
import { ok } from "../../support/caller.ts";
import { exposureOf, newInstrument, positionOf, times } from "../../support/helpers.ts";
import { Books } from "./books.ts";

export const CURRENCIES = ["USD", "EUR"];

/** An answer as the model puts it. */
function inShort({ status, body }) {
  if (status >= 400) return `${status} ${body.code}`;
  if (body.liftedAt) return "lifted";
  if ("cancelled" in body) return `cancelled ${body.cancelled}, and ${body.acceptedFirst} accepted first`;
  const outcomes = body.results ?? ("decidedAt" in body && [body]);
  return outcomes ? outcomes.map(({ reason, status }) => reason ?? status).join(" ") : `${status}`;
}

/** One history: two new counterparties and instruments on the real service, and the model beside them. */
export class History {
  books = new Books();
  instruments = [newInstrument(), newInstrument()];
  /** How many copies of the next request are sent at once. */
  copies = 1;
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

  scope({ owner, instrument }) {
    return { counterpartyId: this.owners[owner]?.id, instrument: this.instruments[instrument] };
  }

  /** Sends a request, and expects the model's answer to every copy. `creates` is the model's new subject, if any. */
  async expect(expected, caller, route, body, creates) {
    const [method, path] = route.split(" ");
    const options = { key: randomUUID(), headers: { prefer: "wait=30" } };
    const send = () => caller.call(method, path, body, options);
    const answers = await times(this.copies, send);
    const [first] = answers;
    expect(answers.map(inShort), `${route}: ${first.text}`).toEqual(answers.map(() => expected));
    expect(new Set(answers.map(({ text }) => text)).size).toBe(1);

    this.seen.add(`${this.command}: ${expected}`);
    if (first.status === 201) Object.assign(creates, { id: first.body.id, token: first.body.token });
    // A 400 is not stored, so its late copy is a new request.
    if (first.status !== 400) this.#sent.push({ send, first, creates });
    return first.body;
  }

  /** Sends an earlier request again. The model does nothing. */
  async lateCopy(pick) {
    const earlier = pick(this.#sent);
    if (!earlier) return;
    const { send, first, creates } = earlier;
    const { status, text, body } = await send();
    expect(status).toBe(first.status);
    if (status !== 201) return expect(text).toBe(first.text);
    expect([body.id, body.status]).toEqual([creates.id, creates.status]);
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
    expect(positions).toEqual([0, 1].map((instrument) => `${books.position(instrument)}`));
  }

  async expectSameSubjects() {
    const gist = ({ id, status, version, side, quantity, price }) =>
      `${id} ${status} ${version} ${side} ${quantity} ${price}`;
    for (const list of ["quotes", "trades", "orders"]) {
      const pages = await Promise.all(this.owners.map((owner) => ok(owner.get(`/v1/${list}?limit=1000`))));
      expect(pages.flatMap(({ data }) => data.map(gist)).sort()).toEqual(this.books[list].map(gist).sort());
    }
  }
}
