// An edge of a later release beside a worker of this one. test/integration/lanes/records has the order of arrival.
import { afterAll, expect, test } from "vitest";
import { BASE_FORMAT, RECORD_FORMAT } from "../../../src/arrival/format.ts";
import { ok } from "../../support/caller.ts";
import { termsFor } from "../../support/deployment.ts";
import { deployForFile, outcomeOf, quoteNow, verdict, whileLocked } from "../../support/helpers.ts";
import { NextRelease } from "../../support/next-release.ts";
import { patient } from "../../support/shared.ts";
import { whilePaused } from "../accepts/queue.ts";
import { asOps, detailOf, IN_TIME } from "../ops/support.ts";

const NEWER = RECORD_FORMAT + 1;
const next = new NextRelease();
next.addRecordFormat(NEWER, {
  accept: `({ reference }) => reference === "new"`,
  withdrawal: `({ command }) => command === "cancelQuote"`,
});
const app = await deployForFile({ timings: patient({ stalledMs: 500, alarmHoldMs: 100, alarmRestMs: 100 }) });
const asNext = { programs: next.programs, timings: undefined };
const edge = await app.startEdge({}, asNext);
afterAll(next.remove);
const [{ redis, desk }, prefix, owner] = [app, await app.prefix(), await app.counterparty()];
const [quote, lost, cancelled] = await app.quotes(owner, 3);

const doctorSays = async () => (await app.cli("doctor")).stdout;
const opsPage = async () => (await asOps(app, "GET", "/ops")).text;

test("only a request that uses a new feature gets the newer format", async () => {
  const plain = await app.quote(owner);
  await whilePaused(app, async () => {
    await ok(owner.accept(plain, { edge, wait: 0 }));
    expect(JSON.parse(await redis.hget(`${prefix}:pending`, plain.id)).v).toBe(BASE_FORMAT);
  });
  expect(await outcomeOf(owner.poll(plain, { wait: 30 }))).toBe("accepted");
  await expect.poll(opsPage).toContain(`An edge runs release ${next.version}, and no worker does`);
});

test("a newer withdrawal raises the alarm, though no accept waits behind it", async () => {
  await whileLocked(app, "select from quotes where id = $1 for update", [cancelled.id], async () => {
    const { body } = await desk.post(`/v1/quotes/${cancelled.id}/cancel`, undefined, { edge });
    expect(body).toMatchObject({ recorded: true });
  });
  await expect.poll(() => detailOf(app, "accepts_stalled")).toMatch(/1 recorded withdrawal.*newer release/);
  expect((await quoteNow(app, cancelled)).status).toBe("open");
});

test("no deal slips past a newer halt", async () => {
  const cover = { counterpartyId: owner.id, instrument: null };
  await redis
    .multi()
    .hset(`${prefix}:withdrawals:requests`, "halt", "{}")
    .hset(`${prefix}:withdrawals`, "halt", JSON.stringify({ dueAt: 0, stamp: 1, v: NEWER, sender: "scopes:", cover }))
    .hset(`${prefix}:withdrawals:sizes`, "scopes:", 1)
    .exec();
  expect(await verdict(desk.post("/v1/quotes", termsFor(owner)))).toBe("503 unavailable");
  await redis.hdel(`${prefix}:withdrawals`, "halt");
  await app.quote(owner);
  // A record that was deleted by hand is no longer counted.
  await expect.poll(() => detailOf(app, "accepts_stalled")).toMatch(/^1 recorded/);
});

test("a newer accept waits, also if Redis loses it and an older edge takes its repeat", async () => {
  await whilePaused(app, async () => {
    for (const one of [quote, lost]) await ok(owner.accept(one, { edge, wait: 0, reference: "new" }));
    const attempt = JSON.parse(await redis.hget(`${prefix}:pending`, lost.id));
    const repeat = { ...attempt, stamp: attempt.stamp + 1, v: BASE_FORMAT, reference: null };
    await redis.hset(`${prefix}:pending`, lost.id, JSON.stringify(repeat));
  });
  for (const { id } of [quote, lost])
    await expect.poll(() => redis.hget(`${prefix}:reasons`, id)).toMatch(/newer release/);
  await expect.poll(() => detailOf(app, "accepts_stalled")).toMatch(/2 accepts waiting.*newer release/);
  const { code, stdout } = await app.cli("doctor");
  expect([code, stdout]).toEqual([1, expect.stringMatching(/^error +No running worker can read 3 records/m)]);
});

test("a newer worker drains them, and the older doctor says when it may go", async () => {
  await app.startWorker({}, asNext);
  for (const one of [quote, lost]) {
    expect(await ok(owner.poll(one, { wait: 30 }))).toMatchObject({ status: "accepted", reference: "new" });
  }
  await expect.poll(async () => (await quoteNow(app, cancelled)).status).toBe("cancelled");
  await expect.poll(doctorSays, IN_TIME).toMatch(/^warning .*Keep one of its workers/m);

  await edge.kill();
  await app.sql("update process_heartbeats set seen_at = seen_at - interval '1 minute' where pid = $1", edge.pid);
  await expect.poll(doctorSays, IN_TIME).toMatch(/^ok +This release can read every record/m);
});
