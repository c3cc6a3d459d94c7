// Requests as real languages, typed clients and retry loops send them.
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { Firmquote } from "../../../src/client/index.ts";
import { ok } from "../../support/caller.ts";
import { TERMS, termsFor } from "../../support/deployment.ts";
import { deployForFile, expectInvalid, newKey, verdict } from "../../support/helpers.ts";
import { envelope, newRelay, signed } from "../relays/relay.ts";
import { casesFor, routesOf } from "./cases.ts";

const app = await deployForFile();
const { desk } = app;
const owner = await app.counterparty();
const { document, routes } = await routesOf(app);
const { cases, send } = await casesFor(app);
const issue = (terms, options) => desk.post("/v1/quotes", termsFor(owner, terms), options);

describe("a header that a retry loop added again", () => {
  test.each([
    ["as two lines", (key) => [key, key]],
    ["joined by a comma and a space", (key) => `${key}, ${key}`],
    ["joined by a comma, three times", (key) => `${key},${key},${key}`],
    ["in quotes", (key) => `"${key}", "${key}"`],
    ["both as lines and joined", (key) => [`${key}, ${key}`, `"${key}"`]],
  ])("%s is the same Idempotency-Key", async (_, again) => {
    for (const key of [newKey().key, `book, ${newKey().key}`, newKey().key.padEnd(255, "x")]) {
      const first = await ok(owner.post("/v1/orders", TERMS, { key }));
      expect(await ok(owner.post("/v1/orders", TERMS, { key: again(key) }))).toEqual(first);
    }
  });

  test("with another value is refused, and makes nothing", async () => {
    const before = await app.count("orders");
    await expectInvalid(owner.post("/v1/orders", TERMS, { key: ["a", "b"] }), "Idempotency-Key", /two values/);
    expect(await app.count("orders")).toBe(before);
  });

  test("is not seen in a key that is quoted whole, as the client library sends one with a comma", async () => {
    const client = new Firmquote({ url: app.url, key: owner.secret });
    const terms = { ...TERMS, expiresAt: new Date(Date.now() + 3_600_000) };
    const place = (idempotencyKey) => client.order(terms, { idempotencyKey }).submit();
    const [single, pair] = [await place("12"), await place("12,12")];
    expect(pair.id).not.toBe(single.id);
    expect((await ok(owner.post("/v1/orders", terms, { key: '"12,12"' }))).id).toBe(pair.id);
  });

  test("is the same credential and the same signature", async () => {
    const authorization = `Bearer ${owner.secret}, Bearer ${owner.secret}`;
    expect(await verdict(owner.get("/v1/me", { headers: { authorization } }))).toBe("200");
    const relay = await newRelay(app);
    const twice = (body) => Object.fromEntries(Object.entries(signed(relay.secret, body)).map(([k, v]) => [k, [v, v]]));
    expect(await verdict(relay.deliver(envelope(await app.quote(relay.owner)), { headers: twice }))).toBe("200");
  });
});

describe("null", () => {
  const schemaOf = (operation) => {
    const schema = operation.requestBody?.content["application/json"].schema;
    return schema?.$ref ? document.components.schemas[schema.$ref.split("/").at(-1)] : schema;
  };
  const takeFields = Object.keys(routes).filter((route) => cases[route].keyIs && schemaOf(routes[route])?.properties);

  test.each(takeFields)("in every field that %s leaves out changes nothing", async (route) => {
    const request = await cases[route].prepare();
    const nulls = Object.fromEntries(Object.keys(schemaOf(routes[route]).properties).map((name) => [name, null]));
    const [key, body] = [newKey(), { ...nulls, ...request.body }];
    expect(await verdict(send(route, { ...request, body }, key))).toMatch(/^20[01]$/);

    // Only the same terms get an answer under one key. In these routes some nulls have a meaning.
    if (/replace|relays(\/{id})?$/.test(route)) return;
    expect(await verdict(send(route, request, key))).toMatch(/^20[01]$/);
  });

  test("keeps the terms of a replaced quote, and clears its texts", async () => {
    const { id } = await app.quote(owner, { graceSeconds: 5, unit: "EUR" });
    const nulls = { quantity: null, side: null, graceSeconds: null, unit: null };
    const next = await ok(desk.post(`/v1/quotes/${id}/replace`, { ...nulls, price: "2", ttlSeconds: 60 }));
    expect(next).toMatchObject({ quantity: "10", side: "buy", graceSeconds: 5, price: "2", unit: null });
  });

  test("keeps a relay's token path, and switches its optional paths off", async () => {
    const { id } = await ok(desk.post("/v1/relays", { counterpartyId: owner.id, tokenPath: "/t" }));
    const changed = await ok(desk.put(`/v1/relays/${id}`, { tokenPath: null, eventType: null, typePath: null }));
    expect(changed).toMatchObject({ tokenPath: "/t", eventType: "quote.accepted", typePath: null });
  });

  test("as the whole body is no body, and `all: false` is as if left out", async () => {
    const [one, other] = await app.quotes(owner, 2, { instrument: "NICKEL" });
    expect(await ok(desk.post(`/v1/quotes/${one.id}/cancel`, "null"))).toMatchObject({ status: "cancelled" });
    expect(await ok(desk.post("/v1/quotes/cancel", { instrument: other.instrument, all: false }))).toMatchObject({
      cancelled: 1,
    });
    await expectInvalid(desk.post("/v1/quotes/cancel", { all: false }), "");
  });
});

test.each([
  ["8.5E-7", "0.00000085"],
  ["1E+3", "1000"],
  ["+1.50e+1", "15"],
  ["-1e-18", "-0.000000000000000001"],
  ["0E-8", "0"],
  ["0E+999999999", "0"],
])("the decimal %s is read as %s", async (price, exact) => {
  expect((await ok(issue({ price }))).price).toBe(exact);
});

test.each(["1e18", "1e-19", "1E+999999999999", "1e-999999999999"])("the decimal %s is out of bounds", (price) =>
  expectInvalid(issue({ price }), "price", /18 digits/),
);

describe("a time", () => {
  const day = new Date(Date.now() + 5 * 86_400_000).toISOString().slice(0, 10);

  test.each([
    "T10:30Z",
    "T11:30+01:00",
    "T11:30:00+0100",
    " 11:30:00+01",
    " 05:00:00 -0530",
    " 10:30:00 UTC",
    "T11:30:00,000000000+01:00",
    "T11:30+01:00[Europe/Paris]",
  ])("that ends in '%s' is read exactly", async (time) => {
    expect((await ok(issue({ expiresAt: day + time }))).expiresAt).toBe(`${day}T10:30:00.000Z`);
  });

  test("is read in a query whose + was not escaped", async () => {
    const trade = await app.trade(owner);
    const from = async (time) => (await ok(owner.get(`/v1/trades?quoteId=${trade.quoteId}&from=${time}`))).data;
    const clock = trade.bookedAt.slice(0, 16);
    expect([await from(`${clock}+0100`), await from(`${clock}-01`)]).toEqual([[trade], []]);
  });

  test.each(["T10:30", " 10:30", " 10:30:00", "T10:30:00+1", "T10:30:00+2500", " 10:30:00 CET", ""])(
    "that ends in '%s' is refused",
    (time) => expectInvalid(issue({ expiresAt: day + time }), "expiresAt", /offset/),
  );
});

describe("a body", () => {
  const json = JSON.stringify(termsFor(owner));

  test.each([
    ["gzip", gzipSync(json), { "content-encoding": "gzip" }],
    ["gzip", gzipSync(json), {}],
    ["deflate", deflateSync(json), { "content-encoding": "deflate" }],
    ["br", brotliCompressSync(json), { "content-encoding": "br" }],
  ])("compressed with %s gets a 415 that says so", async (encoding, bytes, headers) => {
    const { path } = await newRelay(app);
    for (const route of ["/v1/quotes", `${path}/accepts`]) {
      const { status, body } = await desk.post(route, bytes, { headers });
      expect([status, body.detail]).toEqual([415, expect.stringContaining(encoding)]);
    }
  });

  test("that is plain under a leftover Content-Encoding is read", async () => {
    expect(await verdict(desk.post("/v1/quotes", json, { headers: { "content-encoding": "gzip" } }))).toBe("201");
  });

  test.each([json, `\ufeff${json}`])("in UTF-16 is called that", (text) =>
    expectInvalid(desk.post("/v1/quotes", Buffer.from(text, "utf16le")), "", /UTF-16/),
  );
});

describe("slashes", () => {
  test.each(Object.keys(routes))("%s is served with one at its end", async (route) => {
    expect(await verdict(send(route, { ...(await cases[route].prepare()), query: "/" }))).toMatch(/^20[01]$/);
  });

  test("doubled after the base URL are one, and a route that does not exist says so", async () => {
    expect(await verdict(owner.get("//v1//me"))).toBe("200");
    expect((await owner.get("/v1/nothing/")).body).toMatchObject({ code: "not_found", missing: "route" });
  });

  test("may stand bare in a symbol", async () => {
    await ok(desk.put("/v1/instruments/gbp/chf", { positionLimit: "9" }));
    await ok(desk.post("/v1/instruments/GBP/CHF/adjustments/", { quantity: "2", reason: "Hedge" }));
    for (const symbol of ["GBP/CHF", "GBP%2FCHF", "GBP/CHF/"]) {
      const expected = { symbol: "GBP/CHF", positionLimit: "9", position: "2" };
      expect(await ok(desk.get(`/v1/instruments/${symbol}`))).toMatchObject(expected);
    }
  });
});
