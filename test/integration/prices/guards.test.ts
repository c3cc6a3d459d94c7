// What guards a desk that streams: crossed prices, steps, and the fill limit. And how ticks show to partners and ops.
import { setTimeout as sleep } from "node:timers/promises";
import { parse } from "csv-parse/sync";
import { afterAll, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { TERMS, termsFor } from "../../support/deployment.ts";
import {
  deployForFile,
  expectCleanBooks,
  expectInvalid,
  newInstrument,
  outcomeOf,
  placeOrder,
  verdict,
} from "../../support/helpers.ts";
import { subscribe } from "../webhooks/receiver.ts";
import { hyphenated, nextAsOf, pricesOf, pull, secondsAgo, short, tickerOf, twoWay } from "./support.ts";

const app = await deployForFile();
afterAll(() => expectCleanBooks(app));
const { desk } = app;
const { tick, tickAll } = tickerOf(app);

test("a group whose bid is above its offer is refused, when it is issued and when it is replaced", async () => {
  const [owner, other] = [await app.counterparty(), await app.counterparty()];
  const issue = (bid, offer, { exclusive = true, ...more } = {}) => {
    const quotes = [termsFor(owner, { side: "sell", price: bid }), termsFor(owner, { price: offer, ...more })];
    return desk.post("/v1/quotes/batch", { quotes, exclusive });
  };
  expect(await verdict(issue("1.2752", "1.2748"))).toBe("409 crossed");
  expect(await verdict(issue("-1", "-2"))).toBe("409 crossed");
  for (const apart of [{ exclusive: false }, { counterpartyId: other.id }, { currency: "GBP" }, { instrument: "Z" }]) {
    expect(await verdict(issue("2", "1", apart))).toBe("201");
  }
  const { quotes } = await ok(issue("1", "1"));
  const replacements = quotes.map(({ id }, i) => ({ id, price: String(3 - i), ttlSeconds: 60 }));
  const { results } = await ok(desk.post("/v1/quotes/replace", { replacements }));
  expect(results).toMatchObject(Array(2).fill({ code: "crossed", quote: { status: "cancelled" } }));
});

test("crossed answers to a request are refused, and a tick leaves its answers alone", async () => {
  const owner = await app.counterparty();
  const { id } = await ok(owner.post("/v1/requests", { instrument: "EUR/USD", quantity: "10", currency: "USD" }));
  const answer = (bid, offer) =>
    desk.post("/v1/quotes/batch", {
      quotes: [
        termsFor(owner, { requestId: id, side: "sell", price: bid }),
        termsFor(owner, { requestId: id, price: offer }),
      ],
    });
  expect(await verdict(answer("2", "1"))).toBe("409 crossed");
  const { quotes } = await ok(answer("1", "2"));
  await tick(twoWay(owner));
  await tick(pull(owner));
  expect(await outcomeOf(owner.accept(quotes[0]))).toBe("accepted");
});

test("a part must be on the step under which its quote was issued", async () => {
  const [owner, instrument] = [await app.counterparty(), newInstrument()];
  const issue = () => app.quote(owner, { instrument, quantity: "100", minQuantity: "1" });
  const before = await issue();
  await ok(desk.put(`/v1/instruments/${instrument}`, { quantityStep: "1", priceStep: "0.01" }));
  const [off, on] = [await issue(), await issue()];
  expect([before.quantityStep, off.quantityStep]).toEqual([null, "1"]);
  expect(await verdict(owner.post("/v1/orders", { ...TERMS, instrument, price: "1.001" }))).toBe("409 out_of_bounds");
  await ok(desk.put(`/v1/instruments/${instrument}`, { quantityStep: "unlimited" }));

  const take = ({ token }, quantity) =>
    outcomeOf(owner.post("/v1/accepts", { token, quantity }, { headers: { prefer: "wait=30" } }));
  expect(await take(off, "10.333333333333333333")).toBe("terms_mismatch");
  expect([await take(on, "10"), await take(before, "10.5")]).toEqual(["accepted", "accepted"]);
});

test("with a fill limit of 3, one batch takes three of 20 stale prices, reserving ones too", async () => {
  const owner = await app.counterparty({ fillLimit: { trades: 3, seconds: 3600 } });
  expect((await ok(owner.get("/v1/me"))).counterparty.fillLimit).toEqual({ trades: 3, seconds: 3600 });
  const prices = Array.from({ length: 20 }, (_, i) => twoWay(owner, 10, { instrument: `F${i}`, reserve: i % 2 === 0 }));
  const { results } = await ok(owner.acceptBatch((await tickAll(prices)).map(({ offer }) => offer)));
  expect(results.map(({ status, reason }) => reason ?? status)).toEqual([
    ...Array(3).fill("accepted"),
    ...Array(17).fill("fill_limit"),
  ]);
  expect((await ok(owner.get("/v1/me"))).counterparty.exposure).toEqual({ USD: "330" });

  const order = await placeOrder(owner);
  expect(await verdict(desk.post(`/v1/orders/${order.id}/match`))).toBe("200");
  const change = (changes) => desk.put(`/v1/counterparties/${owner.id}`, changes);
  const [first, second, third] = await app.quotes(owner, 3);
  await ok(change({ suspended: true }));
  expect(await outcomeOf(owner.accept(first))).toBe("counterparty_suspended");
  await ok(change({ suspended: false, creditLimits: {} }));
  expect(await outcomeOf(owner.accept(second))).toBe("fill_limit");
  await expectInvalid(change({ fillLimit: null }), "fillLimit", /two things/);
  await expectInvalid(change({ fillLimit: { trades: 0, seconds: 1 } }), "fillLimit.trades");
  expect((await ok(change({ fillLimit: "unlimited", creditLimits: "unlimited" }))).fillLimit).toBe("unlimited");
  expect(await outcomeOf(owner.accept(third))).toBe("accepted");
});

test("a fill limit's window goes by arrival, however late the accepts are decided", async () => {
  const owner = await app.counterparty({ fillLimit: { trades: 1, seconds: 1 } });
  const quotes = await app.quotes(owner, 4);
  await app.killWorkers();
  await owner.acceptBatch(quotes.slice(0, 2), { wait: 0 });
  // Counted from the answer, since the first two were stamped at some time before it.
  await sleep(1050);
  await owner.acceptBatch(quotes.slice(2), { wait: 0 });
  await app.startWorker();
  const outcomes = await Promise.all(quotes.map((quote) => outcomeOf(owner.accept(quote))));
  expect(outcomes).toEqual(["accepted", "fill_limit", "accepted", "fill_limit"]);
});

test("the feed's filter gives the events of some instruments, and the halts that stop them", async () => {
  const [owner, a, b, c] = [await app.counterparty(), hyphenated(), newInstrument(), newInstrument()];
  const { next } = await ok(owner.get("/v1/events?after=now"));
  const prices = await tickAll([a, b, c].map((instrument) => twoWay(owner, 10, { instrument, bid: null })));
  await owner.acceptBatch([prices[0].offer, prices[2].offer]);
  await Promise.all([b, c].map((instrument) => placeOrder(owner, { instrument })));
  expect(short(await tick(twoWay(owner, 10, { instrument: c })))).toBe("set");
  await ok(desk.post("/v1/halts", { instrument: c }));
  await ok(desk.post("/v1/halts", { counterpartyId: owner.id }));

  const read = async (query) =>
    (await ok(owner.get(`/v1/events?instrument=${a.toLowerCase()}, ${b}&${query}`))).data.map(
      ({ type, data }) => `${type} ${data.instrument}`,
    );
  const expected = [
    `quote.issued ${a}`,
    `quote.issued ${b}`,
    `trade.booked ${a}`,
    `order.placed ${b}`,
    "halt.started null",
    `quote.cancelled ${b}`,
  ];
  await expect.poll(() => read(`after=${next}`)).toEqual(expected);
  expect((await read("order=asc")).sort()).toEqual(expected.toSorted());
  expect(await read(`after=${next}&types=trade.booked`)).toEqual([`trade.booked ${a}`]);
  await expectInvalid(owner.get(`/v1/events?instrument=${b},${a.replace("-", "")}`), "instrument", /looks like/);
});

test("a tick's quotes go to webhooks with their tokens, and into an export with their asOf", async (context) => {
  const { owner, receiver } = await subscribe(app, context);
  const { asOf, bid, offer } = await tick(twoWay(owner));
  await expect.poll(() => receiver.eventIds().size).toBe(2);
  expect(receiver.requests.map(({ event }) => event.data)).toEqual(expect.arrayContaining([bid, offer]));
  const { text } = await owner.get("/v1/quotes", { headers: { accept: "text/csv" } });
  expect(parse(text, { columns: true, bom: true })).toMatchObject(
    [bid, offer].map(({ id }) => ({ id, asOf, quantityStep: "" })),
  );
});

test("prune deletes a price's ended quotes and keeps its asOf, so that neither a repeat nor a late tick issues any", async () => {
  const [owner, asOf] = [await app.counterparty(), nextAsOf()];
  await tick(twoWay(owner, 10), { asOf: secondsAgo(2) });
  const last = await tick(twoWay(owner, 20), { asOf });
  for (const { id } of [last.bid, last.offer]) await ok(owner.post(`/v1/quotes/${id}/decline`));
  await expect.poll(() => app.count("unsequenced_events")).toBe(0);
  const [{ now }] = await app.sql("select clock_timestamp() + '1 ms' as now");
  expect(await app.cli("prune", "--before", now.toISOString())).toMatchObject({ code: 0 });

  expect(await tick(twoWay(owner, 20), { asOf })).toMatchObject({ status: "set", asOf, bid: null, offer: null });
  expect(await tick(twoWay(owner, 15), { asOf: secondsAgo(3600) })).toMatchObject({ status: "superseded", asOf });
  expect(await app.count("quotes where counterparty_id = $1", owner.id)).toBe(0);
  await tick(twoWay(owner, 30));
  expect(await pricesOf(owner)).toMatchObject([{ offer: { price: "31" } }]);
});
