import { describe, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { deployForFile, idsOf, placeOrder, reachExpiry, verdict, whileLocked } from "../../support/helpers.ts";

const app = await deployForFile();
const { desk, ops } = app;
const ann = await app.counterparty({ id: "ann" });
const bob = await app.counterparty({ id: "bob", creditLimits: { USD: "10" } });

// One after another, so that "oldest first" has one meaning.
const quotes = {
  annGold: await app.quote(ann, { instrument: "GOLD", reference: "Q-1" }),
  bobGold: await app.quote(bob, { instrument: "GOLD", reference: "Q-1" }),
  annTin: await app.quote(ann, { instrument: "TIN" }),
  bobRefused: await app.quote(bob, { instrument: "TIN" }),
  annCancelled: await app.quote(ann),
  annClosing: await app.quote(ann),
  bobOpen: await app.quote(bob),
};
await ok(desk.post(`/v1/quotes/${quotes.annCancelled.id}/cancel`));
await reachExpiry(app, quotes.annClosing);
const accepts = {
  annGold: await ok(ann.accept(quotes.annGold, { reference: "PO-1" })),
  bobGold: await ok(bob.accept(quotes.bobGold, { reference: "PO-1" })),
  annTin: await ok(ann.accept(quotes.annTin)),
  bobRefused: await ok(bob.accept(quotes.bobRefused)),
  annCancelled: await ok(ann.accept(quotes.annCancelled)),
};
const trades = { annGold: accepts.annGold.trade, bobGold: accepts.bobGold.trade, annTin: accepts.annTin.trade };
const settled = await ok(desk.post(`/v1/trades/${trades.annGold.id}/settle`));
const orders = {
  annDeclined: await placeOrder(ann),
  bobPending: await placeOrder(bob),
  annPending: await placeOrder(ann),
};
await ok(desk.post(`/v1/orders/${orders.annDeclined.id}/decline`));

const named = { quotes, accepts, trades, orders };
const identity = (thing) => thing.id ?? thing.quoteId;

/** Follows `next` to the end. */
async function everyPage(caller, list, filters = {}) {
  const things = [];
  for (let after = {}; after; ) {
    const { data, next } = await ok(caller.get(`/v1/${list}?${new URLSearchParams({ ...filters, ...after })}`));
    things.push(...data);
    after = next && { after: next };
  }
  return things;
}

async function namesIn(caller, list, filters) {
  const names = new Map(Object.entries(named[list]).map(([name, thing]) => [identity(thing), name]));
  return (await everyPage(caller, list, { ...filters, limit: 1 })).map((thing) => names.get(identity(thing))).join(" ");
}

test.each([
  ["quotes", "status", { status: "open" }, "bobOpen"],
  ["quotes", "the status closing", { status: "closing" }, "annClosing"],
  ["quotes", "counterpartyId", { counterpartyId: "bob" }, "bobGold bobRefused bobOpen"],
  ["quotes", "instrument", { instrument: "tin" }, "annTin bobRefused"],
  ["quotes", "reference", { reference: "Q-1" }, "annGold bobGold"],
  ["quotes", "several things at once", { status: "accepted", counterpartyId: "ann", instrument: "GOLD" }, "annGold"],
  ["accepts", "the status accepted", { status: "accepted" }, "annGold bobGold annTin"],
  ["accepts", "the status rejected", { status: "rejected" }, "bobRefused annCancelled"],
  ["accepts", "reason", { reason: "credit_limit" }, "bobRefused"],
  ["accepts", "counterpartyId", { counterpartyId: "bob" }, "bobGold bobRefused"],
  [
    "accepts",
    "from, inclusive, and to, exclusive",
    { from: accepts.bobGold.decidedAt, to: accepts.bobRefused.decidedAt },
    "bobGold annTin",
  ],
  ["trades", "counterpartyId", { counterpartyId: "ann" }, "annGold annTin"],
  ["trades", "quoteId", { quoteId: quotes.annTin.id }, "annTin"],
  ["trades", "instrument", { instrument: "gold" }, "annGold bobGold"],
  ["trades", "status", { status: "booked" }, "bobGold annTin"],
  ["trades", "counterpartyReference", { counterpartyReference: "PO-1" }, "annGold bobGold"],
  [
    "trades",
    "from, inclusive, and to, exclusive",
    { from: trades.bobGold.bookedAt, to: trades.annTin.bookedAt },
    "bobGold",
  ],
  ["trades", "updatedFrom, for a change", { updatedFrom: settled.updatedAt }, "annGold"],
  ["trades", "updatedFrom, for a change or a booking", { updatedFrom: trades.annTin.bookedAt }, "annGold annTin"],
  ["orders", "status", { status: "pending" }, "bobPending annPending"],
  ["orders", "counterpartyId", { counterpartyId: "ann" }, "annDeclined annPending"],
])("%s can be filtered by %s", async (list, _, filters, expected) => {
  expect(await namesIn(desk, list, filters)).toBe(expected);
});

describe("who sees what", () => {
  test.each(Object.keys(named))(
    "the desk and ops list all %s, oldest first, and a counterparty only its own",
    async (list) => {
      const names = Object.keys(named[list]);
      for (const caller of [desk, ops]) expect(await namesIn(caller, list)).toBe(names.join(" "));
      expect(await namesIn(bob, list)).toBe(names.filter((name) => name.startsWith("bob")).join(" "));
      expect(await namesIn(bob, list, { counterpartyId: "ann" })).toBe("");
    },
  );

  test("another counterparty's things are 404, just as things that do not exist", async () => {
    const absent = "00000000-0000-7000-8000-000000000000";
    for (const [path, id] of [
      ["quotes/ID", quotes.annGold.id],
      ["accepts/ID", quotes.annGold.id],
      ["trades/ID", trades.annGold.id],
      ["trades/ID/versions", trades.annGold.id],
      ["orders/ID", orders.annPending.id],
      ["counterparties/ID", ann.id],
    ]) {
      const [real, madeUp] = [id, absent].map((id) => `/v1/${path.replace("ID", id)}`);
      expect(await verdict(ann.get(real))).toBe("200");
      expect(await bob.get(real)).toMatchObject({ status: 404, text: (await bob.get(madeUp)).text });
    }
    expect(idsOf(await everyPage(bob, "counterparties"))).toEqual(["bob"]);
  });

  test("the desk and the owner see a quote's token, and ops never do", async () => {
    const { id, token } = quotes.bobOpen;
    for (const path of [`/v1/quotes/${id}`, "/v1/quotes"]) {
      const seen = await Promise.all(
        [desk, bob, ops].map(async (caller) => (await caller.get(path)).text.includes(token)),
      );
      expect(seen).toEqual([true, true, false]);
    }
  });

  test("/v1/me names the role, and shows a counterparty its limits and exposure", async () => {
    expect(await Promise.all([desk, ops, bob].map((caller) => ok(caller.get("/v1/me"))))).toMatchObject([
      { role: "desk", counterparty: null },
      { role: "ops", counterparty: null },
      { role: "counterparty", counterparty: { id: "bob", creditLimits: { USD: "10" }, exposure: { USD: "10" } } },
    ]);
  });
});

describe("paging", () => {
  test.each(["counterparties", "instruments", "keys"])("%s come the same one by one as all at once", async (list) => {
    // A key's `lastUsedAt` is written in the background, and must not change between the reads.
    await whileLocked(app, "lock table credential_uses in share mode", [], async () => {
      const { data, next } = await ok(desk.get(`/v1/${list}`));
      expect([data.length > 1, next]).toEqual([true, null]);
      expect(await everyPage(desk, list, { limit: 1 })).toEqual(data);
    });
  });

  test("a page has 100 items unless it says otherwise, and items of one instant are neither skipped nor repeated", async () => {
    const owner = await app.counterparty();
    const ids = idsOf(await app.quotes(owner, 200));
    await ok(owner.acceptBatch(await everyPage(owner, "quotes")));
    for (const list of ["quotes", "accepts", "trades"]) {
      expect((await ok(owner.get(`/v1/${list}`))).data).toHaveLength(100);
      expect((await ok(owner.get(`/v1/${list}?limit=200`))).next).toBeNull();
      expect((await everyPage(owner, list, { limit: 33 })).map((thing) => thing.quoteId ?? thing.id)).toEqual(ids);
    }
  });
});
