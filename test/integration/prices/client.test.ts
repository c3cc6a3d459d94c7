// Ticks through the client library, and the pricer of the desk's guide.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { Firmquote, OutcomeUnknownError, RefusedError } from "../../../src/client/index.ts";
import { ok } from "../../support/caller.ts";
import { deployForFile, expectCleanBooks, newInstrument, outcomeOf, times } from "../../support/helpers.ts";
import { loseAnswer, loseRequest, pass, refuseWith, startHttpProxy } from "../client/http-proxy.ts";
import { pricesOf, pull, secondsAgo, short, twoWay } from "./support.ts";

const app = await deployForFile();
const proxy = await startHttpProxy(app.url);
afterAll(() => expectCleanBooks(app).finally(() => proxy.close()));

const HOUR = { ttlSeconds: 3600 };
const newDesk = (options) => new Firmquote({ url: proxy.url, key: app.desk.secret, ...options });
const sent = () => proxy.seen.filter(({ method }) => method === "POST").map(({ text }) => JSON.parse(text));
const offersOf = async (owner) => (await pricesOf(owner)).map(({ offer }) => offer.price);

let desk, owner;
beforeEach(async () => {
  [desk, owner] = [newDesk(), await app.counterparty()];
  proxy.script();
  await desk.getMe();
  proxy.script();
});
afterEach(() => vi.restoreAllMocks());

/** Sets the clock that the library reads, and not the servers'. */
function skewClock(ms) {
  vi.spyOn(Date, "now").mockImplementation(() => Math.floor(performance.timeOrigin + performance.now()) + ms);
}

test("of ticks that are made at once the last stands, also if they have to wait for the server's clock", async () => {
  proxy.script(loseRequest, loseRequest);
  const cold = newDesk();
  const results = await times(20, (i) => cold.setPrices([twoWay(owner, 10 + i)], HOUR));
  expect(results.flat().filter(({ status }) => status === "error")).toEqual([]);
  expect(await offersOf(owner)).toEqual(["30"]);
});

test("ticks of different prices share a millisecond, so that many calls do not run ahead of the clock", async () => {
  const now = Date.now();
  vi.spyOn(Date, "now").mockReturnValue(now);
  await times(10, (i) => desk.setPrices([pull(owner, `SHARED${i}`)], HOUR));
  expect(new Set(sent().map(({ asOf }) => asOf)).size).toBe(1);
});

test.each([-60_000, -700, 700, 60_000])("with a clock that is %i ms off, asOf is the server's time", async (ms) => {
  skewClock(ms);
  const cold = newDesk();
  expect(short((await cold.setPrices([twoWay(owner)], HOUR))[0])).toBe("set");
  // A tick's answer tells the time to within its round trip.
  const before = performance.now();
  await cold.setPrices([pull(owner, "OTHER")], HOUR);
  const tripMs = performance.now() - before;
  const error = cold.serverTime() - (Date.now() - ms);
  expect(Math.abs(error)).toBeLessThanOrEqual(tripMs + 20);
});

test("a clock that jumps ahead costs one tick, which pulls", async () => {
  await desk.setPrices([twoWay(owner, 10)], HOUR);
  skewClock(60_000);
  expect((await desk.setPrices([twoWay(owner, 20)], HOUR))[0].detail).toMatch(/ahead of the server's clock/);
  expect(await offersOf(owner)).toEqual([]);
  await desk.setPrices([twoWay(owner, 30)], HOUR);
  expect(await offersOf(owner)).toEqual(["31"]);
});

test("a clock that jumps back loses no pull", async () => {
  await desk.setPrices([twoWay(owner)], HOUR);
  skewClock(-60_000);
  await desk.setPrices([pull(owner)], HOUR);
  expect(await offersOf(owner)).toEqual([]);
});

test("a retry has the same asOf and issues nothing more, and so has a repeat with the caller's own", async () => {
  proxy.script(loseRequest, loseAnswer, refuseWith(500, "internal"));
  const [first] = await desk.setPrices([twoWay(owner)], HOUR);
  expect(sent()).toEqual(Array(4).fill({ ...HOUR, asOf: first.asOf, prices: [twoWay(owner)] }));
  for (const asOf of [first.asOf, new Date(first.asOf), Date.parse(first.asOf)]) {
    expect(await newDesk().setPrices([twoWay(owner)], { ...HOUR, asOf })).toEqual([first]);
  }
  expect(await app.count("quotes where counterparty_id = $1", owner.id)).toBe(2);
});

test("a tick past its life is sent until it has pulled, unless later ticks have taken all its prices over", async () => {
  const both = (mid) => ["A", "B"].map((instrument) => twoWay(owner, mid, { instrument }));
  await desk.setPrices(both(10), { ...HOUR, asOf: secondsAgo(9) });
  proxy.handle = (exchange) => (JSON.parse(exchange.text).ttlSeconds === 1 ? loseRequest : pass)(exchange);
  const late = { ttlSeconds: 1, asOf: secondsAgo(5) };
  const [needed, spent] = [both(20), [twoWay(owner, 20, { instrument: "A" })]];
  // The pull of A is made while both are under way.
  const calls = [desk.setPrices(needed, late), desk.setPrices(spent, late).catch((error) => error)];
  await desk.setPrices([pull(owner, "a")], HOUR);
  expect(await calls[1]).toMatchObject({ code: "outcome_unknown", message: expect.stringMatching(/life is over/) });
  expect(await offersOf(owner)).toEqual(["11"]);
  proxy.script();
  expect((await calls[0]).map(short)).toEqual(["superseded", "expired"]);
  expect(await offersOf(owner)).toEqual([]);
});

test("a long list is split by count and by bytes under one asOf, with the items of a price together", async () => {
  const wordy = Array.from({ length: 200 }, (_, i) =>
    twoWay(owner, 10, { instrument: `WORDY${i}`, description: "語".repeat(2000) }),
  );
  const pulls = Array.from({ length: 1100 }, (_, i) => pull(owner, `PULL${i}`));
  const prices = [twoWay(owner), ...wordy, ...pulls, twoWay(owner, 20, { instrument: " eur/usd" })];
  const results = await desk.setPrices(prices, HOUR);
  expect(results.map(({ instrument }) => instrument)).toEqual(prices.map((it) => it.instrument.trim().toUpperCase()));
  expect(results.map(short)).toEqual(["invalid_request", ...Array(1300).fill("set"), "invalid_request"]);
  // A batch that is slow to be answered is sent again.
  const batches = new Set(proxy.seen.map(({ text }) => text));
  expect([batches.size, new Set(sent().map(({ asOf }) => asOf)).size]).toEqual([3, 1]);
  expect(await desk.setPrices([], HOUR)).toEqual([]);
});

test("a bad item throws nothing, names its cause, and leaves no old price standing", async () => {
  const loop = {};
  loop.bid = loop;
  const cases = [
    [{ bid: { price: Number.NaN, quantity: "1" } }, /bid\.price/],
    [{ bid: { price: "1", quantity: "1", minQuantity: Number.NaN } }, /bid\.minQuantity/],
    [{ offer: { price: undefined, quantity: 5n } }, /offer\.price/],
    [{ offer: { price: null, quantity: "1" } }, /offer\.price/],
    [{ offer: Number.NaN }, /offer/],
    [{ description: "x".repeat(3_000_000) }, /bytes/],
    [loop, /circular/],
  ];
  const price = (i, more) => twoWay(owner, 10, { instrument: `BAD${i}`, ...more });
  await desk.setPrices(
    cases.map((_, i) => price(i)),
    HOUR,
  );
  const results = await desk.setPrices(
    [...cases.map(([bad], i) => price(i, bad)), null, undefined, twoWay(owner, 20)],
    HOUR,
  );
  expect(results).toMatchObject([
    ...[...cases.map(([, cause]) => cause), /object/, /object/].map((cause) => ({
      status: "error",
      detail: expect.stringMatching(cause),
    })),
    { status: "set" },
  ]);
  expect(await offersOf(owner)).toEqual(["21"]);
});

test("a whole tick that is refused throws, and one that is aborted leaves nothing to resume", async () => {
  await expect(desk.setPrices([twoWay(owner)], { ttlSeconds: 0 })).rejects.toThrow(RefusedError);
  await expect(desk.setPrices([twoWay(owner)], { ttlSeconds: Number.NaN })).rejects.toThrow(TypeError);
  const [store, stop] = [{ put: vi.fn(), delete: vi.fn(), list: async () => [] }, new AbortController()];
  proxy.script(pass, loseRequest);
  const call = newDesk({ store, onRetry: () => stop.abort() }).setPrices([twoWay(owner)], {
    ...HOUR,
    signal: stop.signal,
  });
  await expect(call).rejects.toThrow(OutcomeUnknownError);
  expect(store.put).not.toHaveBeenCalled();
});

test("prices are listed, and the feed is filtered by a list of instruments", async () => {
  const [a, b, c] = [newInstrument(), newInstrument(), newInstrument()];
  await desk.setPrices(
    [a, b, c].map((instrument) => twoWay(owner, 10, { instrument, bid: null })),
    HOUR,
  );
  const partner = new Firmquote({ url: app.url, key: owner.secret });
  async function first(count, items) {
    const symbols = [];
    for await (const item of items) if (symbols.push((item.data ?? item).instrument) === count) break;
    return symbols;
  }
  expect(await first(4, partner.listPrices({ limit: 2 }))).toEqual([a, b, c].sort());
  for (const method of ["streamEvents", "listEvents", "searchEvents"]) {
    expect(await first(2, partner[method]({ instrument: [c, a] })), method).toEqual([a, c]);
  }
});

/** The guide's own `runPricer`, on a quicker beat. */
function startPricer(readMarket) {
  const guide = readFileSync(new URL("../../../docs/desk.md", import.meta.url), "utf8");
  const [source] = /^const LIFE_SECONDS.*?^async function runPricer.*?^}$/ms.exec(guide);
  const warnings = [];
  const console = { warn: (...words) => warnings.push(words.join(" ")) };
  const runPricer = new Function("desk", "sleep", "console", `${source}; return runPricer`)(
    newDesk(),
    () => sleep(20),
    console,
  );
  const stop = new AbortController();
  const stopped = runPricer([owner.id], readMarket, stop.signal);
  function end() {
    stop.abort();
    return stopped;
  }
  onTestFinished(end);
  return { warnings, stop: end };
}

test("the guide's pricer survives a fill, a refusal, a stale market, a halt, an outage and its own restart", async () => {
  // A run that died has left a price which holds all the credit.
  await ok(app.desk.put(`/v1/counterparties/${owner.id}`, { creditLimits: { USD: "2500" } }));
  let market = { bid: "1.1", offer: "1.2" };
  const readMarket = () => [{ instrument: "GBP/USD", currency: "USD", quantity: "1000", at: Date.now(), ...market }];
  const shows = (...offers) => expect.poll(() => offersOf(owner)).toEqual(offers);
  const left = { instrument: "GBP/USD", reserve: true, bid: null, offer: { price: "2.5", quantity: "1000" } };
  expect(short((await desk.setPrices([twoWay(owner, 0, left)], { ...HOUR, asOf: secondsAgo(1) }))[0])).toBe("set");
  const pricer = startPricer(readMarket);
  await shows("1.2");

  await expect.poll(async () => outcomeOf(owner.accept((await pricesOf(owner))[0].offer))).toBe("accepted");
  await shows("1.2");

  for (const bad of [{ offer: Number.NaN }, { offer: "1" }, { at: Date.now() - 60_000 }]) {
    market = { bid: "1.1", offer: "1.2", ...bad };
    await shows();
    market = { bid: "1.1", offer: "1.21" };
    await shows("1.21");
  }
  expect(pricer.warnings.join("\n")).toMatch(/offer\.price.*above the offer/s);

  const halt = await desk.startHalt({ counterpartyId: owner.id });
  await expect.poll(() => pricer.warnings.at(-1)).toMatch(/halt/);
  await shows();
  await desk.liftHalt(halt.id);
  await shows("1.21");

  proxy.script(loseAnswer, refuseWith(503, "unavailable"), refuseWith(403, "forbidden"));
  market.offer = "1.22";
  await expect.poll(() => pricer.warnings.at(-1)).toMatch(/forbidden/);
  await shows("1.22");

  await pricer.stop();
  expect(await offersOf(owner)).toEqual([]);
});
