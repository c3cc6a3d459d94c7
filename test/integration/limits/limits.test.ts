import { describe, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import {
  deployForFile,
  expectCleanBooks,
  expectInvalid,
  exposureOf,
  newInstrument,
  newKey,
  outcomeOf,
  positionOf,
} from "../../support/helpers.ts";

const app = await deployForFile();
const { desk } = app;
const deal = async (owner, terms) => outcomeOf(owner.accept(await app.quote(owner, terms)));
const put = ({ id }, body, options) => desk.put(`/v1/counterparties/${id}`, body, options);
const limit = (symbol, positionLimit) => ok(desk.put(`/v1/instruments/${symbol}`, { positionLimit }));
const adjust = (symbol, quantity) => desk.post(`/v1/instruments/${symbol}/adjustments`, { quantity, reason: "Hedge" });

describe("counterparties", () => {
  test("a new one needs a name, and has no exposure", async () => {
    await expectInvalid(put({ id: "acme" }, { suspended: true }), "name");
    await expectInvalid(put({ id: "-acme" }, { name: "Acme" }), "id");
    const acme = {
      id: "acme",
      version: 1,
      name: "Acme",
      creditLimits: null,
      fillLimit: "unlimited",
      suspended: false,
      exposure: {},
      reserved: {},
      available: null,
      contact: null,
      metadata: null,
    };
    expect(await ok(put(acme, { name: "Acme", creditLimits: "unlimited" }))).toEqual(acme);
    expect(await ok(desk.get("/v1/counterparties/acme"))).toEqual(acme);
  });

  test("a field that a PUT leaves out keeps its value", async () => {
    const fields = { name: "Before", creditLimits: { USD: "5" }, suspended: true };
    const owner = await app.counterparty(fields);
    expect(await ok(put(owner, {}))).toMatchObject(fields);
    expect(await ok(put(owner, { name: "After" }))).toMatchObject({ ...fields, name: "After" });
    expect(await ok(put(owner, { creditLimits: "unlimited" }))).toMatchObject({
      name: "After",
      creditLimits: null,
      suspended: true,
    });
  });

  test("a late copy of a PUT that lifted a suspension does not lift a new one", async () => {
    const owner = await app.counterparty();
    const quote = await app.quote(owner);
    const key = newKey();
    await ok(put(owner, { suspended: true }));
    const lifted = await put(owner, { suspended: false }, key);
    await ok(put(owner, { suspended: true }));
    expect((await put(owner, { suspended: false }, key)).text).toBe(lifted.text);
    expect(await outcomeOf(owner.accept(quote))).toBe("counterparty_suspended");
  });
});

describe("credit", () => {
  test("three trades of 0.1 reach a limit of 0.3 exactly, and the smallest amount more is refused", async () => {
    const owner = await app.counterparty({ creditLimits: { USD: 0.3 } });
    for (let i = 0; i < 3; i++) expect(await deal(owner, { quantity: 1, price: 0.1 })).toBe("accepted");
    const smallest = "0.000000000000000001";
    expect(await deal(owner, { quantity: smallest, price: smallest })).toBe("credit_limit");
    expect(await exposureOf(owner)).toEqual({ USD: "0.3" });
  });

  test("one trade of 3 at 0.1 fits a limit of 0.3", async () => {
    expect(await deal(await app.counterparty({ creditLimits: { USD: "0.3" } }), { quantity: 3, price: 0.1 })).toBe(
      "accepted",
    );
  });

  test("a price and a quantity with 18 digits on each side give an exact notional and exposure", async () => {
    const [owner, instrument] = [await app.counterparty(), newInstrument()];
    const [price, quantity] = ["999999999999999999.999999999999999999", "123456789012345678.123456789012345679"];
    const product = BigInt(price.replace(".", "")) * BigInt(quantity.replace(".", ""));
    const withPoint = (scaled) => String(scaled).replace(/\d{36}$/, ".$&");

    const quote = await app.quote(owner, { instrument, price, quantity });
    const { trade } = await ok(owner.accept(quote));
    const readAgain = await Promise.all([
      ok(owner.get(`/v1/quotes/${quote.id}`)),
      ok(owner.get(`/v1/trades/${trade.id}`)),
    ]);
    expect([quote, trade, ...readAgain]).toMatchObject(
      Array(4).fill({ price, quantity, notional: withPoint(product) }),
    );
    await app.trade(owner, { instrument, price, quantity });
    expect(await exposureOf(owner)).toEqual({ USD: withPoint(2n * product) });
    expect(await positionOf(app, instrument)).toBe("-246913578024691356.246913578024691358");
  });

  test("each currency has its own limit, in any letter case, and one that is not listed has no credit", async () => {
    const owner = await app.counterparty({ creditLimits: { usd: "10", " Eur ": "10.0" } });
    expect((await ok(owner.get("/v1/me"))).counterparty.creditLimits).toEqual({ USD: "10", EUR: "10" });
    const outcomes = [];
    for (const currency of ["USD", "eur", "usd", "GBP"]) outcomes.push(await deal(owner, { currency }));
    expect(outcomes).toEqual(["accepted", "accepted", "credit_limit", "credit_limit"]);
    expect(await exposureOf(owner)).toEqual({ USD: "10", EUR: "10" });
  });

  test("limits that are negative or name a currency twice are refused", async () => {
    const owner = await app.counterparty();
    await expectInvalid(put(owner, { creditLimits: { USD: "-1" } }), "creditLimits.USD", /negative/);
    await expectInvalid(put(owner, { creditLimits: { USD: "1", usd: "2" } }), "creditLimits", /twice/);
  });

  test("sales and negative prices use credit too, and settling frees it", async () => {
    const owner = await app.counterparty({ creditLimits: { USD: "20" } });
    const sale = await app.trade(owner, { side: "sell" });
    expect([await deal(owner, { price: "-1" }), await deal(owner, { price: "-1" })]).toEqual([
      "accepted",
      "credit_limit",
    ]);
    await ok(desk.post(`/v1/trades/${sale.id}/settle`));
    expect(await deal(owner)).toBe("accepted");
  });
});

describe("positions", () => {
  test("a counterparty's sale raises the desk's position, and the limit bounds it on both sides", async () => {
    const [owner, instrument] = [await app.counterparty(), newInstrument()];
    await limit(instrument, "10");
    const steps = [
      ["sell", "10", "accepted", "10"],
      ["sell", "0.1", "position_limit", "10"],
      ["buy", "20.1", "position_limit", "10"],
      ["buy", "20", "accepted", "-10"],
    ];
    for (const [side, quantity, ...expected] of steps) {
      expect([await deal(owner, { instrument, side, quantity }), await positionOf(app, instrument)]).toEqual(expected);
    }
    await limit(instrument, "unlimited");
    expect(await deal(owner, { instrument })).toBe("accepted");
  });

  test("past its limit, a position can only be made smaller", async () => {
    const [owner, instrument] = [await app.counterparty(), newInstrument()];
    await ok(adjust(instrument, "100"));
    await limit(instrument, "10");
    expect(await deal(owner, { instrument, side: "sell", quantity: "1" })).toBe("position_limit");
    expect(await deal(owner, { instrument, side: "buy", quantity: "200" })).toBe("position_limit");
    expect(await deal(owner, { instrument, side: "buy", quantity: "1" })).toBe("accepted");
  });

  test("a signed adjustment moves the position and so makes room", async () => {
    const [owner, symbol] = [await app.counterparty(), newInstrument()];
    await limit(symbol, "10");
    await app.trade(owner, { instrument: symbol });
    await ok(adjust(symbol, "10.75"));
    expect(await ok(adjust(symbol, "-0.75"))).toMatchObject({ symbol, positionLimit: "10", position: "0" });
    expect(await deal(owner, { instrument: symbol })).toBe("accepted");
  });

  test("GBP/JPY and 'gbp/jpy ' are one instrument, also percent-encoded in a path", async () => {
    const owner = await app.counterparty();
    expect(await limit("gbp%2Fjpy%20", "20")).toMatchObject({ symbol: "GBP/JPY", positionLimit: "20", position: "0" });
    const outcomes = [];
    for (const instrument of ["GBP/JPY", "gbp/jpy ", " Gbp/Jpy"]) outcomes.push(await deal(owner, { instrument }));
    expect(outcomes).toEqual(["accepted", "accepted", "position_limit"]);
    expect(await positionOf(app, "GBP/JPY")).toBe("-20");
  });

  test.each(["UST 4.25% 2034", "A%2FB", "50%25", "ÖL+GAS?#1", "金/円"])(
    "a limit can be set on %s, and binds",
    async (instrument) => {
      expect((await limit(encodeURIComponent(instrument), "0")).symbol).toBe(instrument);
      expect(await deal(await app.counterparty(), { instrument })).toBe("position_limit");
    },
  );
});

test("the books are clean after all of this", () => expectCleanBooks(app));
