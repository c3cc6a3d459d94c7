// Prepared statements are planned once, from whatever Postgres then knows of the tables. Each must go on reading only
// the rows that it is about, however the books grow.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { termsFor } from "../../support/deployment.ts";
import { reachFinalAt } from "../../support/helpers.ts";
import { deployOn } from "../../support/shared.ts";
import { startStores } from "../../support/stores.ts";
import { whilePaused } from "../accepts/queue.ts";
import { tickerOf, twoWay as twoWayPrice } from "../prices/support.ts";
import { issueGroup, queue, replace, twoWay } from "../trading/support.ts";

const CROWD = 1000;
const stores = await startStores({ postgresSettings: { autovacuum: "off", shared_preload_libraries: "auto_explain" } });
const app = await deployOn(stores);
afterAll(() => app.close().then(stores.close));
const { desk } = app;
const partner = await app.counterparty({ creditLimits: { USD: "1000000" } });
const other = await app.counterparty();
await ok(desk.put("/v1/instruments/EUR%2FUSD", { positionLimit: "1000000" }));
const { tick, tickAll } = tickerOf(app);
const ASKED = { instrument: "EUR/USD", quantity: "10", currency: "USD" };

/** One of each call that runs all day. */
async function trade() {
  const { next: cursor } = await ok(partner.get("/v1/events?after=now"));
  const [bid] = await twoWay(app, partner, { reserve: true });
  const replacements = [{ id: (await ok(replace(app, bid))).id, ttlSeconds: 60 }];
  await ok(partner.accept((await ok(desk.post("/v1/quotes/replace", { replacements }))).results[0]));
  await app.trade(partner);
  await tick(twoWayPrice(partner, 10, { reserve: true }));
  await ok(partner.accept((await tick(twoWayPrice(partner, 11, { reserve: true }))).offer));
  await ok(desk.post(`/v1/quotes/${(await app.quote(partner, { reserve: true })).id}/cancel`));
  await ok(partner.post(`/v1/quotes/${(await app.quote(partner)).id}/decline`));
  const request = await ok(partner.post("/v1/requests", ASKED));
  const answer = await ok(desk.post("/v1/quotes", termsFor(partner, { requestId: request.id })));
  await whilePaused(app, () => queue(partner, answer));
  await ok(partner.poll(answer, { wait: 30 }));
  const lapsed = await app.quote(partner);
  await reachFinalAt(app, lapsed);
  await expect.poll(() => app.count("quotes where id = $1 and status = 'expired'", lapsed.id)).toBe(1);
  await ok(partner.get(`/v1/events?after=${cursor}`));
}

/** Open, reserving, grouped and traded quotes, and prices, which are no part of what `trade` does. */
async function crowd() {
  const instrument = "TIN";
  await ok(other.acceptBatch(await app.quotes(other, CROWD, { instrument })));
  await app.quotes(partner, CROWD);
  await tickAll(Array.from({ length: CROWD }, (_, i) => twoWayPrice(other, 10, { instrument: `P${i}` })));
  await app.quotes(other, CROWD, { instrument, reserve: true });
  for (let i = 0; i < CROWD / 100; i++) await issueGroup(app, ...Array(100).fill([other, { instrument }]));
  await expect.poll(() => app.count("unsequenced_events")).toBe(0);
}

const mostRows = (node) =>
  Math.max(
    (node["Actual Rows"] + (node["Rows Removed by Filter"] ?? 0)) * node["Actual Loops"],
    ...(node.Plans ?? []).map(mostRows),
  );

/** What Postgres did for the prepared statements of `work`. */
async function plansOf(work) {
  const [{ data_directory: dir }] = await app.sql("show data_directory");
  const log = () => readFileSync(join(dir, "../server.log"), "utf8");
  async function set(name, value) {
    await app.sql(`alter system set auto_explain.${name} = ${value}`);
    await app.sql("select pg_reload_conf()");
  }
  for (const name of ["log_analyze", "log_settings"]) await set(name, "on");
  await set("log_format", "json");
  const start = log().length;
  await set("log_min_duration", 0);
  await work();
  await set("log_min_duration", -1);
  const texts = log()
    .slice(start)
    .match(/^\t\{$.*?^\t\}$/gms);
  const plans = texts.map((text) => JSON.parse(text)).filter(({ Settings }) => Settings?.enable_seqscan === "off");
  // The roll-up of activity runs by itself, and is meant to count all that is recent.
  return plans.filter((plan) => !plan["Query Text"].includes("activity_"));
}

async function expectFewRowsRead() {
  const plans = await plansOf(trade);
  expect(plans.length).toBeGreaterThan(50);
  const wasteful = plans.filter(({ Plan }) => mostRows(Plan) > CROWD / 2);
  expect([...new Set(wasteful.map((plan) => plan["Query Text"]))]).toEqual([]);
}

test("statements read few rows, whether they were planned on new books, on full ones, or with no quote open", async () => {
  await trade();
  await crowd();
  await expectFewRowsRead();

  await app.sql("analyze");
  await expectFewRowsRead();

  await ok(desk.post("/v1/quotes/cancel", { all: true }));
  await app.sql("vacuum analyze");
  await trade();
  await crowd();
  await expectFewRowsRead();
});
