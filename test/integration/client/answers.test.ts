import { randomUUID } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { Firmquote, verifyWebhook } from "../../../src/client/index.ts";
import { ok } from "../../support/caller.ts";
import { TERMS } from "../../support/deployment.ts";
import { deploy } from "../../support/shared.ts";
import { whilePaused } from "../accepts/queue.ts";
import { hold, loseAnswer, loseRequest, MARK, refuseWith, startHttpProxy } from "./http-proxy.ts";

let deployment, proxy, partner, client, desk, retries;

beforeAll(async () => {
  deployment = await deploy();
  proxy = await startHttpProxy(deployment.url);
  desk = new Firmquote({ url: proxy.url, key: deployment.desk.secret });
});
beforeEach(async () => {
  partner = await deployment.counterparty();
  retries = [];
  client = new Firmquote({ url: `${proxy.url}/`, key: `${partner.secret}\n`, onRetry: (retry) => retries.push(retry) });
  proxy.script();
});
afterAll(() => Promise.all([proxy.close(), deployment.close()]));

const count = (table) => deployment.count(`${table} where counterparty_id = $1`, partner.id);

/** The request is carried out, and the client is told this instead. */
const mask = (answer) => (exchange) => exchange.forward().then(() => exchange.reply(answer));

describe("an answer that is not the API's own settles nothing", () => {
  test.each([
    ["a reset", loseAnswer],
    ["a proxy's 502", mask({ status: 502, body: "<h1>Bad Gateway</h1>" })],
    ["a proxy's 404", mask({ status: 404, body: '{"code":"not_found"}' })],
    ["a proxy's 401", mask({ status: 401, body: "Log in" })],
    ["a captive portal", mask({ body: "<h1>Welcome</h1>" })],
    ["a gateway's own success", mask({ body: '{"ok":true}' })],
    ["a gateway's success with an id", mask({ body: '{"id":"request-7","data":[],"url":"/login"}' })],
    ["a marked answer that is cut short", mask({ headers: MARK, body: '{"id":"0' })],
    ["a marked answer that is no object", mask({ headers: MARK, body: "null" })],
    ["an empty 200", mask({ body: "" })],
    ["a redirect", mask({ status: 302, headers: { location: "/v1/orders" } })],
    ["a 500", refuseWith(500, "internal")],
    [
      "half a body",
      async ({ forward, response, reset }) => {
        const { status, headers, body } = await forward();
        response.writeHead(status, headers).write(body.subarray(0, 40), reset);
      },
    ],
  ])("%s", async (_, fault) => {
    const quote = await deployment.quote(partner);
    proxy.script(fault);
    expect(await client.accept(quote.token)).toEqual(await ok(partner.poll(quote)));
    proxy.script(fault);
    expect([await client.order(TERMS).submit()]).toEqual((await ok(partner.get("/v1/orders"))).data);
    expect(await count("trades")).toBe(1);
  });
});

test("a marked answer counts, whatever its fields are", async () => {
  proxy.handle = ({ reply }) => reply({ headers: MARK, body: '{"halted":true}' });
  expect(await client.getMe({ signal: AbortSignal.timeout(5000) })).toEqual({ halted: true });
});

test("after a lost attempt, a 404 is final unless it is marked as having met no route, whatever its words", async () => {
  const notFound =
    (fields) =>
    ({ reply }) =>
      reply({
        status: 404,
        body: JSON.stringify({ type: "urn:firmquote:problem:not_found", code: "not_found", ...fields }),
      });
  const noRoute = notFound({ detail: "There is no such route.", missing: "route" });
  proxy.script(loseRequest, notFound({ detail: "Gone." }));
  await expect(client.cancelOrder(randomUUID())).rejects.toMatchObject({ code: "not_found" });
  proxy.script(loseRequest, noRoute);
  await expect(client.cancelOrder(randomUUID())).rejects.toMatchObject({ code: "outcome_unknown" });
  const { token } = await deployment.quote(partner);
  proxy.script(loseAnswer, refuseWith(404, "unknown_token"), noRoute);
  await expect(client.accept(token)).rejects.toMatchObject({ code: "outcome_unknown" });
});

test("it goes on through a 202, and waits as long as Retry-After says", async () => {
  const { id, token } = await deployment.quote(partner);
  const pending = ({ reply }) =>
    reply({ status: 202, headers: MARK, body: JSON.stringify({ quoteId: id, status: "pending" }) });
  proxy.script(pending, refuseWith(429, "backlog_full", { "retry-after": "1" }), refuseWith(503, "unavailable"));

  const started = performance.now();
  expect(await client.accept(token)).toMatchObject({ status: "accepted" });

  expect(performance.now() - started).toBeGreaterThan(990);
  expect(retries.slice(0, 3).map(({ reason }) => reason)).toEqual(["pending", "429 backlog_full", "503 unavailable"]);
});

test("a request that is never answered is sent again, with the same key", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
  try {
    proxy.script(() => vi.advanceTimersByTime(5000));
    await client.order(TERMS).submit();
  } finally {
    vi.useRealTimers();
  }
  expect(retries[0].reason).toBe("no answer in time");
  expect(new Set(proxy.seen.map(({ headers }) => headers["idempotency-key"])).size).toBe(1);
});

test("an abort says that the outcome is not known; one that came first sends nothing", async () => {
  const { token } = await deployment.quote(partner);
  await expect(client.accept(token, { signal: AbortSignal.abort() })).rejects.toThrow("not known");
  expect(proxy.seen).toEqual([]);

  const abort = new AbortController();
  proxy.script(refuseWith(503, "unavailable"), ({ forward }) => forward().then(() => abort.abort()));
  const error = await client.accept(token, { signal: abort.signal }).catch((error) => error);
  expect(error.name).toBe("OutcomeUnknownError");
  expect(error.message).toMatch(/not known.*503 unavailable/);
  await expect.poll(() => count("trades")).toBe(1);
});

test("a read that is aborted has no outcome to doubt", async () => {
  proxy.script(hold);
  await expect(client.getMe({ signal: AbortSignal.timeout(10) })).rejects.toMatchObject({ name: "NoAnswerError" });
});

test("a rejection is an outcome, and a conflict a refusal, also after a lost answer", async () => {
  const quote = await deployment.quote(partner);
  await desk.cancelQuote(quote.id);
  proxy.script(loseAnswer);
  expect(await client.accept(quote.token)).toMatchObject({ status: "rejected", reason: "cancelled" });
  proxy.script(loseAnswer);
  await expect(desk.replaceQuote(quote.id, { ttlSeconds: 60 })).rejects.toMatchObject({
    code: "wrong_state",
    problem: { quote: { status: "cancelled" } },
  });
});

test("unknown_token after a lost attempt is final only if that attempt cannot have traded", async () => {
  const quote = await deployment.quote(partner);
  const codeOf = (token, ...faults) => {
    proxy.script(...faults);
    return client.accept(token).catch((error) => error.code);
  };
  expect(await codeOf(quote.token, refuseWith(404, "unknown_token"))).toBe("unknown_token");
  expect(await codeOf("nonsense", loseRequest)).toBe("unknown_token");
  expect(await codeOf(`fqt_${randomUUID()}_${"A".repeat(22)}`, loseRequest)).toBe("unknown_token");
  expect(await codeOf(quote.token, loseAnswer, refuseWith(404, "unknown_token"))).toBe("outcome_unknown");
  expect(await codeOf(quote.token, loseAnswer, refuseWith(404, "not_found"))).toBe("outcome_unknown");
});

test("a batch sends again only what is open, and a bad item spoils no other", async () => {
  const [one, two, three] = await deployment.quotes(partner, 3);
  await ok(partner.accept(one));
  proxy.script(async ({ forward, reply }) => {
    const { results } = JSON.parse((await forward()).body);
    results[1] = { status: "error", code: "unavailable", detail: "" };
    results[2] = { quoteId: three.id, status: "pending" };
    reply({ headers: MARK, body: JSON.stringify({ results }) });
  });

  const results = await client.acceptBatch([one.token, two.token, three.token, "nonsense", { token: "" }]);

  expect(results).toMatchObject([
    ...[one, two, three].map(({ id }) => ({ status: "accepted", quoteId: id })),
    { status: "refused", request: { token: "nonsense" }, error: { code: "unknown_token" } },
    { status: "refused", error: { code: "invalid_request" } },
  ]);
  expect(JSON.parse(proxy.seen[1].text).accepts).toEqual([{ token: two.token }, { token: three.token }]);
  expect(await client.acceptBatch([])).toEqual([]);
});

test("a batch is split to stay under the limit on bodies", async () => {
  const { token } = await deployment.quote(partner);
  const heavy = { token, reference: "金".repeat(255), metadata: { note: "x".repeat(1000) } };
  const results = await client.acceptBatch(Array(1000).fill(heavy));
  expect(results.filter(({ status }) => status === "accepted")).toHaveLength(1000);
  expect(Math.max(...proxy.seen.map(({ text }) => Buffer.byteLength(text)))).toBeLessThan(2 ** 20);
});

test("five submits are one order, and the same terms made again are another", async () => {
  const terms = { ...TERMS, ttlSeconds: 600 };
  const draft = client.order(terms);
  terms.quantity = "999";
  const orders = await Promise.all(Array.from({ length: 5 }, () => draft.submit()));
  expect(orders).toEqual(Array(5).fill(orders[0]));
  expect(orders[0]).toMatchObject({ quantity: "10", expiresAt: draft.terms.expiresAt });
  await client.order(TERMS).submit();
  expect(await count("orders")).toBe(2);
});

test("lifetimes go by the server's clock: a quote's always, and an order's once the server has answered", async () => {
  const realNow = Date.now;
  const fast = vi.spyOn(Date, "now").mockImplementation(() => realNow() + 3_600_000);
  const terms = { ...TERMS, ttlSeconds: 600 };
  const newDesk = new Firmquote({ url: proxy.url, key: deployment.desk.secret });
  const quote = await newDesk.issueQuote({ ...terms, counterpartyId: partner.id });
  await client.getMe();
  const order = await client.order(terms).submit();
  expect((client.serverTime() - realNow()) / 600_000).toBeCloseTo(0, 1);
  fast.mockRestore();
  for (const { createdAt, expiresAt } of [quote, order]) {
    expect((Date.parse(expiresAt) - Date.parse(createdAt)) / 600_000).toBeCloseTo(1, 1);
  }
});

test("what would be sent as something else is refused", async () => {
  const { id, token } = await deployment.quote(partner);
  expect(() => new Firmquote({ url: "localhost:8080", key: "k" })).toThrow("url must be");
  expect(() => new Firmquote({ url: proxy.url, key: undefined })).toThrow("key must be");
  expect(() => client.order({ ...TERMS, ttlSeconds: 60 }, { idempotencyKey: "mine" })).toThrow("give expiresAt");
  await expect(desk.putInstrument("X", { positionLimit: Number.NaN })).rejects.toThrow("positionLimit is NaN");
  await expect(desk.cancelQuote(".")).rejects.toThrow("is not an id");
  await expect(desk.cancelQuote(id, { idempotencyKey: "é\n" })).rejects.toThrow("idempotencyKey must be");
  expect(proxy.seen).toEqual([]);
  await expect(client.accept(token, { qty: "1" })).rejects.toThrow("qty is not a known field");
});

test("a replace that JSON cannot carry is one item's error, and the other prices move", async () => {
  const slips = [
    { price: Number.NaN },
    { quantity: Number.POSITIVE_INFINITY },
    { reference: Number.NaN },
    { price: 2n },
    { ttlSeconds: Number.NaN },
    { ttlSeconds: 0 },
    { ttlSeconds: 1e13 },
    { expiresAt: new Date("soon"), ttlSeconds: undefined },
  ];
  const quotes = await deployment.quotes(partner, slips.length + 1);
  const results = await desk.replaceQuotes(quotes.map(({ id }, i) => ({ id, price: 2, ttlSeconds: 60, ...slips[i] })));
  expect(results).toMatchObject([
    ...slips.map((slip) => ({ status: "error", errors: [{ path: Object.keys(slip)[0] }] })),
    { status: "open", price: "2" },
  ]);
  expect(await desk.replaceQuotes([])).toEqual([]);
});

test("an accept that JSON cannot carry is refused, and spoils no other in its batch", async () => {
  const [bad, good] = await deployment.quotes(partner, 2, { minQuantity: "1" });
  await expect(client.accept(bad.token, { quantity: Number.NaN })).rejects.toThrow("quantity is NaN");
  expect(await client.acceptBatch([{ token: bad.token, quantity: Number.NaN }, good.token])).toMatchObject([
    { status: "refused", error: { problem: { errors: [{ path: "quantity" }] } } },
    { status: "accepted" },
  ]);
  expect(await count("outcomes")).toBe(1);
});

test("a delayed copy of a request's decline that was refused withdraws no later quote", async () => {
  const { id: requestId } = await client.placeRequest({ instrument: "EUR/USD", quantity: "10", currency: "USD" });
  const first = await deployment.quote(partner, { requestId });
  await whilePaused(deployment, async () => {
    await ok(partner.post("/v1/accepts", { token: first.token, price: "9" }, { headers: { prefer: "wait=0" } }));
    await expect(desk.declineRequest(requestId)).rejects.toMatchObject({ code: "wrong_state" });
  });
  await partner.poll(first, { wait: 30 });
  const second = await deployment.quote(partner, { requestId });
  expect(await proxy.seen.at(-1).forward()).toMatchObject({ status: 409 });
  expect(await client.accept(second.token)).toMatchObject({ status: "accepted" });
});

test("lists go through every page, and the feed goes on from a cursor and waits for more", async () => {
  const quotes = await deployment.quotes(partner, 5);
  const listed = [];
  for await (const { id } of client.listQuotes({ limit: 2, status: "open" })) listed.push(id);
  expect(listed).toEqual(quotes.map(({ id }) => id));

  const events = [];
  for await (const event of client.listEvents({ limit: 4 })) if (events.push(event) === 7) break;
  for (const [i, { cursor }] of events.slice(0, -1).entries()) {
    const rest = [];
    for await (const { id } of client.listEvents({ after: cursor, follow: false })) rest.push(id);
    expect(rest).toEqual(expect.arrayContaining(events.slice(i + 1).map(({ id }) => id)));
  }

  const next = client.listEvents({ after: events[6].cursor }).next();
  await desk.cancelQuote(quotes[0].id);
  expect((await next).value).toMatchObject({ type: "quote.cancelled", data: { id: quotes[0].id } });
});

test("a webhook is verified by its bytes, its secret and its age", () => {
  const secret = `whsec_${"A".repeat(44)}`;
  const body = '{"type":"trade.booked"}';
  const headersAt = (time) => ({
    "webhook-id": "1",
    "webhook-timestamp": String(Math.floor(time / 1000)),
    "webhook-signature": new Webhook(secret).sign("1", time, body),
  });
  const headers = headersAt(new Date());
  expect(verifyWebhook(secret, Buffer.from(body), headers).type).toBe("trade.booked");
  expect(verifyWebhook(secret, body, new Headers(headers)).type).toBe("trade.booked");
  expect(() => verifyWebhook(secret, `${body} `, headers)).toThrow("signature");
  expect(() => verifyWebhook(secret.replace("A", "B"), body, headers)).toThrow("signature");
  expect(() => verifyWebhook(secret, body, headersAt(new Date(Date.now() - 600_000)))).toThrow("too old");
});
