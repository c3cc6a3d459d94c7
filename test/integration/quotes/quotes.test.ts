import { describe, expect, test, vi } from "vitest";
import { ok } from "../../support/caller.ts";
import { TERMS, termsFor } from "../../support/deployment.ts";
import {
  deployForFile,
  eventsOf,
  expectCleanBooks,
  expectInvalid,
  exposureOf,
  newInstrument,
  newKey,
  outcomeOf,
  quoteNow,
  reachExpiry,
  reachFinalAt,
  verdict,
} from "../../support/helpers.ts";

const app = await deployForFile();
const { desk } = app;
const owner = await app.counterparty();
const DAY = 86_400;
const issue = (terms, options) => desk.post("/v1/quotes", termsFor(owner, terms), options);
const cancel = ({ id }) => desk.post(`/v1/quotes/${id}/cancel`);
const replace = ({ id }, changes = { ttlSeconds: 60 }, options = {}) =>
  desk.post(`/v1/quotes/${id}/replace`, changes, options);
const inSeconds = (seconds) => new Date(Date.now() + 1000 * seconds).toISOString();
const secondsBetween = (from, to) => (Date.parse(to) - Date.parse(from)) / 1000;
const statusesOf = (quotes) => Promise.all(quotes.map(async (quote) => (await quoteNow(app, quote)).status));

describe("issuing", () => {
  test("a quote shows its terms, notional, times and token, and reads back the same", async () => {
    const terms = { price: "-1.5", unit: "EUR", reference: "Q-1", description: "<b>Spot</b>" };
    const { status, body: quote } = await issue({ ...terms, ttlSeconds: 600 });
    expect(status).toBe(201);
    expect(quote).toMatchObject({
      ...TERMS,
      ...terms,
      status: "open",
      notional: "15",
      tradeId: null,
      replacedBy: null,
    });
    expect([secondsBetween(quote.createdAt, quote.expiresAt), secondsBetween(quote.expiresAt, quote.finalAt)]).toEqual([
      600, 60,
    ]);
    expect(await ok(owner.get(`/v1/quotes/${quote.id}`))).toEqual(quote);
  });

  test("a quote may live 90 days and have a day's grace, and no more", async () => {
    const quote = await ok(issue({ ttlSeconds: 90 * DAY, graceSeconds: DAY }));
    expect(secondsBetween(quote.createdAt, quote.finalAt)).toBe(91 * DAY);
    await expectInvalid(issue({ ttlSeconds: 90 * DAY + 1 }), "ttlSeconds");
    await expectInvalid(issue({ expiresAt: inSeconds(91 * DAY) }), "expiresAt", /90 days/);
    for (const graceSeconds of [0, DAY + 1, 1.5]) await expectInvalid(issue({ graceSeconds }), "graceSeconds");
  });

  test("a quote needs exactly one expiry, in the future", async () => {
    await expectInvalid(issue({ ttlSeconds: undefined }), "expiresAt", /required/);
    await expectInvalid(issue({ ttlSeconds: 60, expiresAt: inSeconds(60) }), "expiresAt", /together/);
    await expectInvalid(issue({ expiresAt: inSeconds(-1) }), "expiresAt", /past/);
  });

  test("an issue with expiresAt that is repeated after that time gets the same quote", async () => {
    const key = newKey();
    // A refusal is not stored, so a machine that is too slow for this expiry can try again.
    const { terms, first } = await vi.waitFor(async () => {
      const terms = { expiresAt: inSeconds(1), graceSeconds: 3600 };
      return { terms, first: await ok(issue(terms, key)) };
    }, 15_000);
    await expect.poll(() => statusesOf([first])).toEqual(["closing"]);
    expect(await issue(terms, key)).toMatchObject({ status: 201, body: { ...first, status: "closing" } });
  });

  test("issuing to an unknown counterparty is a 400, and to a suspended one a 409", async () => {
    await expectInvalid(issue({ counterpartyId: "nobody" }), "counterpartyId");
    const suspended = await app.counterparty({ suspended: true });
    expect(await verdict(issue({ counterpartyId: suspended.id }))).toBe("409 wrong_state");
  });

  test("issuing reserves no credit", async () => {
    const limited = await app.counterparty({ creditLimits: { USD: "10" } });
    const quotes = await app.quotes(limited, 3);
    expect(await exposureOf(limited)).toEqual({});
    expect(await outcomeOf(limited.accept(quotes[2]))).toBe("accepted");
  });

  test("a batch answers in order, also in a repeat", async () => {
    const quotes = Array.from({ length: 300 }, (_, i) => termsFor(owner, { reference: `${i}` }));
    const key = newKey();
    const first = await ok(desk.post("/v1/quotes/batch", { quotes }, key));
    expect(first.quotes.map(({ reference }) => reference)).toEqual(quotes.map(({ reference }) => reference));
    expect(await ok(desk.post("/v1/quotes/batch", { quotes }, key))).toEqual(first);
  });

  test("a batch with one bad quote issues none, and names that one", async () => {
    const [fresh, suspended] = [await app.counterparty(), await app.counterparty({ suspended: true })];
    const batch = (terms) => desk.post("/v1/quotes/batch", { quotes: [termsFor(fresh), termsFor(fresh, terms)] });
    await expectInvalid(batch({ quantity: "0" }), "quotes.1.quantity");
    await expectInvalid(batch({ counterpartyId: "nobody" }), "quotes.1.counterpartyId");
    await expectInvalid(batch({ expiresAt: inSeconds(-1) }), "quotes.1.expiresAt");
    await expectInvalid(desk.post("/v1/quotes/batch", { quotes: Array(1001).fill(termsFor(fresh)) }), "quotes");
    expect(await verdict(batch({ counterpartyId: suspended.id }))).toBe("409 wrong_state");
    expect((await ok(fresh.get("/v1/quotes"))).data).toEqual([]);
  });
});

describe("expiry", () => {
  test("a quote that nobody accepts is closing from expiresAt, and expired from finalAt", async () => {
    const quote = await app.quote(owner);
    await reachExpiry(app, quote);
    expect(await statusesOf([quote])).toEqual(["closing"]);
    await reachFinalAt(app, quote);
    await expect.poll(() => statusesOf([quote])).toEqual(["expired"]);
    expect(await eventsOf(app, quote)).toEqual(["quote.issued", "quote.expired"]);
    expect(await outcomeOf(owner.accept(quote))).toBe("expired");
    expect(await statusesOf([quote])).toEqual(["expired"]);
  });

  test("a closing quote can still be cancelled, replaced or mass cancelled", async () => {
    const instrument = newInstrument();
    const quotes = [...(await app.quotes(owner, 2)), await app.quote(owner, { instrument })];
    await Promise.all(quotes.map((quote) => reachExpiry(app, quote)));
    await Promise.all([cancel(quotes[0]), replace(quotes[1]), desk.post("/v1/quotes/cancel", { instrument })].map(ok));
    expect(await statusesOf(quotes)).toEqual(["cancelled", "replaced", "cancelled"]);
  });
});

describe("cancel and replace", () => {
  test("a cancelled quote never trades, and cancelling it again is no error", async () => {
    const quote = await app.quote(owner);
    expect(await ok(cancel(quote))).toEqual({ ...quote, status: "cancelled" });
    expect(await outcomeOf(owner.accept(quote))).toBe("cancelled");
    expect(await ok(cancel(quote))).toEqual({ ...quote, status: "cancelled" });
    expect(await eventsOf(app, quote)).toEqual(["quote.issued", "quote.cancelled", "accept.rejected"]);
  });

  test("a replacement keeps the terms that it leaves out, and only its own token trades", async () => {
    const old = await app.quote(owner, { graceSeconds: 5, unit: "EUR", reference: "Q-2", description: "Spot" });
    const next = await ok(replace(old, { price: "2", description: null, ttlSeconds: 600 }));
    expect(next).toMatchObject({
      ...TERMS,
      price: "2",
      notional: "20",
      unit: "EUR",
      reference: "Q-2",
      description: null,
      status: "open",
    });
    expect([secondsBetween(next.createdAt, next.expiresAt), secondsBetween(next.expiresAt, next.finalAt)]).toEqual([
      600, 5,
    ]);
    expect(await quoteNow(app, old)).toEqual({ ...old, status: "replaced", replacedBy: next.id });
    expect(await outcomeOf(owner.accept(old))).toBe("replaced");
    expect((await ok(owner.accept(next))).trade).toMatchObject({ quoteId: next.id, price: "2" });
  });

  test("a replacement with no expiry, or for another counterparty, leaves the old quote open", async () => {
    const other = await app.counterparty();
    const quote = await app.quote(other);
    await expectInvalid(replace(quote, { price: "2" }), "expiresAt", /required/);
    await expectInvalid(replace(quote, { counterpartyId: owner.id, ttlSeconds: 60 }), "counterpartyId");
    expect((await ok(other.get("/v1/quotes"))).data).toEqual([quote]);
  });

  test("a quote that has ended answers a cancel or a replace with 409 and its present state", async () => {
    const [accepted, replaced, rejected, cancelled] = await app.quotes(owner, 4);
    await reachExpiry(app, rejected);
    await Promise.all([owner.accept(accepted), replace(replaced), owner.accept(rejected), cancel(cancelled)].map(ok));
    for (const [status, quote] of Object.entries({ accepted, replaced, rejected, cancelled })) {
      const refusal = { status: 409, code: "wrong_state", quote: { id: quote.id, status } };
      expect((await replace(quote)).body).toMatchObject(refusal);
      if (status !== "cancelled") expect((await cancel(quote)).body).toMatchObject(refusal);
    }
  });
});

describe("mass cancel", () => {
  const massCancel = (body, options) => desk.post("/v1/quotes/cancel", body, options);

  test("it takes the quotes that match every filter, and leaves those that have traded", async () => {
    const [a, b, gold, tin] = [await app.counterparty(), await app.counterparty(), newInstrument(), newInstrument()];
    const quotes = await Promise.all(
      [
        [a, gold],
        [a, tin],
        [b, gold],
        [b, tin],
        [a, gold],
      ].map(([who, instrument]) => app.quote(who, { instrument })),
    );
    await ok(a.accept(quotes[4]));
    expect(await ok(massCancel({ counterpartyId: a.id, instrument: gold.toLowerCase() }))).toEqual({
      cancelled: 1,
      acceptedFirst: 0,
    });
    expect(await statusesOf(quotes)).toEqual(["cancelled", "open", "open", "open", "accepted"]);
    expect(await ok(massCancel({ instrument: tin }))).toEqual({ cancelled: 2, acceptedFirst: 0 });
    expect(await statusesOf(quotes)).toEqual(["cancelled", "cancelled", "open", "cancelled", "accepted"]);
  });

  test("it refuses an empty or contradictory filter", async () => {
    const quote = await app.quote(owner);
    for (const body of [
      {},
      undefined,
      { all: false },
      { counterpartyId: null },
      { instrument: " " },
      { all: true, instrument: "TIN" },
    ]) {
      expect(await verdict(massCancel(body)), JSON.stringify(body)).toBe("400 invalid_request");
    }
    expect(await statusesOf([quote])).toEqual(["open"]);
  });

  test("it refuses a mistyped counterparty, where a count of 0 would read as done", async () => {
    await expectInvalid(massCancel({ counterpartyId: `${owner.id}x` }), "counterpartyId");
  });

  test("a late copy gets its first answer, and quotes that were issued since stay open", async () => {
    await app.quotes(owner, 1100);
    const live = await app.count("quotes where status = 'open'");
    const key = newKey();
    expect(await ok(massCancel({ all: true }, key))).toEqual({ cancelled: live, acceptedFirst: 0 });
    expect(await app.count("quotes where status = 'open'")).toBe(0);

    const since = await app.quotes(owner, 2);
    expect(await ok(massCancel({ all: true }, key))).toEqual({ cancelled: live, acceptedFirst: 0 });
    expect(await statusesOf(since)).toEqual(["open", "open"]);
    await expectCleanBooks(app);
  });
});
