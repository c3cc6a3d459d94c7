// Who creates an instrument, and what is said of a symbol that is not known.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { TERMS, termsFor } from "../../support/deployment.ts";
import {
  deployForFile,
  expectCleanBooks,
  expectInvalid,
  newInstrument,
  newKey,
  placeOrder,
  positionOf,
  quoteNow,
  times,
  verdict,
} from "../../support/helpers.ts";

const app = await deployForFile();
const { desk } = app;
const [a, b] = await times(2, () => app.counterparty());

const asCsv = { headers: { accept: "text/csv" } };
const ask = (owner, instrument) => owner.post("/v1/requests", { instrument, quantity: "10", currency: "USD" });
const match = ({ id }, options) => desk.post(`/v1/orders/${id}/match`, {}, options);
const answer = ({ id, counterpartyId, instrument }) =>
  desk.post("/v1/quotes", termsFor({ id: counterpartyId }, { instrument, requestId: id }));
const halt = (instrument, options) => desk.post("/v1/halts", { instrument }, options);
const massCancel = (instrument, options) => desk.post("/v1/quotes/cancel", { instrument }, options);
const put = (symbol, body = {}) => ok(desk.put(`/v1/instruments/${encodeURIComponent(symbol)}`, body));
const countKnown = (...symbols) => app.count("instruments where symbol = any($1)", symbols);

/** A symbol that nobody has used, and a lookalike of it. */
function newTwins() {
  const base = newInstrument().slice(2);
  return [`${base}AU/USD`, `${base}AUUSD`];
}

describe("an order or a request in an unknown symbol", () => {
  test("cannot escape the limit and the halt that the desk then puts on its twin", async () => {
    const [symbol, twin] = newTwins();
    const [order, request] = [await placeOrder(a, { instrument: twin, quantity: "5000" }), await ok(ask(a, twin))];
    await app.quote(b, { instrument: symbol });
    await put(symbol, { positionLimit: "100" });
    await ok(halt(symbol));

    const key = newKey();
    await expectInvalid(match(order, key), "instrument", new RegExp(symbol));
    await expectInvalid(answer(request), "instrument", new RegExp(symbol));
    expect(await countKnown(twin)).toBe(0);

    await put(twin);
    expect(await ok(match(order, key))).toMatchObject({ status: "matched" });
  });

  test("creates no instrument, but its match or its quote does", async () => {
    const [ordered, asked] = [newInstrument(), newInstrument()];
    const [order, request] = [await placeOrder(a, { instrument: ordered }), await ok(ask(a, asked))];
    const unfit = await placeOrder(await app.counterparty({ creditLimits: {} }), { instrument: ordered });
    expect(await verdict(match(unfit))).toBe("409 credit_limit");
    expect(await countKnown(ordered, asked)).toBe(0);
    await Promise.all([match(order), answer(request)].map(ok));
    expect(await countKnown(ordered, asked)).toBe(2);
    expect(await positionOf(app, ordered)).toBe("-10");
  });

  test("is matched or quoted in one spelling only, when two are tried at once", async () => {
    for (const second of [match, ({ instrument }) => desk.post("/v1/quotes", termsFor(b, { instrument }))]) {
      await times(8, async () => {
        const [symbol, twin] = newTwins();
        const orders = [await placeOrder(a, { instrument: symbol }), await placeOrder(b, { instrument: twin })];
        const verdicts = await Promise.all([match(orders[0]), second(orders[1])].map(verdict));
        expect(verdicts.sort()).toEqual([expect.stringMatching(/^20[01]$/), "400 invalid_request"]);
      });
    }
  });

  test("counts in the position with every other, when many are matched at once", async () => {
    const instrument = newInstrument();
    const orders = await times(24, (i) => placeOrder(i % 2 ? a : b, { instrument }));
    await Promise.all(orders.map((order) => ok(match(order))));
    expect(await positionOf(app, instrument)).toBe("-240");
  });
});

test("a counterparty is told of a lookalike only if it has been quoted that symbol", async () => {
  const [symbol, twin] = newTwins();
  await app.quote(b, { instrument: symbol });
  const callsOf = (owner) => [
    owner.post("/v1/orders", { ...TERMS, instrument: twin }),
    ask(owner, twin),
    owner.get(`/v1/quotes?instrument=${twin}`),
    owner.get(`/v1/trades?instrument=${twin}&counterpartyId=${b.id}`),
    owner.get(`/v1/trades?instrument=${twin}`, asCsv),
  ];
  for (const { status, text } of await Promise.all(callsOf(a))) {
    expect(status, text).toBeLessThan(300);
    expect(text).not.toContain(symbol);
  }
  for (const call of callsOf(b)) await expectInvalid(call, "instrument", new RegExp(symbol));

  const other = symbol.replace("/", "-");
  await put(other);
  await app.quote(a, { instrument: other });
  for (const call of callsOf(a)) await expectInvalid(call, "instrument", new RegExp(other));
});

describe.each([
  ["a halt", halt],
  ["a mass cancel", massCancel],
])("%s", (_, stop) => {
  test("of a misspelt instrument is refused, and leaves its key unused", async () => {
    const [instrument, key] = [newInstrument(), newKey()];
    const quote = await app.quote(a, { instrument });
    await expectInvalid(stop(`${instrument}X`, key), "instrument", /names no instrument/);
    expect((await quoteNow(app, quote)).status).toBe("open");
    expect(await ok(stop(instrument, key))).toMatchObject({ cancelled: 1 });
  });

  test.each([
    ["orders", (instrument) => placeOrder(a, { instrument })],
    ["requests", (instrument) => ok(ask(a, instrument))],
  ])("of an unknown symbol is taken while %s wait in it, and its repeat for ever", async (list, place) => {
    const [instrument, key] = [newInstrument(), newKey()];
    const { id } = await place(instrument);
    const first = await ok(stop(instrument, key));
    await ok(a.post(`/v1/${list}/${id}/cancel`));
    await expectInvalid(stop(instrument), "instrument");
    expect(await ok(stop(instrument, key))).toEqual(first);
  });

  test("of a lookalike is refused, whatever a counterparty has ordered", async () => {
    const [symbol, twin] = newTwins();
    await placeOrder(a, { instrument: twin });
    await put(symbol);
    await expectInvalid(stop(twin), "instrument", new RegExp(symbol));
  });
});

test("a halt of a symbol that only orders name is not escaped by another spelling", async () => {
  const [symbol, twin] = newTwins();
  const orders = [await placeOrder(a, { instrument: symbol }), await placeOrder(b, { instrument: twin })];
  await ok(halt(symbol));
  expect(await verdict(match(orders[0]))).toBe("409 halted");
  await expectInvalid(match(orders[1]), "instrument", new RegExp(symbol));
});

test("a filter by a lookalike is refused, and one by any other unknown symbol finds nothing", async () => {
  const [symbol, twin] = newTwins();
  await put(symbol);
  for (const filter of ["quotes?instrument", "trades?instrument", "events?subjectId"]) {
    for (const options of [{}, asCsv]) {
      await expectInvalid(app.ops.get(`/v1/${filter}=${twin}`, options), filter.split("?")[1], new RegExp(symbol));
    }
    expect((await ok(desk.get(`/v1/${filter}=${newInstrument()}`))).data).toEqual([]);
  }
});

test("a search of events reads a symbol or a counterparty's id in any letter case, and keeps the two apart", async () => {
  await Promise.all([put("EUR/CHF"), put("COCOA"), app.counterparty({ id: "cocoa" })]);
  const found = async (subjectId, caller = desk) =>
    (await ok(caller.get(`/v1/events?subjectId=${subjectId}`))).data.map(({ data }) => data.symbol ?? data.id);
  expect(await found("eur/chf")).toEqual(["EUR/CHF"]);
  expect([await found(a.id.toUpperCase()), await found(a.id.toUpperCase(), a)]).toEqual([[a.id], [a.id]]);
  expect([await found("cocoa"), await found("COCOA")]).toEqual([["cocoa"], ["COCOA"]]);
  expect(await found("EURCHF", a)).toEqual([]);
});

test("the upgrade drops an instrument that only an order made, if it has a twin", async () => {
  const [[symbol, twin], lone] = [newTwins(), newInstrument()];
  const [order] = [await placeOrder(a, { instrument: twin }), await placeOrder(a, { instrument: lone })];
  await app.quote(b, { instrument: symbol });
  await placeOrder(b, { instrument: symbol });
  await app.sql("insert into instruments (symbol) values ($1), ($2)", twin, lone);
  const migration = readFileSync(new URL("../../../migrations/0013_versions.sql", import.meta.url), "utf8");
  await app.sql(/^delete from instruments[^;]+/m.exec(migration)[0]);
  expect(await countKnown(symbol, lone)).toBe(2);
  await expectInvalid(match(order), "instrument", new RegExp(symbol));
});

test("the books are clean", () => expectCleanBooks(app));
