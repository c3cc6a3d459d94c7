// Partial accepts, accepts that state their terms, and an instrument's bounds.
import { afterAll, describe, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { TERMS, termsFor } from "../../support/deployment.ts";
import {
  deployForFile,
  expectCleanBooks,
  expectInvalid,
  exposureOf,
  newInstrument,
  outcomeOf,
  placeOrder,
  quoteNow,
  verdict,
} from "../../support/helpers.ts";
import { whilePaused } from "../accepts/queue.ts";
import { acceptStating, replace } from "./support.ts";

const app = await deployForFile();
const { desk } = app;
const owner = await app.counterparty();
const DIVISIBLE = { quantity: "1000", minQuantity: "100" };
afterAll(() => expectCleanBooks(app));

test("an accept takes 400 of 1,000, and a repeat that says 600 gets the first bytes", async () => {
  const buyer = await app.counterparty();
  const quote = await app.quote(buyer, DIVISIBLE);
  await whilePaused(app, async () => {
    for (const quantity of ["400", "600"]) {
      await ok(buyer.post("/v1/accepts", { token: quote.token, quantity }, { headers: { prefer: "wait=0" } }));
    }
  });
  const first = await acceptStating(buyer, quote, { quantity: "600" });
  expect(first.body.trade).toMatchObject({ quantity: "400", notional: "400" });
  await app.settled();
  expect((await acceptStating(buyer, quote, { quantity: "5000" })).text).toBe(first.text);
  expect(await exposureOf(buyer)).toEqual({ USD: "400" });
  expect(await quoteNow(app, quote)).toMatchObject({ status: "accepted", quantity: "1000" });
});

test.for([
  [DIVISIBLE, { quantity: "100" }, "accepted"],
  [DIVISIBLE, { quantity: "99.9" }, "terms_mismatch"],
  [DIVISIBLE, { quantity: "1000.1" }, "terms_mismatch"],
  [{}, { quantity: "9" }, "terms_mismatch"],
  [{}, { quantity: "1E+1", price: "1.00", side: " BUY" }, "accepted"],
  [{}, { quantity: null, price: null, side: null }, "accepted"],
  [DIVISIBLE, { quantity: null }, "terms_mismatch"],
  [DIVISIBLE, { price: null, side: null }, "accepted"],
  [{ minQuantity: "10" }, { quantity: null }, "accepted"],
  [{}, { price: "0" }, "terms_mismatch"],
  [{}, { side: "sell" }, "terms_mismatch"],
])("a quote with %j, and an accept that states %j: %s", async ([terms, stated, expected]) => {
  expect(await outcomeOf(acceptStating(owner, await app.quote(owner, terms), stated))).toBe(expected);
});

test("a null quantity takes nothing in a batch either, and changes no earlier outcome", async () => {
  const [one, two] = await app.quotes(owner, 2, DIVISIBLE);
  const accepts = [{ token: one.token, quantity: null }, { token: two.token }];
  await whilePaused(app, async () => {
    await ok(owner.post("/v1/accepts/batch", { accepts }, { headers: { prefer: "wait=0" } }));
    const saved = await app.sql("select attempt from pending_accepts where quote_id = $1", one.id);
    expect(saved).toMatchObject([{ attempt: { quantity: null } }]);
  });
  const outcomes = [one, two].map((quote) => outcomeOf(owner.poll(quote, { wait: 30 })));
  expect(await Promise.all(outcomes)).toEqual(["terms_mismatch", "accepted"]);
  expect(await outcomeOf(owner.accept(one))).toBe("terms_mismatch");
  expect(await outcomeOf(acceptStating(owner, two, { quantity: null }))).toBe("accepted");
});

test("a quantity that cannot be read leaves the token unused, and a minimum cannot be above the quantity", async () => {
  const quote = await app.quote(owner, DIVISIBLE);
  for (const quantity of ["0", "-5", "1,000", ""])
    await expectInvalid(acceptStating(owner, quote, { quantity }), "quantity");
  await expectInvalid(replace(app, quote, { quantity: "99" }), "minQuantity", /above the quantity, 99/);
  expect((await ok(owner.accept(quote))).trade.quantity).toBe("1000");
});

describe("a relay", () => {
  const relayWith = (paths) => ok(desk.post("/v1/relays", { counterpartyId: owner.id, typePath: null, ...paths }));
  const deliver = (relay, envelope) => owner.post(`/v1/relays/${relay.id}/accepts`, envelope);

  test("reads the quantity beside the token", async () => {
    const relay = await relayWith({});
    const [whole, divisible] = [await app.quote(owner, { quantity: "1000" }), await app.quote(owner, DIVISIBLE)];
    expect(await outcomeOf(deliver(relay, { data: { token: whole.token, quantity: 5 } }))).toBe("terms_mismatch");

    const { token } = divisible;
    await expectInvalid(deliver(relay, { data: { token, quantity: "lots" } }), "/data/quantity");
    expect((await ok(deliver(relay, { data: { token, quantity: 250 } }))).trade.quantity).toBe("250");
  });

  test.for([
    [{}, DIVISIBLE, { qty: "10" }, "terms_mismatch"],
    [{}, DIVISIBLE, { quantity: null }, "terms_mismatch"],
    [{ quantityPath: "/data/fill/size" }, DIVISIBLE, { quantity: "100" }, "terms_mismatch"],
    [{}, {}, {}, "accepted"],
    [{ quantityPath: null }, DIVISIBLE, {}, "accepted"],
  ])("with %j, a quote with %j, and no quantity where it looks in %j: %s", async ([paths, terms, data, expected]) => {
    const { token } = await app.quote(owner, terms);
    expect(await outcomeOf(deliver(await relayWith(paths), { data: { token, ...data } }))).toBe(expected);
  });

  test("reads the paths that it is given, and its default moves with the token's", async () => {
    const relay = await relayWith({ quantityPath: null, pricePath: "/px", sidePath: "/way" });
    const sending = async (rest) =>
      deliver(relay, { data: { token: (await app.quote(owner)).token, quantity: 5 }, ...rest });
    expect(await outcomeOf(sending({ px: 1, way: "buy" }))).toBe("accepted");
    expect(await outcomeOf(sending({ px: 2 }))).toBe("terms_mismatch");
    expect(await outcomeOf(sending({ way: "sell" }))).toBe("terms_mismatch");

    const moved = await ok(desk.put(`/v1/relays/${(await relayWith({})).id}`, { tokenPath: "/deal/0/token" }));
    expect(moved.quantityPath).toBe("/deal/0/quantity");
  });
});

describe("bounds", () => {
  const BOUNDS = { currency: "usd", minPrice: "0.9", maxPrice: "1.3", maxQuantity: "100" };
  const put = (instrument, bounds) => desk.put(`/v1/instruments/${instrument}`, bounds);

  test.for([
    [{ price: "108.25" }, "price is 108.25, and must be at most 1.3"],
    [{ price: "0" }, "price is 0, and must be at least 0.9"],
    [{ quantity: "101" }, "quantity is 101, and must be at most 100"],
    [{ currency: "EUR" }, "currency is EUR, and must be USD"],
  ])("refuse %j in a quote, a replace, an order and a match", async ([slip, cause]) => {
    const instrument = newInstrument();
    const earlier = await placeOrder(owner, { instrument, ...slip });
    await ok(put(instrument, BOUNDS));
    const quote = await app.quote(owner, { instrument, price: "1.3", quantity: "100" });
    for (const call of [
      desk.post("/v1/quotes", termsFor(owner, { instrument, ...slip })),
      replace(app, quote, slip),
      owner.post("/v1/orders", { ...TERMS, instrument, ...slip }),
      desk.post(`/v1/orders/${earlier.id}/match`),
    ]) {
      expect((await call).body).toMatchObject({
        status: 409,
        code: "out_of_bounds",
        detail: expect.stringContaining(cause),
      });
    }
    expect((await quoteNow(app, quote)).status).toBe("cancelled");
  });

  test("leave an issued quote firm, and judge only what an amendment changes", async () => {
    const instrument = newInstrument();
    const quote = await app.quote(owner, { instrument, price: "5" });
    await ok(put(instrument, BOUNDS));
    const { trade } = await ok(owner.accept(quote));
    const amend = (changes) => desk.post(`/v1/trades/${trade.id}/amend`, { version: 1, reason: "Agreed", ...changes });
    expect(await verdict(amend({ price: "4" }))).toBe("409 out_of_bounds");
    expect(await verdict(amend({ quantity: "20" }))).toBe("200");
  });

  test("stay unless they are removed by name", async () => {
    const instrument = newInstrument();
    await ok(put(instrument, BOUNDS));
    await expectInvalid(put(instrument, { minPrice: "2" }), "minPrice", /above maxPrice/);
    const changed = await ok(put(instrument, { currency: "any", minPrice: null, maxPrice: "unlimited" }));
    expect(changed).toMatchObject({ currency: null, minPrice: "0.9", maxPrice: null, maxQuantity: "100" });
  });
});
