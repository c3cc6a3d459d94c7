// Records in Redis that this release cannot carry out hold their place in the order of arrival, and say why.
import { expect, test } from "vitest";
import { RECORD_FORMAT } from "../../../src/arrival/format.ts";
import { ok } from "../../support/caller.ts";
import { termsFor } from "../../support/deployment.ts";
import { deployForFile, outcomeOf, verdict } from "../../support/helpers.ts";
import { patient } from "../../support/shared.ts";
import { whilePaused } from "../accepts/queue.ts";

const app = await deployForFile({ timings: patient({ stalledMs: 500, alarmHoldMs: 100, alarmRestMs: 100 }) });
const { desk, ops, redis } = app;
const prefix = await app.prefix();

const pendingWithdrawals = async () => (await ok(ops.get("/v1/withdrawals?status=pending"))).data;
const stalled = async () => (await ok(ops.get("/v1/alarms"))).data.find(({ name }) => name === "accepts_stalled");

test.each([
  ["cannot be applied", RECORD_FORMAT, /noSuchCommand/],
  ["is in a newer format", RECORD_FORMAT + 1, /newer release/],
])("a recorded withdrawal that %s is named, and holds up only its scope, until ops end it", async (_, v, cause) => {
  const [owner, other] = [await app.counterparty(), await app.counterparty()];
  const [quote, id] = [await app.quote(owner), `by-hand-${v}`];
  const cover = { counterpartyId: owner.id, instrument: null };
  await redis.hset(`${prefix}:withdrawals:requests`, id, JSON.stringify({ command: "noSuchCommand" }));
  const entry = { dueAt: 0, stamp: 1, v, receivedAt: Date.now() - 60_000, cover };
  await redis.hset(`${prefix}:withdrawals`, id, JSON.stringify(entry));

  expect(await verdict(owner.accept(quote, { wait: 0.2 }))).toBe("202");
  expect(await outcomeOf(other.accept(await app.quote(other)))).toBe("accepted");
  await expect
    .poll(pendingWithdrawals)
    .toMatchObject([{ id, ...cover, operation: "noSuchCommand", lastError: expect.stringMatching(cause) }]);
  expect((await pendingWithdrawals())[0].ageSeconds).toBeGreaterThanOrEqual(60);
  await expect.poll(async () => JSON.stringify(await stalled())).toContain(id);
  expect(await verdict(owner.poll(quote))).toBe("202");

  await redis.hdel(`${prefix}:withdrawals`, id);
  expect(await outcomeOf(owner.poll(quote, { wait: 30 }))).toBe("accepted");
  expect(await pendingWithdrawals()).toEqual([]);
});

test("an accept in a newer format is not decided, and neither a withdrawal nor a rival overtakes it", async () => {
  const [owner, rival] = [await app.counterparty(), await app.counterparty()];
  const lot = { quotes: [termsFor(owner), termsFor(rival)], exclusive: true };
  const [quote, rivals] = (await ok(desk.post("/v1/quotes/batch", lot))).quotes;
  const record = await whilePaused(app, async () => {
    await ok(owner.accept(quote, { wait: 0 }));
    const record = await redis.hget(`${prefix}:pending`, quote.id);
    await redis.hset(`${prefix}:pending`, quote.id, JSON.stringify({ ...JSON.parse(record), v: RECORD_FORMAT + 1 }));
    await app.sql("delete from pending_accepts where quote_id = $1", quote.id);
    return record;
  });

  await expect.poll(() => redis.hget(`${prefix}:reasons`, quote.id)).toMatch(/newer release/);
  expect(await verdict(rival.accept(rivals, { wait: 0.5 }))).toBe("202");
  expect((await desk.post(`/v1/quotes/${quote.id}/cancel`)).body).toMatchObject({ quote: { status: "closing" } });
  expect(await ok(desk.post("/v1/quotes/cancel", { counterpartyId: owner.id }))).toMatchObject({ acceptedFirst: 1 });
  expect(await outcomeOf(owner.accept(await app.quote(owner)))).toBe("accepted");
  expect(await verdict(owner.poll(quote, { wait: 0.5 }))).toBe("202");

  // Once a worker can read the record, the accept has the place that it arrived in.
  await redis.hset(`${prefix}:pending`, quote.id, record);
  expect(await outcomeOf(owner.poll(quote, { wait: 30 }))).toBe("accepted");
  expect(await outcomeOf(rival.poll(rivals, { wait: 30 }))).toBe("group_taken");
});
