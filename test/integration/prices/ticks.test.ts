import { afterAll, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import {
  deployForFile,
  expectCleanBooks,
  expectInvalid,
  outcomeOf,
  quoteNow,
  reachExpiry,
  verdict,
  whileLocked,
} from "../../support/helpers.ts";
import { hyphenated, nextAsOf, pricesOf, pull, secondsAgo, short, statusesOf, tickerOf, twoWay } from "./support.ts";

const app = await deployForFile({ edges: 2 });
afterAll(() => expectCleanBooks(app));
const { desk } = app;
const { post, tick, tickAll } = tickerOf(app);

test("a tick moves both sides in one step, and stores no idempotency key", async () => {
  const owner = await app.counterparty();
  const keys = await app.count("idempotency_keys");
  const asOf = nextAsOf();
  const first = await tick(twoWay(owner, 10, { reference: "R" }), { asOf, ttlSeconds: 60, key: "ignored" });
  const expiresAt = new Date(Date.parse(asOf) + 60_000).toISOString();
  expect(first).toMatchObject({
    status: "set",
    asOf,
    acceptedFirst: false,
    bid: { side: "sell", price: "9", expiresAt, asOf, reference: "R" },
    offer: { side: "buy", price: "11", groupId: first.bid.groupId },
  });

  const second = await tick(twoWay(owner, 20, { offer: null }));
  expect(await quoteNow(app, first.bid)).toMatchObject({ status: "replaced", replacedBy: second.bid.id });
  expect(await outcomeOf(owner.accept(first.offer))).toBe("cancelled");
  expect(await pricesOf(owner)).toEqual([{ ...pull(owner), asOf: second.asOf, bid: second.bid, offer: null }]);
  expect(await app.count("idempotency_keys")).toBe(keys);

  expect(await tick(pull(owner))).toMatchObject({ status: "set", bid: null, offer: null });
  expect(await pricesOf(owner)).toEqual([]);
});

test("a tick that is repeated after its offer has traded issues nothing", async () => {
  const [owner, asOf] = [await app.counterparty(), nextAsOf()];
  const first = await tick(twoWay(owner), { asOf });
  expect(await outcomeOf(owner.accept(first.offer))).toBe("accepted");
  expect(await outcomeOf(owner.accept(first.bid))).toBe("group_taken");
  expect(await tick(twoWay(owner), { asOf })).toMatchObject({
    status: "set",
    bid: { id: first.bid.id, status: "cancelled" },
    offer: { id: first.offer.id, status: "accepted" },
  });
  expect(await app.count("quotes where counterparty_id = $1", owner.id)).toBe(2);
  expect(await tick(twoWay(owner))).toMatchObject({ status: "set", acceptedFirst: true, offer: { status: "open" } });
});

test("ticks that come twice and out of order, over two edges, leave the latest and never two open", async () => {
  const owners = [await app.counterparty(), await app.counterparty()];
  const ticks = Array.from({ length: 20 }, (_, i) => ({ mid: 10 + i, asOf: nextAsOf() }));
  const sent = [...ticks, ...ticks].map((_, i, all) => all[(i * 17) % all.length]);
  const answers = Promise.all(
    sent.map(({ mid, asOf }, i) => {
      const prices = owners.map((owner) => twoWay(owner, mid));
      return tickAll(i % 3 ? prices : prices.reverse(), { asOf, edge: app.edges[i % 2] });
    }),
  );
  const open = "(select distinct as_of from quotes where status = 'open' and counterparty_id = $1) ticks";
  let done = false;
  answers.finally(() => (done = true)).catch(() => {});
  while (!done) expect(await app.count(open, owners[0].id)).toBeLessThanOrEqual(1);
  expect(new Set((await answers).flat().map(short))).toEqual(new Set(["set", "superseded"]));
  for (const owner of owners) {
    expect(await pricesOf(owner)).toMatchObject([{ asOf: ticks.at(-1).asOf, offer: { price: "30" } }]);
  }
});

test("a tick that comes after its life only pulls", async () => {
  const owner = await app.counterparty();
  const old = await tick(twoWay(owner), { asOf: secondsAgo(9) });
  expect(short(await tick(twoWay(owner, 20), { asOf: secondsAgo(8), ttlSeconds: 2 }))).toBe("expired");
  expect(await statusesOf(app, old)).toEqual(["cancelled", "cancelled"]);
});

test("a tick that was made before a mass cancel, a halt or a refused tick sets nothing", async () => {
  const [owner, other] = [await app.counterparty(), await app.counterparty()];
  const beforeCancel = secondsAgo(1);
  await ok(desk.post("/v1/quotes/cancel", { counterpartyId: owner.id }));
  const both = [twoWay(owner), twoWay(other)];
  expect((await tickAll(both, { asOf: beforeCancel })).map(short)).toEqual(["superseded", "set"]);

  const [older, refused] = [nextAsOf(), nextAsOf()];
  expect(short(await tick(twoWay(owner, 10, { currency: null }), { asOf: refused }))).toBe("invalid_request");
  expect(await tick(twoWay(owner), { asOf: older })).toMatchObject({ status: "superseded", asOf: refused, bid: null });

  const halt = await ok(desk.post("/v1/halts", { counterpartyId: other.id }));
  expect(short(await tick(twoWay(other), { asOf: secondsAgo(0.5) }))).toMatch(/superseded|halted/);
  expect(short(await tick(twoWay(other)))).toBe("halted");
  expect(short(await tick(pull(other)))).toBe("set");
  await ok(desk.post(`/v1/halts/${halt.id}/lift`));
  expect(short(await tick(twoWay(other)))).toBe("set");
});

test("a bad item names its cause, pulls its price, and spoils no other", async () => {
  const [owner, good, suspended] = [await app.counterparty(), await app.counterparty(), await app.counterparty()];
  const instrument = hyphenated();
  await ok(desk.put(`/v1/instruments/${instrument}`, { maxPrice: "100", priceStep: "0.5", quantityStep: "1" }));
  const price = (more) => twoWay(owner, 10, { instrument, ...more });
  const offer = (more) => price({ offer: { price: "11", quantity: "10", ...more } });
  const cases = [
    [offer({ price: "NaN" }), "invalid_request", /offer\.price/],
    [price({ colour: "red" }), "invalid_request", /colour/],
    [price({ "\0\ud800": 1 }), "invalid_request", /not a known field/],
    [offer({ minQuantity: "11" }), "invalid_request", /offer\.minQuantity/],
    [offer({ price: "8.5" }), "crossed", /bid, 9, is above the offer, 8.5/],
    [offer({ price: "101" }), "out_of_bounds", /offer\.price is 101/],
    [offer({ price: "11.25" }), "out_of_bounds", /multiple of 0.5/],
    [offer({ quantity: "1.5" }), "out_of_bounds", /multiple of 1/],
  ];
  for (const [item, code, cause] of cases) {
    const [old, asOf] = [await tick(price()), nextAsOf()];
    const results = await tickAll([item, twoWay(good)], { asOf });
    expect(results).toMatchObject([{ status: "error", code, detail: expect.stringMatching(cause) }, { status: "set" }]);
    expect(await statusesOf(app, old)).toEqual(["cancelled", "cancelled"]);
    expect(await tickAll([item, twoWay(good)], { asOf })).toEqual(results);
  }

  await ok(desk.put(`/v1/counterparties/${suspended.id}`, { suspended: true }));
  const others = [null, twoWay({ id: "nobody" }), pull(owner, instrument.replace("-", "/")), twoWay(suspended)];
  expect((await tickAll(others)).map(({ detail }) => detail)).toEqual(
    [/item that is not an object/, /names no counterparty/, /looks like/, /suspended/].map((text) =>
      expect.stringMatching(text),
    ),
  );
  await expectInvalid(post(Array(1001).fill(pull(owner))), "prices", /at most 1000/);
});

test("an item that creates no symbol makes no other item's a lookalike", async () => {
  const owner = await app.counterparty();
  const items = [twoWay(owner, Number.NaN, { instrument: "NEWONE" }), twoWay(owner, 10, { instrument: "NEW/ONE" })];
  expect((await tickAll(items)).map(short)).toEqual(["invalid_request", "set"]);
});

test("one asOf with two sets of terms pulls the price, in two calls or in one", async () => {
  const [owner, asOf] = [await app.counterparty(), nextAsOf()];
  await tick(twoWay(owner), { asOf });
  expect(short(await tick(twoWay(owner, 20), { asOf }))).toBe("idempotency_key_reused");
  expect(await pricesOf(owner)).toEqual([]);

  const [one, copy] = await tickAll([twoWay(owner), twoWay(owner)]);
  expect([one.status, copy]).toEqual(["set", one]);
  expect((await tickAll([twoWay(owner), twoWay(owner, 20), twoWay(owner)])).map(short)).toEqual(
    Array(3).fill("invalid_request"),
  );
  expect(await pricesOf(owner)).toEqual([]);
});

test("an asOf far ahead pulls the price, and supersedes no later tick", async () => {
  const owner = await app.counterparty();
  await tick(twoWay(owner));
  expect((await tick(twoWay(owner), { asOf: secondsAgo(-60) })).detail).toMatch(/ahead of the server's clock/);
  expect(await pricesOf(owner)).toEqual([]);
  expect(short(await tick(twoWay(owner)))).toBe("set");
});

test("new sides take over the old ones' reservation, also once those have expired", async () => {
  const owner = await app.counterparty({ creditLimits: { USD: "110" } });
  const reserving = (mid) => twoWay(owner, mid, { reserve: true });
  const first = await tick(reserving(10));
  await Promise.all([reachExpiry(app, first.bid), reachExpiry(app, first.offer)]);
  const locked = "select from counterparties where id = $1 for no key update";
  expect(short(await whileLocked(app, locked, [owner.id], () => tick(reserving(10))))).toBe("set");
  await ok(desk.put(`/v1/counterparties/${owner.id}`, { creditLimits: { USD: "50" } }));
  expect(short(await tick(reserving(9)))).toBe("set");
  expect(short(await tick(reserving(10)))).toBe("credit_limit");
  expect((await ok(owner.get("/v1/me"))).counterparty.reserved).toEqual({});
});

test("a replace of a price's quote cancels it, and names the route for prices", async () => {
  const { bid } = await tick(twoWay(await app.counterparty()));
  const { status, body } = await desk.post(`/v1/quotes/${bid.id}/replace`, { ttlSeconds: 60 });
  expect([status, body.quote.status, body.detail]).toEqual([409, "cancelled", expect.stringContaining("/v1/prices")]);
});

test("prices are listed in pages, each to its own counterparty, and to ops with no token", async () => {
  const [owner, other] = [await app.counterparty({ id: "lister" }), await app.counterparty({ id: "lister-2" })];
  const symbols = ["LIST A", "LIST B", "LIST C"];
  await tickAll([owner, other].flatMap((one) => symbols.map((instrument) => twoWay(one, 10, { instrument }))));
  const page = await ok(owner.get("/v1/prices?limit=2"));
  const rest = await ok(owner.get(`/v1/prices?after=${page.next}`));
  expect([...page.data, ...rest.data].map(({ instrument }) => instrument)).toEqual(symbols);
  expect((await ok(owner.get(`/v1/prices?counterpartyId=${other.id}`))).data).toEqual([]);
  const seen = await app.ops.get("/v1/prices?instrument=list b");
  expect([seen.body.data.length, seen.text.includes("token")]).toEqual([2, false]);
  expect(await verdict(owner.post("/v1/prices", {}))).toBe("403 forbidden");
});

test("1,000 two-way prices move in one call", async () => {
  const owners = [await app.counterparty(), await app.counterparty()];
  const all = (mid) =>
    owners.flatMap((owner) => Array.from({ length: 500 }, (_, i) => twoWay(owner, mid, { instrument: `MANY${i}` })));
  for (const mid of [10, 20]) expect(new Set((await tickAll(all(mid))).map(short))).toEqual(new Set(["set"]));
  expect(await app.count("quotes where instrument like 'MANY%' and status = 'open' and price > 15")).toBe(2000);
  expect(await app.count("quotes where instrument like 'MANY%' and status = 'replaced'")).toBe(2000);
});
