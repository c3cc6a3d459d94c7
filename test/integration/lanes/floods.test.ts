// A counterparty's flood of changes or reads waits in its own lane. A slow link to Postgres makes it queue on any machine.
import { expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { TERMS, termsFor } from "../../support/deployment.ts";
import { deployForFile, idsOf, linkHolder, newInstrument, newKey, outcomeOf, verdict } from "../../support/helpers.ts";
import { watched } from "../../support/watched-caller.ts";
import { BOUNDS, edgeBehindProxy, expectTooMany, knownTo, statusesOf, untilArrived } from "./support.ts";

const app = await deployForFile({ edges: 0 });
const { desk } = app;
const { edge, proxy: toPostgres } = await edgeBehindProxy(app, "DATABASE_URL");
const SLOW_MS = 25;
const FLOOD = 400;

/**
 * Sends a flood, and then the calls of those whom it must not hold up. They must be served, and ahead of most of it.
 * Gives which calls of the flood were refused.
 */
async function floodBy(owner, bound, send) {
  const [other, unused] = [await knownTo(app, edge), newInstrument()];
  const [[accepted, cancelled], own] = [await app.quotes(other, 2), await app.quote(owner)];
  await ok(desk.put(`/v1/instruments/${unused}`, {}));

  // The edge's pools open their connections before the link slows.
  await Promise.all(Array.from({ length: 12 }, () => ok(desk.get("/v1/quotes?limit=1"))));
  toPostgres.delay(SLOW_MS);
  let served = 0;
  const flood = Array.from({ length: FLOOD }, (_, i) => send(i));
  const answering = Promise.all(
    flood.map(async (call) => {
      if ((await call).status < 300) served++;
      return call;
    }),
  );
  await untilArrived(edge, flood);
  const servedBefore = served;
  const others = await Promise.all([
    outcomeOf(other.accept(accepted)),
    outcomeOf(owner.accept(own)),
    verdict(other.get("/v1/trades")),
    verdict(other.post("/v1/orders", TERMS)),
    verdict(desk.post("/v1/quotes", termsFor(other))),
    verdict(desk.post(`/v1/quotes/${cancelled.id}/cancel`)),
    verdict(desk.post("/v1/halts", { instrument: unused, reason: "Test" })),
  ]);
  const servedMeanwhile = served - servedBefore;
  toPostgres.heal();
  const answers = await answering;

  expect.soft(others).toEqual(["accepted", "accepted", "200", "201", "201", "200", "201"]);
  expect.soft(servedMeanwhile, "calls of the flood that were served first").toBeLessThan(bound * 0.75);
  const refused = answers.filter(({ status }) => status === 429);
  expect(refused.length).toBeGreaterThan(0);
  expect(refused.length).toBeLessThanOrEqual(FLOOD - bound);
  for (const answer of refused) expectTooMany(answer);
  expect([200, 201, 429]).toEqual(expect.arrayContaining(statusesOf(answers)));
  return (_, i) => answers[i].status === 429;
}

test("declines past the bound get 429 and withdraw nothing, and the rest hold nobody up", async () => {
  const owner = await knownTo(app, edge);
  const quotes = await app.quotes(owner, FLOOD);
  const wasRefused = await floodBy(owner, BOUNDS.changes, (i) =>
    watched(owner).post(`/v1/quotes/${quotes[i].id}/decline`),
  );
  const { results } = await ok(owner.acceptBatch(quotes.filter(wasRefused)));
  expect(statusesOf(results)).toEqual(["accepted"]);
});

test.each([
  ["orders", TERMS],
  ["requests", { instrument: TERMS.instrument, quantity: "10", currency: "USD" }],
])("%s past the bound get 429 and place nothing, and the rest hold nobody up", async (kind, terms) => {
  const owner = await knownTo(app, edge);
  const calls = Array.from({ length: FLOOD }, (_, i) => ({ id: `call ${i}`, ...newKey() }));
  const place = ({ id, key }) => watched(owner).post(`/v1/${kind}`, { ...terms, reference: id }, { key });
  const refused = calls.filter(await floodBy(owner, BOUNDS.changes, (i) => place(calls[i])));
  const placed = (await ok(owner.get(`/v1/${kind}?limit=1000`))).data.map(({ reference }) => reference);
  expect(idsOf(refused).filter((id) => placed.includes(id))).toEqual([]);
  expect(await verdict(place(refused[0]))).toBe("201");
});

test("reads by a counterparty's keys and links share one bound, and crowd out neither others nor its own accepts", async () => {
  const owner = await knownTo(app, edge);
  const quote = await app.quote(owner);
  const [link, secondKey] = [await linkHolder(app, quote), await app.newKey(owner.id)];
  await expect.poll(() => verdict(secondKey.get("/v1/me"))).toBe("200");
  const reads = [
    () => watched(owner).get("/v1/events"),
    () => watched(secondKey).get("/v1/quotes"),
    () => watched(link).get(`/v1/quotes/${quote.id}`),
    () => watched(link).get(`/v1/quotes/${quote.id}`),
  ];
  await floodBy(owner, BOUNDS.reads, (i) => reads[i % reads.length]());
});
