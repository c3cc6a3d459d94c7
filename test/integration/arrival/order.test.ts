// Between an accept and a withdrawal of its quote, the one that arrived first wins.
import { afterAll, afterEach, describe, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import {
  deployForFile,
  eventsOf,
  expectCleanBooks,
  expectInvalid,
  newInstrument,
  newKey,
  outcomeOf,
  quoteNow,
  reachExpiry,
  times,
  verdict,
  whileLocked,
} from "../../support/helpers.ts";
import { startProxy } from "../../support/proxy.ts";
import { THOROUGH } from "../../support/thorough.ts";
import { whilePaused } from "../accepts/queue.ts";

const app = await deployForFile({ edges: 2, workers: 2 });
const { desk } = app;
const [toPostgres, toRedis] = await Promise.all([startProxy(app.databaseUrl), startProxy(app.redisUrl)]);
/** An edge that can be cut off from either store. */
const frail = { edge: await app.startEdge({ DATABASE_URL: toPostgres.url, REDIS_URL: toRedis.url }) };
afterAll(() => Promise.all([toPostgres.close(), toRedis.close()]));
afterEach(async () => {
  for (const proxy of [toPostgres, toRedis]) proxy.heal();
  await expect
    .poll(async () => (await app.caller().get("/readyz", frail)).body)
    .toEqual({ postgres: true, redis: true });
  await expect.poll(recorded).toBe(0);
});

const cancel = ({ id }, options) => desk.post(`/v1/quotes/${id}/cancel`, undefined, options);
const replace = ({ id }, options, terms) =>
  desk.post(`/v1/quotes/${id}/replace`, { ttlSeconds: 600, ...terms }, options);
const massCancel = ({ counterpartyId }, options) => desk.post("/v1/quotes/cancel", { counterpartyId }, options);
const halt = ({ counterpartyId }, options) => desk.post("/v1/halts", { counterpartyId, reason: "Test" }, options);
const queue = async (owner, quote, options) =>
  expect(await verdict(owner.accept(quote, { wait: 0, ...options }))).toBe("202");
const statusOf = async (quote) => (await quoteNow(app, quote)).status;
const recorded = async () => app.redis.hlen(`${await app.prefix()}:withdrawals`);

async function revokedLongAgo(keyId) {
  await ok(desk.delete(`/v1/keys/${keyId}`));
  await app.sql("update revocations set revoked_at = now() - interval '1 minute' where credential_id = $1", keyId);
}

async function offer(terms) {
  const owner = await app.counterparty();
  await ok(owner.get("/v1/me", frail));
  return [owner, await app.quote(owner, terms)];
}

const ROUNDS = THOROUGH ? 1000 : 100;

test(`in ${ROUNDS} rounds over two edges and two workers, a call that is sent after the other was answered never wins`, async () => {
  const owner = await app.counterparty();
  const rounds = (await app.quotes(owner, ROUNDS)).entries();
  const edges = app.edges.slice(0, 2).map((edge) => ({ edge }));
  const seen = new Set();
  toPostgres.cut();

  const race = () =>
    times(10, async () => {
      for (const [n, quote] of rounds) {
        const [here, there] = n % 2 ? edges : edges.toReversed();
        const withdraw = n % 4 < 2 ? cancel : replace;
        if (n % 5 < 3) {
          const accepted = await owner.accept(quote, { wait: n % 5 === 0 ? 30 : 0, ...here });
          const { status, body } = await withdraw(quote, there);
          expect([status, body.quote?.status]).toEqual([409, expect.stringMatching(/^(closing|accepted)$/)]);
          seen.add(`accept ${accepted.status}`).add(body.quote.status);
          expect(await outcomeOf(owner.poll(quote, { wait: 30 }))).toBe("accepted");
        } else {
          const { status, body } = await withdraw(quote, n % 25 === 3 ? frail : there);
          expect(status < 300 || body.recorded).toBe(true);
          expect(await outcomeOf(owner.accept(quote, here))).toBe(status === 201 ? "replaced" : "cancelled");
          seen.add(`withdrawal ${status}`);
        }
      }
    });
  // The workers may be quick enough to decide every accept before its withdrawal comes.
  const { racing } = await whilePaused(app, async () => {
    const racing = race();
    await Promise.race([racing, expect.poll(() => seen.has("closing")).toBe(true)]);
    return { racing };
  });
  await racing;
  expect([...seen].sort().join()).toBe(
    "accept 200,accept 202,accepted,closing,withdrawal 200,withdrawal 201,withdrawal 503",
  );
}, 180_000);

describe("an accept that waits in the queue", () => {
  test.each([
    ["a cancel", cancel],
    ["a replace", replace],
  ])("beats %s, also after expiresAt, and the quote shows closing", async (_, withdraw) => {
    const [owner, quote] = await offer();
    const expired = await app.quote(owner);
    await whilePaused(app, async () => {
      for (const each of [quote, expired]) await queue(owner, each);
      await reachExpiry(app, expired);
      for (const each of [quote, expired]) {
        expect((await withdraw(each)).body).toMatchObject({ code: "wrong_state", quote: { status: "closing" } });
      }
      expect((await ok(owner.get("/v1/quotes?status=closing"))).data).toHaveLength(2);
      expect((await ok(owner.get("/v1/quotes?status=open"))).data).toEqual([]);
    });
    for (const each of [quote, expired]) expect(await outcomeOf(owner.poll(each, { wait: 30 }))).toBe("accepted");
    expect(await app.count("quotes where counterparty_id = $1", owner.id)).toBe(2);
  });

  test.each([
    ["a mass cancel", massCancel],
    ["a halt", halt],
  ])("beats %s, which counts it apart", async (_, withdraw) => {
    const [owner, quote] = await offer();
    const [other] = await app.quotes(owner, 2);
    await whilePaused(app, async () => {
      await queue(owner, quote);
      expect(await ok(withdraw(quote))).toMatchObject({ cancelled: 2, acceptedFirst: 1 });
    });
    expect(await outcomeOf(owner.poll(quote, { wait: 30 }))).toBe("accepted");
    expect(await outcomeOf(owner.accept(other))).toBe("cancelled");
  });

  test("and is then dropped under a revoked key leaves its quote cancelled, and no later accept counts", async () => {
    const [owner, alone] = await offer();
    const [followed, goodKey] = [await app.quote(owner), await app.newKey(owner.id)];
    await whilePaused(app, async () => {
      for (const quote of [alone, followed]) {
        await queue(owner, quote);
        expect(await verdict(cancel(quote))).toBe("409 wrong_state");
      }
      await queue(goodKey, followed);
      await revokedLongAgo(owner.keyId);
    });
    expect(await outcomeOf(goodKey.poll(followed, { wait: 30 }))).toBe("cancelled");
    await expect.poll(() => statusOf(alone)).toBe("cancelled");
    expect(await statusOf(followed)).toBe("cancelled");
    expect(await eventsOf(app, alone)).toEqual(["quote.issued", "quote.cancelled"]);
    expect(await app.count("events where subject_id = $1 and actor = $2", alone.id, desk.keyId)).toBe(2);
  });

  test("beats a cancel that cannot reach Redis, which still cancels other quotes", async () => {
    const [owner, quote] = await offer();
    const [other] = await app.quotes(owner, 2);
    await whilePaused(app, async () => {
      await queue(owner, quote);
      toRedis.cut();
      expect(await verdict(cancel(quote, frail))).toBe("409 wrong_state");
      expect(await verdict(cancel(other, frail))).toBe("200");
      expect(await ok(massCancel(quote, frail))).toEqual({ cancelled: 1, acceptedFirst: 1 });
      expect(await verdict(owner.poll(quote, frail))).toBe("202");
    });
    expect(await outcomeOf(owner.poll(quote, { wait: 30 }))).toBe("accepted");
  });
});

describe("with the edge cut off from Postgres", () => {
  test.each([
    ["a cancel", cancel, { status: "cancelled" }],
    ["a replace", replace, { code: "wrong_state", quote: { status: "cancelled" } }],
    ["a mass cancel", massCancel, { acceptedFirst: 0 }],
    ["a halt", halt, { reason: "Test" }],
  ])("%s gets a 503, and beats a later accept though it is never sent again", async (_, withdraw, repeat) => {
    const [[owner, quote], key] = [await offer(), newKey()];
    toPostgres.cut();
    // The lock keeps workers from finishing the withdrawal before the accept has come.
    await whileLocked(app, "lock table idempotency_keys", [], async () => {
      expect((await withdraw(quote, { ...key, ...frail })).body).toMatchObject({ status: 503, recorded: true });
      await queue(owner, quote, frail);
      expect(await verdict(owner.poll(quote, { wait: 0.3 }))).toBe("202");
    });
    expect(await outcomeOf(owner.poll(quote, { wait: 30 }))).toBe("cancelled");
    expect((await withdraw(quote, key)).body).toMatchObject(repeat);
    expect(await app.count("quotes where counterparty_id = $1", owner.id)).toBe(1);
    await expect.poll(recorded).toBe(0);
  });

  test("an accept that came first beats a withdrawal that a worker finishes", async () => {
    const [owner, quote] = await offer();
    toPostgres.cut();
    await whilePaused(app, async () => {
      await queue(owner, quote, frail);
      expect(await verdict(cancel(quote, frail))).toBe("503 unavailable");
      await expect.poll(() => statusOf(quote)).toBe("closing");
    });
    expect(await outcomeOf(owner.poll(quote, { wait: 30 }))).toBe("accepted");
  });

  test("a late copy of an answered mass cancel spares the quotes that were issued since", async () => {
    const [[owner, old], key] = [await offer(), newKey()];
    await ok(massCancel(old, key));
    const quote = await app.quote(owner);
    toPostgres.cut();
    expect(await verdict(massCancel(old, { ...key, ...frail }))).toBe("503 unavailable");
    expect(await outcomeOf(owner.accept(quote))).toBe("accepted");
  });

  test("a replace that is not valid stops no accept, and its mended copy gets no earlier place", async () => {
    const [[owner, quote], key] = [await offer(), newKey()];
    const aboveQuantity = { minQuantity: "11" };
    toPostgres.cut();
    await whilePaused(app, async () => {
      await expectInvalid(replace(quote, key, aboveQuantity), "minQuantity");
      expect(await verdict(replace(quote, { ...key, ...frail }, aboveQuantity))).toBe("503 unavailable");
      await queue(owner, quote);
      expect((await replace(quote, key)).body).toMatchObject({ quote: { status: "closing" } });
    });
    expect(await outcomeOf(owner.poll(quote, { wait: 30 }))).toBe("accepted");
  });

  test("a withdrawal under a key that had been revoked does nothing", async () => {
    const [owner, quote] = await offer();
    const { id, secret } = await ok(desk.post("/v1/keys", { role: "desk" }));
    await ok(app.caller(secret).get("/v1/me", frail));
    toPostgres.cut();
    await revokedLongAgo(id);
    expect(await verdict(app.caller(secret).post(`/v1/quotes/${quote.id}/cancel`, {}, frail))).toBe("503 unavailable");
    expect(await outcomeOf(owner.accept(quote))).toBe("accepted");
  });

  test("what is recorded is bounded: past that, a 503 promises nothing, but a halt has room of its own", async () => {
    const [, quote] = await offer();
    const sizes = `${await app.prefix()}:withdrawals:sizes`;
    await app.redis.hincrby(sizes, "quotes:", 20_000);
    toPostgres.cut();
    const { status, body } = await cancel(quote, frail);
    expect([status, body.recorded, await recorded()]).toEqual([503, undefined, 0]);
    expect((await halt(quote, frail)).body.recorded).toBe(true);
    await app.redis.del(sizes);
    await expect.poll(() => statusOf(quote)).toBe("cancelled");
  });
});

test("a mass cancel stops its newest quotes before it has reached them, and a worker finishes it for a dead edge", async () => {
  const owner = await app.counterparty();
  const quotes = await app.quotes(owner, 1200);
  const [doomed, key] = [await app.startEdge(), newKey()];
  await whileLocked(app, "select from quotes where counterparty_id = $1 for update", [owner.id], async (release) => {
    massCancel(quotes[0], { ...key, edge: doomed }).catch(() => {});
    await expect.poll(() => app.count("mass_cancels where counterparty_id = $1", owner.id)).toBe(1);
    // A record that outlived its edge would hold later accepts back until that edge's time was up.
    await expect.poll(recorded).toBe(0);
    await doomed.kill();
    // While its row is locked, nobody can take it further.
    await whileLocked(app, "select from mass_cancels where not finished for update", [], async () => {
      await release();
      const { results } = await ok(owner.acceptBatch(quotes.slice(-100)));
      expect(new Set(results.map(({ reason }) => reason))).toEqual(new Set(["cancelled"]));
      expect((await replace(quotes[1000])).body).toMatchObject({ quote: { status: "cancelled" } });
      expect(await outcomeOf(owner.accept(await app.quote(owner)))).toBe("accepted");
    });
  });
  await expect.poll(() => app.count("quotes where counterparty_id = $1 and status = 'open'", owner.id)).toBe(0);
  expect(await ok(massCancel(quotes[0], key))).toEqual({ cancelled: 1200, acceptedFirst: 0 });
});

test("once a halt has answered nothing in its scope is live, while a pricing program runs", async () => {
  const [owner, instrument] = [await app.counterparty(), newInstrument()];
  const terms = { counterpartyId: owner.id, instrument, side: "buy", quantity: 1, price: 1, currency: "USD" };
  let issued = 0;
  const pricing = times(4, async () => {
    let answer = await desk.post("/v1/quotes", { ...terms, ttlSeconds: 600 });
    for (; answer.status === 201; issued++) answer = await replace(answer.body);
    return answer.body.code;
  });
  await expect.poll(() => issued).toBeGreaterThan(20);
  await ok(desk.post("/v1/halts", { instrument, reason: "Feed down" }, { edge: app.edges[1] }));
  expect(await app.count("quotes where instrument = $1 and status = 'open'", instrument)).toBe(0);
  for (const code of await pricing) expect(code).toMatch(/halted|wrong_state/);
  expect(await app.count("quotes where instrument = $1 and status = 'open'", instrument)).toBe(0);
});

test("the books are clean after all that, and nothing is left waiting", async () => {
  await expectCleanBooks(app);
  await expect.poll(() => app.count("pending_accepts")).toBe(0);
  expect(await recorded()).toBe(0);
  expect([...app.edges, ...app.workers].filter(({ output }) => /deadlock|"stack"/.test(output))).toEqual([]);
});
