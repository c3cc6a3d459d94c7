// Halts, the list of undecided accepts, and what keeps one caller from holding up another. Delays are in the benchmark.
import { describe, expect, test } from "vitest";
import { changedKeys } from "../../../src/access/keys.ts";
import { CONNECTIONS } from "../../../src/platform/bounds.ts";
import { withPostgres } from "../../../src/platform/postgres/pool.ts";
import { ok } from "../../support/caller.ts";
import { TERMS, termsFor } from "../../support/deployment.ts";
import {
  deployForFile,
  expectCleanBooks,
  expectInvalid,
  lockWaiters,
  newInstrument,
  outcomeOf,
  placeOrder,
  times,
  verdict,
  whileLocked,
} from "../../support/helpers.ts";
import { whilePaused } from "../accepts/queue.ts";

const app = await deployForFile();
const { desk } = app;

describe("a halt", () => {
  test("stops issues, replaces, orders and matches in its scope until it is lifted, and nothing else", async () => {
    const [owner, other, instrument] = [await app.counterparty(), await app.counterparty(), newInstrument()];
    const [quote, elsewhere] = [await app.quote(owner, { instrument }), await app.quotes(owner, 2)];
    const [order, trade] = [await placeOrder(owner, { instrument }), await app.trade(owner, { instrument })];
    const halt = await ok(desk.post("/v1/halts", { counterpartyId: owner.id, instrument, reason: "Limit down" }));
    expect(halt).toMatchObject({
      counterpartyId: owner.id,
      instrument,
      liftedAt: null,
      cancelled: 1,
      acceptedFirst: 0,
    });

    const calls = () => [
      desk.post("/v1/quotes", termsFor(owner, { instrument })),
      desk.post("/v1/quotes/batch", { quotes: [termsFor(other), termsFor(owner, { instrument })] }),
      desk.post(`/v1/quotes/${elsewhere.pop().id}/replace`, { instrument, ttlSeconds: 60 }),
      owner.post("/v1/orders", { ...TERMS, instrument }),
      desk.post(`/v1/orders/${order.id}/match`),
    ];
    const refused = [...calls(), desk.post(`/v1/quotes/${quote.id}/replace`, { ttlSeconds: 60 })];
    expect(await Promise.all(refused.map(verdict))).toEqual(Array(6).fill("409 halted"));
    await app.trade(other, { instrument });
    await ok(desk.post(`/v1/trades/${trade.id}/amend`, { version: 1, quantity: "20", reason: "Agreed" }));

    const lifted = await ok(desk.post(`/v1/halts/${halt.id}/lift`));
    expect(await ok(desk.post(`/v1/halts/${halt.id}/lift`))).toEqual(lifted);
    expect(await Promise.all(calls().map(verdict))).toEqual(["201", "201", "201", "201", "200"]);
  });

  test("shows on /ops, and to the counterparties that it covers, without its reason or its counts", async () => {
    const [owner, other, instrument] = [await app.counterparty(), await app.counterparty(), newInstrument()];
    await app.quote(other, { instrument });
    const wide = await ok(desk.post("/v1/halts", { instrument, reason: "<b>Secret</b>" }));
    const narrow = await ok(desk.post("/v1/halts", { counterpartyId: other.id, reason: "Secret" }));
    const seen = { ...wide, reason: null, cancelled: null, acceptedFirst: null };
    expect((await ok(app.ops.get("/v1/halts"))).data).toEqual([wide, narrow]);
    expect((await ok(owner.get("/v1/halts"))).data).toEqual([seen]);

    const headers = { authorization: `Basic ${btoa(`ops:${app.ops.secret}`)}` };
    expect((await app.ops.get("/ops", { headers })).text).toContain("&lt;b&gt;Secret");
    for (const { id } of [narrow, wide]) await ok(desk.post(`/v1/halts/${id}/lift`));
    expect((await ok(desk.get("/v1/halts"))).data).toEqual([]);
    const events = async () => (await ok(owner.get("/v1/events"))).data.filter(({ type }) => type.startsWith("halt."));
    await expect.poll(events).toMatchObject([{ data: seen }, { type: "halt.lifted", data: { reason: null } }]);
  });

  test("needs one scope", async () => {
    for (const scope of [{}, { all: true, instrument: "TIN" }]) {
      await expectInvalid(desk.post("/v1/halts", { ...scope, reason: "Why" }), "");
    }
    await expectInvalid(desk.post("/v1/halts", { counterpartyId: "nobody", reason: "Why" }), "counterpartyId");
  });
});

test("undecided accepts are listed oldest first, page by page, to those who may see them", async () => {
  const [one, other] = [await app.counterparty(), await app.counterparty()];
  const [batch, [last]] = [await app.quotes(one, 5), await app.quotes(other, 1)];
  async function listed(caller, query = "") {
    const all = [];
    for (let after = ""; after !== null; ) {
      const { data, next } = await ok(caller.get(`/v1/accepts?status=pending&limit=2&after=${after}${query}`));
      all.push(...data);
      after = next;
    }
    return all;
  }
  await whilePaused(app, async () => {
    await ok(one.acceptBatch(batch, { wait: 0 }));
    await ok(other.accept(last, { wait: 0, reference: "PO-9" }));
    await ok((await app.newKey(one.id)).accept(batch[0], { wait: 0 }));
    const all = await listed(desk);
    expect(all.map(({ quoteId }) => quoteId)).toEqual([...batch, last].map(({ id }) => id));
    const [counterpartyId, receivedAt] = [other.id, expect.any(String)];
    expect(all[5]).toEqual({ quoteId: last.id, counterpartyId, status: "pending", reference: "PO-9", receivedAt });
    expect(await listed(other)).toEqual([all[5]]);
    expect(await listed(other, `&counterpartyId=${one.id}`)).toEqual([]);

    // One is left only in Redis, and one only in Postgres.
    await app.sql("delete from pending_accepts where quote_id = $1", batch[1].id);
    await app.redis.hdel(`${await app.prefix()}:pending`, batch[2].id);
    expect(await listed(desk)).toEqual(all);
  });
  await expect.poll(() => listed(desk)).toEqual([]);
  await expectInvalid(desk.get("/v1/accepts?status=pending&reason=expired"), "reason");
});

test("while one counterparty's row is locked, only that counterparty waits", async () => {
  const [locked, other] = [await app.counterparty(), await app.counterparty()];
  const [theirs, ours] = [await app.quotes(locked, 3), await app.quotes(other, 3)];
  await whileLocked(app, "select from counterparties where id = $1 for update", [locked.id], async () => {
    const waiting = [locked.accept(theirs[0], { wait: 1 }), locked.accept(theirs[1], { wait: 1 })];
    expect(await outcomeOf(other.accept(ours[0]))).toBe("accepted");
    expect(await Promise.all(waiting.map(verdict))).toEqual(["202", "202"]);
    expect(await outcomeOf(other.accept(ours[1]))).toBe("accepted");
    for (const { id } of [ours[2], theirs[2]]) await ok(desk.post(`/v1/quotes/${id}/cancel`));
    expect(await ok(desk.post("/v1/quotes/cancel", { counterpartyId: locked.id }))).toMatchObject({ acceptedFirst: 2 });
  });
  for (const quote of theirs.slice(0, 2)) expect(await outcomeOf(locked.poll(quote, { wait: 30 }))).toBe("accepted");
});

test("an accept behind another counterparty's backlog is decided ahead of most of it", async () => {
  const [busy, other] = [await app.counterparty(), await app.counterparty()];
  const [backlog, quote] = [await app.quotes(busy, 4000), await app.quote(other)];
  await whilePaused(app, async () => {
    for (let i = 0; i < 4000; i += 1000) await ok(busy.acceptBatch(backlog.slice(i, i + 1000), { wait: 0 }));
    await ok(other.accept(quote, { wait: 0.3 }));
  });
  const { decidedAt } = await ok(other.poll(quote, { wait: 30 }));
  await expect.poll(() => app.count("outcomes where counterparty_id = $1", busy.id)).toBe(4000);
  expect(await app.count("outcomes where counterparty_id = $1 and decided_at < $2", busy.id, decidedAt)).toBeLessThan(
    2001,
  );
});

test("a cancel has a connection when reads have taken all others", async () => {
  const owner = await app.counterparty();
  const quote = await app.quote(owner);
  const { reads } = await whileLocked(app, "lock table trades", [], async () => {
    const reads = times(18, (i) => [desk, app.ops, owner][i % 3].get("/v1/trades"));
    await expect.poll(() => lockWaiters(app)).toBeGreaterThanOrEqual(CONNECTIONS.lanes.all);
    await ok(desk.post(`/v1/quotes/${quote.id}/cancel`));
    return { reads };
  });
  await reads;
});

test("an edge loads only the keys that have changed", async () => {
  await withPostgres(app.databaseUrl, async (postgres) => {
    const [older, latest] = [
      await app.counterparty(),
      async () => Math.max(...(await changedKeys(postgres, 0)).map(({ revision }) => revision)),
    ];
    const revision = await latest();
    expect(await changedKeys(postgres, revision)).toEqual([]);
    const newer = await app.newKey(older.id);
    await ok(desk.delete(`/v1/keys/${older.keyId}`));
    const changes = await changedKeys(postgres, revision);
    expect(changes.map(({ entry }) => [entry.holder.credentialId, entry.isRevoked])).toEqual([
      [newer.keyId, false],
      [older.keyId, true],
    ]);
  });
});

test("quotes and trades of every status are listed from an index", async () => {
  for (const table of ["quotes", "trades"]) {
    const [{ indexdef }] = await app.sql("select indexdef from pg_indexes where indexname = $1", `${table}_by_status`);
    expect(indexdef).toMatch(/\(status, [\w()]+\)$/);
  }
});

test("expiry is judged by one clock when Postgres's is 20 s ahead of Redis's", async ({ onTestFinished }) => {
  await app.sql(`create schema ahead; create function ahead.clock_timestamp() returns timestamptz language sql
    as $$ select pg_catalog.clock_timestamp() + interval '20 seconds' $$`);
  const edge = await app.startEdge({
    DATABASE_URL: `${app.databaseUrl}?options=-csearch_path%3Dpublic,ahead,pg_catalog`,
  });
  onTestFinished(edge.kill);
  const owner = await app.counterparty();
  const issue = (ttlSeconds) => ok(desk.post("/v1/quotes", termsFor(owner, { ttlSeconds }), { edge }));
  const [brief, lasting] = [await issue(1), await issue(15)];
  await app.sql("select pg_sleep(1.2)");
  expect(await outcomeOf(owner.accept(brief, { edge }))).toBe("expired");
  expect(await outcomeOf(owner.accept(lasting, { edge }))).toBe("accepted");
});

test("the books are clean after all that", () => expectCleanBooks(app));
