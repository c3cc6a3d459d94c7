import { expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import {
  deployForFile,
  eventsOf,
  expectCleanBooks,
  expectInvalid,
  exposureOf,
  idsOf,
  newInstrument,
  placeOrder,
  positionOf,
  times,
  verdict,
} from "../../support/helpers.ts";

const app = await deployForFile();
const { desk } = app;

const settle = (owner, trades, fields) =>
  desk.post("/v1/settlements", {
    counterpartyId: owner.id,
    currency: "USD",
    trades: trades.map(({ id, version }) => ({ id, version })),
    ...fields,
  });
const amend = ({ id, version }, price) => desk.post(`/v1/trades/${id}/amend`, { version, price, reason: "Agreed" });
const listed = async (caller, path) => (await ok(caller.get(path))).data;

async function tradesOf(owner, count) {
  const { results } = await ok(owner.acceptBatch(await app.quotes(owner, count)));
  return results.map(({ trade }) => trade);
}

test("a balance is signed and exact, a negative price turns a payment round, and each party sees its own", async () => {
  const [owner, other] = await times(2, () => app.counterparty());
  await app.trade(owner, { side: "buy", quantity: "1000000", price: "1.08269093" });
  await app.trade(owner, { side: "sell", quantity: "1000000", price: "1.0824" });
  await app.trade(other);
  const late = await app.trade(owner, {
    side: "buy",
    quantity: "0.000000000000000001",
    price: "-0.1",
    currency: "EUR",
  });

  const usd = { currency: "USD", trades: 2, payable: "1082690.93", receivable: "1082400", net: "290.93" };
  const eur = {
    currency: "EUR",
    trades: 1,
    payable: "0",
    receivable: "0.0000000000000000001",
    net: "-0.0000000000000000001",
  };
  expect(await listed(owner, "/v1/balances")).toMatchObject([eur, usd]);
  expect(await listed(desk, `/v1/balances?counterpartyId=${owner.id}&to=${late.bookedAt}`)).toMatchObject([usd]);
  expect(await listed(other, `/v1/balances?counterpartyId=${owner.id}`)).toEqual([]);
});

test("a settlement settles its trades, frees their credit, and is its counterparty's to read", async () => {
  const [owner, other] = await times(2, () => app.counterparty());
  const instrument = newInstrument();
  const trades = [
    await app.trade(owner, { instrument }),
    await app.trade(owner, { instrument, side: "sell", price: "2.5", quantity: "6" }),
  ];
  await app.trade(owner, { price: "0.7" });

  const settlement = await ok(settle(owner, trades, { reference: "WIRE-1" }));

  expect(settlement).toMatchObject({ counterpartyId: owner.id, tradeCount: 2, net: "-5", reference: "WIRE-1" });
  expect(await listed(owner, `/v1/trades?settlementId=${settlement.id}`)).toMatchObject(
    trades.map(({ id }) => ({ id, status: "settled", version: 2, settlementId: settlement.id })),
  );
  expect([await exposureOf(owner), await positionOf(app, instrument)]).toEqual([{ USD: "7" }, "-4"]);
  expect(await eventsOf(app, trades[0])).toEqual(["trade.booked", "trade.settled"]);
  expect(await listed(owner, "/v1/settlements")).toEqual([settlement]);
  expect(await listed(other, "/v1/settlements")).toEqual([]);
  expect(await verdict(other.get(`/v1/settlements/${settlement.id}`))).toBe("404 not_found");
});

test("trades that cost nothing can be settled", async () => {
  const owner = await app.counterparty();
  expect(await ok(settle(owner, [await app.trade(owner, { price: "0", side: "sell" })]))).toMatchObject({ net: "0" });
});

test("one wrong, foreign, repeated, stale or closed trade settles nothing, and is named", async () => {
  const [owner, other] = await times(2, () => app.counterparty());
  const [good, stale, cancelled] = await tradesOf(owner, 3);
  await ok(amend(stale, "2"));
  await ok(desk.post(`/v1/trades/${cancelled.id}/cancel`, { reason: "In error" }));

  const unknown = { id: crypto.randomUUID(), version: 1 };
  for (const bad of [unknown, await app.trade(other), await app.trade(owner, { currency: "EUR" }), good]) {
    await expectInvalid(settle(owner, [good, bad]), "trades.1.id", new RegExp(bad.id));
  }
  for (const [{ id }, code, status] of [
    [stale, "version_conflict", "booked"],
    [cancelled, "wrong_state", "cancelled"],
  ]) {
    const { body } = await settle(owner, [good, { id, version: 1 }]);
    expect(body).toMatchObject({ code, detail: expect.stringContaining(id), trades: [{ id, version: 2, status }] });
  }
  expect(await listed(owner, "/v1/trades?status=settled")).toEqual([]);
  await expectInvalid(settle(owner, Array(10_001).fill(good)), "trades", /at most 10000/);
});

test("settlements that race each other and amendments settle each trade once, at the version named", async () => {
  const owner = await app.counterparty();
  const trades = await tradesOf(owner, 120);
  const named = Array.from({ length: 39 }, (_, i) => trades.slice(3 * i, 3 * i + 6)).map((some, i) =>
    i % 2 ? some.toReversed() : some,
  );
  const racing = named.flatMap((some) => [settle(owner, some), amend(some[1], "3")]);

  const verdicts = await Promise.all(racing.map(verdict));

  expect(verdicts.filter((it) => !/^(20[01]|409 (wrong_state|version_conflict))$/.test(it))).toEqual([]);
  const settlements = await listed(owner, "/v1/settlements");
  const settled = await listed(owner, "/v1/trades?status=settled&limit=1000");
  expect(settlements).not.toEqual([]);
  expect(settlements).toMatchObject(verdicts.filter((it) => it === "201").map(() => ({ tradeCount: 6, net: "60" })));
  expect(settled).toMatchObject(Array(6 * settlements.length).fill({ version: 2, price: "1" }));
});

test("a settlement of more trades than one statement writes is whole", async () => {
  const owner = await app.counterparty();
  expect(await ok(settle(owner, await tradesOf(owner, 501)))).toMatchObject({ tradeCount: 501, net: "5010" });
  expect(await listed(owner, "/v1/balances")).toEqual([]);
});

test.each([
  ["settle", {}],
  ["cancel", { reason: "In error" }],
])("to %s one trade, a version may be named", async (action, body) => {
  const trade = await app.trade(await app.counterparty());
  await ok(amend(trade, "2"));
  const at = (version) => verdict(desk.post(`/v1/trades/${trade.id}/${action}`, { ...body, version }));
  expect([await at(1), await at(2), await at(2), await at(1)]).toEqual([
    "409 version_conflict",
    "200",
    "200",
    "409 version_conflict",
  ]);
});

test("each list can be read newest first, page by page, and by its new filters", async () => {
  const owner = await app.counterparty();
  const trades = [];
  for (const reference of ["a", "b", "a"]) {
    trades.push(await app.trade(owner, { reference }));
    await placeOrder(owner);
    await ok(owner.post("/v1/requests", { instrument: "EUR/USD", quantity: "1", currency: "USD" }));
    await ok(settle(owner, trades.slice(-1)));
  }
  for (const list of [
    "quotes?",
    "trades?",
    "orders?",
    "requests?",
    "accepts?",
    "settlements?",
    `trades?updatedFrom=${trades[1].bookedAt}&`,
  ]) {
    const newestFirst = [];
    for (let after = ""; after !== null; ) {
      const { data, next } = await ok(owner.get(`/v1/${list}order=desc&limit=1&after=${after}`));
      newestFirst.push(...data);
      after = next;
    }
    expect(newestFirst.length, list).toBeGreaterThan(1);
    expect(newestFirst, list).toEqual((await listed(owner, `/v1/${list}`)).toReversed());
  }
  expect(idsOf(await listed(desk, "/v1/trades?deskReference=a"))).toEqual([trades[0].id, trades[2].id]);
  expect(await listed(owner, "/v1/trades?currency=usd")).toEqual(await listed(owner, "/v1/trades"));
  expect(await listed(owner, "/v1/trades?currency=CHF")).toEqual([]);
  const [, second, third] = await listed(owner, "/v1/quotes");
  expect(await listed(owner, `/v1/quotes?from=${second.createdAt}&to=${third.createdAt}`)).toEqual([second]);
});

test("the books are clean", () => expectCleanBooks(app));
