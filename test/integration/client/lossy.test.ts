import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { Firmquote } from "../../../src/client/index.ts";
import { TERMS } from "../../support/deployment.ts";
import { deploy } from "../../support/shared.ts";
import { THOROUGH } from "../../support/thorough.ts";
import { startHttpProxy } from "./http-proxy.ts";

const COUNT = THOROUGH ? 1000 : 100;
const SHARE = 0.3;

// Half of all attempts fail, so some call fails a dozen times running. Small jitter keeps its pauses short.
const { random } = Math;
vi.spyOn(Math, "random").mockImplementation(() => random() / 20);

let deployment, proxy;
const faults = { requests: 0, lostRequests: 0, duplicated: 0, lostAnswers: 0 };

beforeAll(async () => {
  deployment = await deploy();
  proxy = await startHttpProxy(deployment.url);
  const strikes = (fault) => random() < SHARE && ++faults[fault];
  proxy.handle = async ({ forward, reply, reset }) => {
    faults.requests++;
    if (strikes("lostRequests")) return reset();
    const answer = await Promise.any(strikes("duplicated") ? [forward(), forward()] : [forward()]);
    return strikes("lostAnswers") ? reset() : reply(answer);
  };
});
afterAll(() => Promise.all([proxy.close(), deployment.close()]));

/** Makes COUNT calls, 50 at a time. */
async function inLanes(call) {
  const results = Array(COUNT);
  const indexes = results.keys();
  const lane = async () => {
    for (const i of indexes) results[i] = await call(i);
  };
  await Promise.all(Array.from({ length: 50 }, lane));
  return results;
}

test(`${COUNT} accepts and as many orders over a line that loses and repeats make ${COUNT} of each`, async () => {
  const partner = await deployment.counterparty();
  const quotes = await deployment.quotes(partner, COUNT);
  const client = new Firmquote({ url: proxy.url, key: partner.secret });

  const [outcomes, orders] = await Promise.all([
    inLanes((i) => client.accept(quotes[i].token, { reference: `a${i}` })),
    inLanes((i) => client.order({ ...TERMS, reference: `o${i}` }).submit()),
  ]);

  const stored = await deployment.sql("select quote_id, body from outcomes");
  const bodies = new Map(stored.map((row) => [row.quote_id, JSON.parse(row.body)]));
  expect(outcomes).toEqual(quotes.map(({ id }) => bodies.get(id)));
  expect(outcomes.map(({ status, reference }) => [status, reference])).toEqual(
    quotes.map((_, i) => ["accepted", `a${i}`]),
  );
  expect(await deployment.count("trades")).toBe(COUNT);

  const ids = new Map((await deployment.sql("select id, reference from orders")).map((row) => [row.reference, row.id]));
  expect(orders.map(({ id }) => id)).toEqual(quotes.map((_, i) => ids.get(`o${i}`)));
  expect(await deployment.count("orders")).toBe(COUNT);

  const forwarded = faults.requests - faults.lostRequests;
  for (const share of [
    faults.lostRequests / faults.requests,
    faults.duplicated / forwarded,
    faults.lostAnswers / forwarded,
  ]) {
    expect(share).toBeGreaterThan(SHARE / 2);
  }
}, 180_000);

test("so do accepts in batches, in the order given", async () => {
  const partner = await deployment.counterparty();
  const quotes = await deployment.quotes(partner, 2100);
  const client = new Firmquote({ url: proxy.url, key: partner.secret });

  const results = await client.acceptBatch(quotes.map(({ token }) => token));

  expect(results.map(({ status, quoteId }) => [status, quoteId])).toEqual(quotes.map(({ id }) => ["accepted", id]));
  expect(await deployment.count("trades where counterparty_id = $1", partner.id)).toBe(2100);
});
