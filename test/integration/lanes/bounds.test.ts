// What a counterparty may send at once with no 429, and how much it may leave pending.
import { expect, onTestFinished, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { TERMS } from "../../support/deployment.ts";
import { deployForFile, newKey, outcomeOf, times, verdict } from "../../support/helpers.ts";
import { watched } from "../../support/watched-caller.ts";
import { whilePaused } from "../accepts/queue.ts";
import { openStream } from "../events/open-stream.ts";
import { BOUNDS, edgeBehindProxy, expectTooMany, knownTo, statusesOf, untilArrived } from "./support.ts";

const app = await deployForFile({ edges: 0 });
const { edge, proxy: toRedis } = await edgeBehindProxy(app, "REDIS_URL");
const REQUEST = { instrument: TERMS.instrument, quantity: "10", currency: "USD" };
const WAITING = { headers: { prefer: "wait=30" } };

test("1,000 single accepts at once get no 429, and nor do four full batches while those wait for their outcomes", async () => {
  const owner = await knownTo(app, edge);
  const quotes = await app.quotes(owner, BOUNDS.singleAccepts);
  toRedis.delay(100);
  const { singles, batches } = await whilePaused(app, async () => {
    const singles = quotes.map((quote) => watched(owner).accept(quote));
    const pending = async () => (await ok(app.desk.get("/v1/accepts?status=pending&limit=1000"))).data.length;
    await untilArrived(edge, singles);
    await expect.poll(pending).toBe(quotes.length);
    // The edge has heard of their stamps once it has answered an accept that came later.
    await ok(owner.accept(quotes[0], { wait: 0 }));
    const batches = Array.from({ length: BOUNDS.batches }, () => watched(owner).acceptBatch(quotes));
    await untilArrived(edge, batches);
    toRedis.heal();
    return { singles, batches };
  });
  const answers = await Promise.all([...singles, ...batches]);
  expect(statusesOf(answers)).toEqual([200]);
  expect(statusesOf(answers.flatMap(({ body }) => body.results ?? body))).toEqual(["accepted"]);
});

test("calls that only wait for an outcome, an event or a price do not count, and nor do streams", async () => {
  const owner = await knownTo(app, edge);
  const [quote, request] = [await app.quote(owner), await ok(owner.post("/v1/requests", REQUEST))];
  const many = BOUNDS.reads + 20;
  const { next } = await ok(owner.get("/v1/events?after=now"));

  const { waits, streams } = await whilePaused(app, async () => {
    expect(await verdict(owner.accept(quote, { wait: 0 }))).toBe("202");
    const streams = await times(many, () => openStream(owner, `after=${next}&types=trade.booked`));
    onTestFinished(() => streams.forEach((stream) => void stream.close()));
    const paths = [
      `/v1/accepts/${quote.id}`,
      `/v1/events?after=${next}&types=trade.booked`,
      `/v1/requests/${request.id}`,
    ];
    const waits = paths.flatMap((path) => Array.from({ length: many }, () => watched(owner).get(path, WAITING)));
    await untilArrived(edge, waits);
    expect(await verdict(owner.get("/v1/me"))).toBe("200");
    expect(await verdict(owner.post("/v1/orders", TERMS))).toBe("201");
    await app.quote(owner, { requestId: request.id });
    return { waits, streams };
  });
  const answers = await Promise.all(waits);
  expect(statusesOf([...answers, ...streams])).toEqual([200]);
  const heard = new Set(answers.map(({ body }) => body.status ?? body.data[0]?.type));
  expect([...heard]).toEqual(["accepted", "trade.booked", "quoted"]);
  await expect.poll(() => streams.every(({ events }) => events.length === 1)).toBe(true);
});

/** Copies a row under new ids, since a call for each would take most of a minute. */
const copy = (table, { id }, count) =>
  app.sql(
    `insert into ${table}
     select (jsonb_populate_record(${table}, jsonb_build_object('id', gen_random_uuid()))).*
     from ${table}, generate_series(1, $2::int) where id = $1`,
    id,
    count,
  );

test("a counterparty may have 10,000 pending orders and open requests in all", async () => {
  const [owner, other, key] = [await knownTo(app, edge), await knownTo(app, edge), newKey()];
  const [order, request] = [await ok(owner.post("/v1/orders", TERMS)), await ok(owner.post("/v1/requests", REQUEST))];
  await copy("orders", order, 5000);
  await copy("requests", request, 4997);
  const last = await ok(owner.post("/v1/orders", TERMS, key));

  const refusedKey = newKey();
  const refused = await Promise.all([owner.post("/v1/orders", TERMS, refusedKey), owner.post("/v1/requests", REQUEST)]);
  for (const answer of refused) expectTooMany(answer);
  expect(await app.count("orders where counterparty_id = $1", owner.id)).toBe(5002);
  expect(await app.count("requests where counterparty_id = $1", owner.id)).toBe(4998);

  // A repeat, an accept and another's order are all as before.
  expect(await ok(owner.post("/v1/orders", TERMS, key))).toEqual(last);
  expect(await outcomeOf(owner.accept(await app.quote(owner)))).toBe("accepted");
  expect(await verdict(other.post("/v1/orders", TERMS))).toBe("201");

  await ok(owner.post(`/v1/requests/${request.id}/cancel`));
  expect(await verdict(owner.post("/v1/orders", TERMS, refusedKey))).toBe("201");
});
