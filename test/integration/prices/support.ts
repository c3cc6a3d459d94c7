import { ok } from "../../support/caller.ts";
import { newInstrument } from "../../support/helpers.ts";

let latest = 0;

/** Later than any before it, and than every call that has been answered. */
export function nextAsOf() {
  latest = Math.max(latest + 1, Date.now() + 20);
  return new Date(latest).toISOString();
}

/** A new symbol whose hyphen stands between letters, so that it has lookalikes. */
export const hyphenated = () => `A-${newInstrument()}`;

export const secondsAgo = (seconds) => new Date(Date.now() - 1000 * seconds).toISOString();

export const pull = (owner, instrument = "EUR/USD") => ({ counterpartyId: owner.id, instrument });

/** A two-way price around `mid`. */
export const twoWay = (owner, mid = 10, more = {}) => ({
  ...pull(owner),
  currency: "USD",
  bid: { price: String(mid - 1), quantity: "10" },
  offer: { price: String(mid + 1), quantity: "10" },
  ...more,
});

export function tickerOf({ desk }) {
  const post = (prices, { asOf = nextAsOf(), ttlSeconds = 3600, ...options } = {}) =>
    desk.post("/v1/prices", { asOf, ttlSeconds, prices }, { key: null, ...options });
  const tickAll = async (prices, options) => (await ok(post(prices, options))).results;
  return { post, tickAll, tick: async (price, options) => (await tickAll([price], options))[0] };
}

/** A result in short: its status, or the code of its error. */
export const short = ({ status, code }) => code ?? status;

export const pricesOf = async (owner) => (await ok(owner.get("/v1/prices"))).data;

export const statusesOf = (app, { bid, offer }) =>
  Promise.all([bid, offer].map(async ({ id }) => (await ok(app.desk.get(`/v1/quotes/${id}`))).status));
