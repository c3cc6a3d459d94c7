import { setTimeout as sleep } from "node:timers/promises";
import { launchChromium } from "../test/browser/chromium.ts";
import { Dealer } from "../test/browser/desk.ts";
import { ok } from "../test/support/caller.ts";
import { Deployment } from "../test/support/deployment.ts";
import { startStores } from "../test/support/stores.ts";
import { fillTrades } from "./export.ts";
import { median } from "./report.ts";

// The desk console over 1,000,000 stored trades, while 200 events a second arrive. The argument is the seconds spent on
// each screen. Then it exports a spreadsheet of 100,000 trades, and is refused one of them all.

const SECONDS = Number(process.argv[2] ?? 60);
/** Each is issued and accepted, which is two events. Two such batches go every second. */
const BATCH = 50;

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const [stores, browser] = await Promise.all([startStores(), launchChromium()]);
const deployment = await Deployment.start({ databaseUrl: stores.postgres.url, redisUrl: stores.redis.url });
const owner = await deployment.counterparty({ id: "big" });
await deployment.sql(fillTrades());
await deployment.sql("vacuum analyze trades");

const dealer = await Dealer.signIn(browser, deployment.url, deployment.desk.secret, { timezoneId: "UTC" });
const { page } = dealer;
const devtools = await page.context().newCDPSession(page);

let events = 0;
const load = setInterval(async () => {
  await ok(owner.acceptBatch(await deployment.quotes(owner, BATCH)));
  events += 2 * BATCH;
}, 500);

async function heapMb() {
  await devtools.send("HeapProfiler.collectGarbage");
  return ((await devtools.send("Runtime.getHeapUsage")).usedSize / 2 ** 20).toFixed(1);
}

/** From a click on Halt until the frame that shows its form has been drawn. */
const timeClick = () =>
  page.evaluate(`new Promise((resolve) => {
    const [halt, began] = [document.querySelector("[aria-expanded]"), performance.now()];
    halt.click();
    requestAnimationFrame(() => setTimeout(() => (resolve(performance.now() - began), halt.click())));
  })`);

const rows = {};
for (const [screen, table] of Object.entries({
  Trades: "Trades",
  "Close of day": "Balances",
  Quotes: "Latest trades",
})) {
  const began = performance.now();
  await dealer.open(screen);
  await dealer.row(table, "big").first().waitFor();
  const [opensMs, eventsBefore, since] = [performance.now() - began, events, performance.now()];
  const [clicks, heaps] = [[], []];
  for (let third = 1; third <= 3; third++) {
    while (performance.now() < since + (third * SECONDS * 1000) / 3) {
      clicks.push(await timeClick());
      await sleep(500);
    }
    heaps.push(await heapMb());
  }
  rows[screen] = {
    "events/s": Math.round((1000 * (events - eventsBefore)) / (performance.now() - since)),
    "opens in ms": Math.round(opensMs),
    "click, median ms": Math.round(median(clicks)),
    "click, worst ms": Math.round(Math.max(...clicks)),
    "heap MB, by thirds": heaps.join(" "),
  };
}
console.table(rows);

clearInterval(load);

/** The longest that the page goes without running a timer is its longest stall. */
async function timeExport(ended) {
  await page.evaluate(`{
    let last = performance.now();
    window.stallMs = 0;
    window.watch = setInterval(() => ([stallMs, last] = [Math.max(stallMs, performance.now() - last), performance.now()]), 4);
  }`);
  const began = performance.now();
  await Promise.all([ended, dealer.button("Export spreadsheet").click()]);
  return {
    seconds: Number(((performance.now() - began) / 1000).toFixed(1)),
    "longest stall, ms": Math.round(await page.evaluate("clearInterval(watch), stallMs")),
  };
}

await dealer.button("Close").click();
page.setDefaultTimeout(120_000);
await dealer.open("Trades");
const refused = await timeExport(dealer.sees("A spreadsheet takes up to"));
// The stored trades are a millisecond apart, from 22:13:20.
await page.getByLabel("Before", { exact: true }).fill("2023-11-14");
await page.getByLabel("Time of day").last().fill("22:15");
console.table({ "100,000 trades": await timeExport(page.waitForEvent("download")), "1,000,000, refused": refused });

await browser.close();
// Exit hooks end the servers.
process.exit(dealer.faults.length);
