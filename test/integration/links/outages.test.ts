import { afterAll, afterEach, expect, inject, test } from "vitest";
import { ok } from "../../support/caller.ts";
import {
  expectCleanBooks,
  legacyHolder,
  linkHolder,
  outcomeOf,
  standingHolder,
  verdict,
} from "../../support/helpers.ts";
import { startProxy } from "../../support/proxy.ts";
import { deploy } from "../../support/shared.ts";
import { whilePaused } from "../accepts/queue.ts";
import { replace } from "./support.ts";

const app = await deploy();
const [toPostgres, toRedis] = await Promise.all([app.databaseUrl, inject("shared").redisUrl].map(startProxy));
/** The only process that loses a store. */
const edge = await app.startEdge({ DATABASE_URL: toPostgres.url, REDIS_URL: toRedis.url });
afterEach(async () => {
  for (const proxy of [toPostgres, toRedis]) proxy.heal();
  await expect.poll(async () => (await app.caller().get("/readyz", { edge })).text).not.toContain("false");
  await expect.poll(() => verdict(app.desk.get("/v1/halts", { edge }))).toBe("200");
});
afterAll(() => Promise.all([app.close(), toPostgres.close(), toRedis.close()]));

const owner = await app.counterparty();
const untilKnown = (holder) => expect.poll(() => verdict(holder.get("/v1/page", { edge }))).toBe("200");
/** Sends an accept that may get a 202 or a 503. Either way it has arrived. */
const leave = (holder, quote) => holder.accept(quote, { edge, wait: 0 });
const untilDropped = (quote) => expect.poll(() => verdict(owner.poll(quote))).toBe("404 not_received");

test("with Postgres down a link accepts, but nothing outside its reach trades or is told to it", async () => {
  const [linked, forStanding, outside] = await app.quotes(owner, 3);
  const [holder, standing] = [await linkHolder(app, linked), await standingHolder(app, owner)];
  const successor = await replace(app, linked);
  await untilKnown(standing);
  toPostgres.cut();
  await Promise.all([leave(holder, successor), leave(standing, forStanding), leave(holder, outside)]);
  expect(await verdict(standing.get("/v1/page", { edge }))).toBe("503 unavailable");

  for (const quote of [successor, forStanding])
    expect(await outcomeOf(owner.poll(quote, { wait: 30 }))).toBe("accepted");
  await untilDropped(outside);
  expect(await outcomeOf(owner.accept(outside))).toBe("accepted");
  expect(await verdict(holder.accept(outside, { edge, wait: 2 }))).toMatch(/^202|^503/);
});

test("an accept counts if it arrived before its link had stopped, and not if only a cut-off edge let it in", async () => {
  const [early, late, earlyOld, lateOld] = await app.quotes(owner, 4);
  const standing = await standingHolder(app, owner);
  await untilKnown(standing);
  await whilePaused(app, async () => {
    await Promise.all([leave(standing, early), leave(legacyHolder(app, earlyOld), earlyOld)]);
    toPostgres.cut();
    await ok(app.desk.delete(`/v1/links/${standing.link.id}`));
    for (const { id } of [earlyOld, lateOld]) await ok(app.desk.delete(`/v1/quotes/${id}/link`));
    // As if the 5 seconds had just passed. An accept in their last millisecond would still count.
    await app.sql("update revocations set revoked_at = clock_timestamp() - interval '5.001 seconds'");
    await Promise.all([leave(standing, late), leave(legacyHolder(app, lateOld), lateOld)]);
    for (const quote of [late, lateOld]) expect(await verdict(owner.poll(quote))).toBe("202");
  });
  for (const quote of [early, earlyOld]) expect(await outcomeOf(owner.poll(quote, { wait: 30 }))).toBe("accepted");
  await Promise.all([late, lateOld].map(untilDropped));
  await expectCleanBooks(app);
});

test("a page has an accept that only Postgres holds, and with Redis down brings no offer", async () => {
  const quote = await app.quote(owner, { minQuantity: "1" });
  const holder = await linkHolder(app, quote);
  await whilePaused(app, async () => {
    await ok(holder.post("/v1/accepts", { token: quote.token, quantity: "4" }, { headers: { prefer: "wait=0" } }));
    await app.redis.hdel(`${await app.prefix()}:pending`, quote.id);
    expect((await ok(holder.get("/v1/page"))).pending).toEqual([{ quoteId: quote.id, quantity: "4" }]);
  });
  toRedis.cut();
  await expect.poll(() => verdict(holder.get("/v1/page", { edge }))).toBe("503 unavailable");
});
