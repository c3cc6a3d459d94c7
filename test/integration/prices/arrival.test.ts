// A tick is a withdrawal: between it and an accept, the one that arrived first wins.
import { afterAll, afterEach, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import {
  deployForFile,
  expectCleanBooks,
  outcomeOf,
  quoteNow,
  reachExpiry,
  times,
  verdict,
} from "../../support/helpers.ts";
import { startProxy } from "../../support/proxy.ts";
import { patient } from "../../support/shared.ts";
import { THOROUGH } from "../../support/thorough.ts";
import { nextAsOf, pricesOf, secondsAgo, short, statusesOf, tickerOf, twoWay } from "./support.ts";

const app = await deployForFile({ workers: 0 });
const toPostgres = await startProxy(app.databaseUrl);
const toRedis = await startProxy(app.redisUrl);
const frail = await app.startEdge(
  { DATABASE_URL: toPostgres.url, REDIS_URL: toRedis.url },
  { timings: patient({ waits: { withdrawalMs: 1000 } }) },
);
afterEach(() => Promise.all([app.killWorkers(), toPostgres.heal(), toRedis.heal()]));
afterAll(() => expectCleanBooks(app).finally(() => Promise.all([toPostgres.close(), toRedis.close()])));
const { desk } = app;
const { post, tick, tickAll } = tickerOf(app);

const send = async (owner, quote) => expect(await verdict(owner.accept(quote, { wait: 0 }))).toBe("202");
const untilReady = () =>
  expect.poll(async () => (await desk.get("/readyz", { edge: frail })).body).toEqual({ postgres: true, redis: true });
const pending = async () => (await ok(desk.get("/v1/withdrawals?limit=1000"))).data;

test("an accept that came before a tick trades and keeps its reservation, and the new sides are issued", async () => {
  const [rich, poor] = [await app.counterparty(), await app.counterparty({ creditLimits: { USD: "200" } })];
  const both = () => tickAll([rich, poor].map((owner) => twoWay(owner, 10, { reserve: true })));
  const old = await both();
  await Promise.all([send(rich, old[0].offer), send(poor, old[1].offer)]);
  expect(await both()).toMatchObject([
    { status: "set", acceptedFirst: true, offer: { status: "open" } },
    { code: "credit_limit", acceptedFirst: true },
  ]);
  expect(await statusesOf(app, old[0])).toEqual(["cancelled", "closing"]);
  expect(await tick(twoWay(rich))).toMatchObject({ status: "set", acceptedFirst: false });
  await app.startWorker();
  expect(await outcomeOf(rich.accept(old[0].offer))).toBe("accepted");
  expect(await outcomeOf(poor.accept(old[1].offer))).toBe("accepted");
  expect(await pricesOf(rich)).toHaveLength(1);
});

test("with the pricer and every worker dead, an accept after one life is expired", async () => {
  const owner = await app.counterparty();
  const { bid, offer } = await tick(twoWay(owner));
  await Promise.all([reachExpiry(app, bid), reachExpiry(app, offer)]);
  expect((await quoteNow(app, offer)).status).toBe("closing");
  expect(await pricesOf(owner)).toEqual([]);
  await send(owner, offer);
  await app.startWorker();
  expect(await outcomeOf(owner.accept(offer))).toBe("expired");
});

const TICKS = THOROUGH ? 200 : 40;

test(`${TICKS} ticks of 50 prices in an outage leave a record for each price and room for a halt, and later accepts lose`, async () => {
  const [early, late, halted] = [await app.counterparty(), await app.counterparty(), await app.counterparty()];
  const symbols = Array.from({ length: 25 }, (_, i) => `OUT${i}`);
  const all = [early, late].flatMap((owner) => symbols.map((instrument) => twoWay(owner, 10, { instrument })));
  const old = await tickAll(all, { asOf: secondsAgo(1) });
  await send(early, old[0].offer);
  toPostgres.cut();
  const lose = async (asOf) => (await post(all, { asOf, edge: frail })).body;
  expect(await lose(nextAsOf())).toMatchObject({ status: 503, recorded: true });
  await send(late, old[25].offer);
  const asOfs = Array.from({ length: TICKS }, nextAsOf);
  for (let round = 0; round < TICKS / 20; round++) {
    const answers = await times(20, (i) => lose(asOfs[20 * round + i]));
    expect(answers.filter(({ recorded }) => !recorded)).toEqual([]);
  }
  expect((await desk.post("/v1/halts", { counterpartyId: halted.id }, { edge: frail })).body.recorded).toBe(true);
  const records = await pending();
  expect(records.map(({ operation }) => operation)).toEqual([...Array(50).fill("setPrices"), "startHalt"]);
  expect(records[0].prices).toHaveLength(1);

  await app.startWorker();
  expect(await outcomeOf(early.accept(old[0].offer))).toBe("accepted");
  expect(await outcomeOf(late.accept(old[25].offer))).toBe("cancelled");
  await expect.poll(pending).toEqual([]);
  expect([await pricesOf(early), await pricesOf(late)]).toEqual([[], []]);
  expect(short(await tick(all[1], { asOf: asOfs.at(-2) }))).toBe("superseded");
  expect((await tick(all[1], { asOf: asOfs.at(-1) })).detail).toMatch(/only pulled/);
  expect(short(await tick(all[1]))).toBe("set");
});

test("the first tick after an outage finds its price pulled, with no worker to do it", async () => {
  const owner = await app.counterparty();
  const old = await tick(twoWay(owner));
  toPostgres.cut();
  expect((await post([twoWay(owner, 20)], { edge: frail })).body.recorded).toBe(true);
  await send(owner, old.offer);
  expect(await tick(twoWay(owner, 30))).toMatchObject({ status: "set", acceptedFirst: false });
  expect(await statusesOf(app, old)).toEqual(["cancelled", "cancelled"]);
  expect(await pending()).toEqual([]);
});

test("a revoked key's recorded tick counts for nothing, and does not swallow a good key's that follows it", async () => {
  const [spared, pulled] = [await app.counterparty(), await app.counterparty()];
  const { id, secret } = await ok(desk.post("/v1/keys", { role: "desk", scopes: ["quote"] }));
  const leaked = app.caller(secret);
  await expect.poll(() => verdict(leaked.get("/v1/me", { edge: frail }))).toBe("200");
  const old = await tickAll([twoWay(spared), twoWay(pulled)]);
  toPostgres.cut();
  await app.sql("insert into revocations values ($1, now() - interval '1 minute')", id);
  const forged = await tickerOf({ desk: leaked }).post([twoWay(spared, 20), twoWay(pulled, 20)], { edge: frail });
  const genuine = await post([twoWay(pulled, 30)], { edge: frail });
  expect([forged.body.recorded, genuine.body.recorded]).toEqual([true, true]);

  await app.startWorker();
  await expect.poll(pending).toEqual([]);
  expect(await statusesOf(app, old[0])).toEqual(["open", "open"]);
  expect(await statusesOf(app, old[1])).toEqual(["cancelled", "cancelled"]);
  // This revocation has no event, and `verify` would say so.
  await app.sql("delete from revocations where credential_id = $1", id);
});

test("with Redis out of reach, a tick moves its price, and yields to an accept that got a 202", async () => {
  const owner = await app.counterparty();
  const old = await tick(twoWay(owner));
  await send(owner, old.offer);
  await untilReady();
  toRedis.cut();
  const asOf = nextAsOf();
  const moved = await tick(twoWay(owner, 20), { asOf, edge: frail });
  expect(moved).toMatchObject({ status: "set", acceptedFirst: true, offer: { status: "open" } });
  expect(await tick(twoWay(owner, 20), { asOf })).toEqual(moved);
  expect(await statusesOf(app, old)).toEqual(["cancelled", "closing"]);
  await app.startWorker();
  expect(await outcomeOf(owner.accept(old.offer))).toBe("accepted");
  toRedis.heal();
  await untilReady();
});

test("a halt that is recorded and not done stops the next tick, and supersedes one from before it", async () => {
  const owner = await app.counterparty();
  const old = await tick(twoWay(owner), { asOf: secondsAgo(2) });
  const delayed = secondsAgo(1);
  toPostgres.cut();
  expect((await desk.post("/v1/halts", { counterpartyId: owner.id }, { edge: frail })).body.recorded).toBe(true);
  expect(short(await tick(twoWay(owner, 20), { asOf: delayed }))).toBe("superseded");
  expect(short(await tick(twoWay(owner, 20)))).toBe("halted");
  expect(await statusesOf(app, old)).toEqual(["cancelled", "cancelled"]);
});

test("a tick whose edge dies with it is finished by a worker, as of its arrival", async () => {
  const owner = await app.counterparty();
  const old = await tick(twoWay(owner));
  toPostgres.freeze();
  const lost = post([twoWay(owner, 20)], { edge: frail }).catch(() => {});
  await expect.poll(pending).toHaveLength(1);
  await Promise.all([frail.kill(), lost]);
  await send(owner, old.offer);
  await app.startWorker();
  expect(await outcomeOf(owner.accept(old.offer))).toBe("cancelled");
  await expect.poll(pending).toEqual([]);
});
