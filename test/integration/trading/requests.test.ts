// A counterparty asks for a price, and the desk's answers make at most one trade.
import { afterAll, expect, test } from "vitest";
import { Firmquote } from "../../../src/client/index.ts";
import { ok } from "../../support/caller.ts";
import { termsFor } from "../../support/deployment.ts";
import {
  deployForFile,
  eventsOf,
  expectCleanBooks,
  expectInvalid,
  idsOf,
  newKey,
  outcomeOf,
  times,
  verdict,
} from "../../support/helpers.ts";
import { whilePaused } from "../accepts/queue.ts";
import { queue, replace, twoWay } from "./support.ts";

const app = await deployForFile();
const { desk } = app;
const ASKED = { instrument: "EUR/USD", quantity: "10", currency: "USD" };
const ask = (owner, terms) => ok(owner.post("/v1/requests", { ...ASKED, ...terms }));
const answer = (owner, { id }, terms) => desk.post("/v1/quotes", termsFor(owner, { requestId: id, ...terms }));
const now = ({ id }, caller = desk) => ok(caller.get(`/v1/requests/${id}`));
const listed = async (owner, status) => idsOf((await ok(owner.get(`/v1/requests?status=${status}`))).data);
afterAll(() => expectCleanBooks(app));

test("a partner goes from a request to a trade in two calls", async () => {
  const owner = await app.counterparty();
  const partner = new Firmquote({ url: app.url, key: owner.secret });
  const asking = partner.placeRequest(ASKED, { waitSeconds: 20 });
  await expect.poll(() => listed(owner, "open")).toHaveLength(1);
  await twoWay(app, owner, { requestId: (await listed(owner, "open"))[0] });

  const request = await asking;
  expect([request.status, ...request.quotes.map(({ side }) => side)]).toEqual(["quoted", "buy", "sell"]);
  const { trade } = await partner.accept(request.quotes[1].token);
  expect(await now(request)).toMatchObject({ status: "traded", tradeId: trade.id, quotes: [] });
});

test("a request that is sent five times and answered twice is one request, and one trade", async () => {
  const owner = await app.counterparty();
  const key = newKey();
  const [request, ...copies] = await times(5, () => ok(owner.post("/v1/requests", ASKED, key)));
  expect(new Set(idsOf(copies))).toEqual(new Set([request.id]));
  expect(Date.parse(request.expiresAt) - Date.parse(request.createdAt)).toBe(300_000);

  const quotes = await times(2, () => ok(answer(owner, request)));
  const outcomes = await Promise.all(quotes.map((quote) => outcomeOf(owner.accept(quote))));
  expect(outcomes.sort()).toEqual(["accepted", "group_taken"]);
  expect((await answer(owner, request)).body).toMatchObject({ code: "wrong_state", request: { status: "traded" } });
  expect(await ok(owner.post("/v1/requests", ASKED, key))).toMatchObject({ id: request.id, status: "traded" });
});

test("of answers that race with unlessQuoted one stands, and another can follow once its time is up", async () => {
  const owner = await app.counterparty();
  const request = await ask(owner);
  const body = { quotes: [termsFor(owner, { requestId: request.id })], unlessQuoted: true };
  const answers = await times(5, () => desk.post("/v1/quotes/batch", body));
  const [quote, ...others] = (await now(request)).quotes;
  expect(others).toEqual([]);
  expect(answers.filter(({ status }) => status !== 201).map(({ body }) => [body.code, body.quote.id])).toEqual(
    Array(4).fill(["wrong_state", quote.id]),
  );

  await app.sql("update quotes set expires_at = now() where id = $1", quote.id);
  await ok(desk.post("/v1/quotes/batch", body));
});

test("it is quoted while it has a live quote, whose token ops and others do not see", async () => {
  const [owner, other] = await times(2, () => app.counterparty());
  const request = await ask(owner);
  const quote = await ok(replace(app, await ok(answer(owner, request))));
  expect((await now(request, owner)).quotes).toEqual([quote]);
  expect((await now(request, app.ops)).quotes[0]).not.toHaveProperty("token");
  expect([await listed(owner, "open"), await listed(owner, "quoted"), await listed(other, "quoted")]).toEqual([
    [],
    [request.id],
    [],
  ]);
  expect(await verdict(other.get(`/v1/requests/${request.id}`))).toBe("404 not_found");
  expect(await verdict(other.post(`/v1/requests/${request.id}/cancel`))).toBe("404 not_found");

  await ok(desk.post(`/v1/quotes/${quote.id}/cancel`));
  expect(await listed(owner, "open")).toEqual([request.id]);
});

test("an answer, and its replacement, must be to what was asked", async () => {
  const [owner, other] = await times(2, () => app.counterparty());
  const request = await ask(owner, { side: "buy" });
  const quote = await ok(answer(owner, request, { quantity: "5" }));
  await expectInvalid(answer(other, request), "counterpartyId", /as in the request/);
  await expectInvalid(answer(owner, quote), "requestId", /names no request/);
  for (const [name, value] of Object.entries({ instrument: "TIN", currency: "EUR", side: "sell" })) {
    await expectInvalid(answer(owner, request, { [name]: value }), name, /as in the request/);
    await expectInvalid(replace(app, quote, { [name]: value }), name, /as in the request/);
  }
  const mixed = [termsFor(owner, { requestId: request.id }), termsFor(other)];
  await expectInvalid(desk.post("/v1/quotes/batch", { quotes: mixed, exclusive: true }), "exclusive");
  const tooMany = Array(100).fill(mixed[0]);
  expect(await verdict(desk.post("/v1/quotes/batch", { quotes: tooMany }))).toBe("409 wrong_state");
});

test.for([
  ["decline", "declined"],
  ["cancel", "cancelled"],
])("a %s withdraws its quotes, unless an accept came first", async ([verb, status]) => {
  const owner = await app.counterparty();
  const end = ({ id }) => (verb === "decline" ? desk : owner).post(`/v1/requests/${id}/${verb}`, { reason: "No" });
  const [ended, taken] = await times(2, () => ask(owner));
  const [lost, won] = [await ok(answer(owner, ended)), await ok(answer(owner, taken))];

  for (const _ of [1, 2]) expect(await ok(end(ended))).toMatchObject({ status, reason: "No", quotes: [] });
  expect(await outcomeOf(owner.accept(lost))).toBe("cancelled");
  expect(await verdict(answer(owner, ended))).toBe("409 wrong_state");
  expect(await eventsOf(app, ended)).toEqual(["request.placed", `request.${status}`]);

  await whilePaused(app, async () => {
    await queue(owner, won);
    expect((await end(taken)).body).toMatchObject({
      code: "wrong_state",
      request: { quotes: [{ status: "closing" }] },
    });
  });
  expect(await outcomeOf(owner.poll(won, { wait: 30 }))).toBe("accepted");
  expect((await now(taken)).status).toBe("traded");
});

test("it expires when its time is up, but not while a quote of it is live", async () => {
  const owner = await app.counterparty();
  const [bare, quoted] = await times(2, () => ask(owner));
  const quote = await ok(answer(owner, quoted));
  await app.sql("update requests set expires_at = now() where counterparty_id = $1", owner.id);
  expect((await answer(owner, bare)).body.request.status).toBe("expired");

  const waited = await ok(owner.get(`/v1/requests/${bare.id}`, { headers: { prefer: "wait=20" } }));
  expect([waited.status, (await now(quoted)).status]).toEqual(["expired", "quoted"]);
  await ok(owner.post(`/v1/quotes/${quote.id}/decline`));
  await expect.poll(() => eventsOf(app, quoted)).toEqual(["request.placed", "request.expired"]);
});
