import { readFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { ok } from "../support/caller.ts";
import { TERMS } from "../support/deployment.ts";
import { deploy } from "../support/shared.ts";
import { launchChromium } from "./chromium.ts";

const [deployment, browser] = await Promise.all([deploy(), launchChromium()]);
afterAll(() => Promise.all([browser.close(), deployment.close()]));
const { desk, url } = deployment;

const markup = (label) => `"><img src=x onerror=alert(1)><b>${label}</b> & 'co'`;
const acme = await deployment.counterparty({ id: "acme", name: markup("name") });
const quote = await deployment.quote(acme, { reference: markup("ours"), description: markup("description") });
const { trade } = await ok(acme.accept(quote, { reference: markup("theirs") }));

const page = await browser.newPage({ httpCredentials: { username: "anyone", password: deployment.ops.secret } });
const origins = new Set();
page.on("request", (request) => origins.add(new URL(request.url()).origin));
await page.clock.install();
await page.goto(`${url}/ops/`);

/** Skips the page's rest between two refreshes. */
const skipRest = () => page.clock.fastForward(3000);

async function search(text) {
  await page.getByRole("searchbox").fill(text);
  await Promise.all([page.waitForEvent("load"), page.getByRole("searchbox").press("Enter")]);
  return page.innerText("#found");
}

test("tells a quote's whole story, by any of its ids and references, with markup as text and no token", async () => {
  const change = (verb, body) => ok(desk.post(`/v1/trades/${trade.id}/${verb}`, body));
  await change("amend", { version: 1, quantity: "8", reason: markup("reason") });
  await change("allocate", { version: 2, allocations: [{ account: markup("account"), quantity: "8" }] });
  await change("settle");

  const story = await search(` ${quote.id.toUpperCase()} `);
  expect(story).toMatch(/issued: 10 at 1.*received.*Accepted after.*booked by api.*amended.*allocated.*Trade settled/s);
  for (const label of ["name", "ours", "theirs", "description", "reason", "account"]) {
    expect(story).toContain(markup(label));
  }
  for (const other of [trade.id, markup("ours"), markup("theirs")]) expect(await search(other)).toBe(story);
  expect(await page.getByRole("searchbox").inputValue()).toBe(markup("theirs"));
  expect(await page.locator("img, b").count()).toBe(0);
  expect(await page.content()).not.toContain(quote.token);
});

test("tells of a rejection, a replacement and an order, and says when nothing matches", async () => {
  const old = await deployment.quote(acme);
  const successor = await ok(desk.post(`/v1/quotes/${old.id}/replace`, { price: "2", ttlSeconds: 600 }));
  await ok(acme.accept(old));
  expect(await search(old.id)).toMatch(/replaced by.*Accept received.*Rejected after .* the quote was replaced/s);
  await Promise.all([page.waitForEvent("load"), page.getByRole("link", { name: successor.id }).click()]);
  expect(await page.innerText("#found")).toContain("No accept has been received.");

  const order = await ok(acme.post("/v1/orders", { ...TERMS, reference: "PO-7" }));
  await ok(desk.post(`/v1/orders/${order.id}/match`));
  expect(await search("PO-7")).toContain("Trade booked by order");
  await deployment.quotes(acme, 11, { reference: "shared" });
  expect(await search("shared")).toContain("the newest 10");
  expect(await search("%")).toContain("No quote, accept, order or trade");
  await page.goto(`${url}/ops?q=a%00b&span=constructor`);
  expect(await page.innerText("#found")).toContain("No id or reference is like that");
});

test("dates a quote's closing by the cancel that closed it, while its accept waits and afterwards", async () => {
  const quote = await deployment.quote(acme, { ttlSeconds: 3600 });
  const queue = (action) =>
    page.request.put(`${url}/ops/queues/api/queues/accepts/${action}`, { data: {}, failOnStatusCode: true });
  const closedAt = async () => {
    await search(quote.id);
    const step = page.getByRole("listitem").filter({ hasText: "closed to new accepts" });
    return Date.parse(await step.locator("time").first().getAttribute("datetime", { timeout: 1000 }));
  };
  await queue("pause");
  await ok(acme.accept(quote, { wait: 0 }));
  const before = Date.now();
  expect((await desk.post(`/v1/quotes/${quote.id}/cancel`)).status).toBe(409);
  const after = Date.now();
  const waiting = await closedAt().finally(() => queue("resume"));
  expect(waiting).toSatisfy((time) => time >= before && time <= after);
  await ok(acme.accept(quote));
  expect(await closedAt()).toBe(waiting);
});

test("shows the terms that a mismatched accept stated, beside those that the quote allows", async () => {
  const [whole, part] = [await deployment.quote(acme), await deployment.quote(acme, { minQuantity: "5" })];
  const accept = ({ token }, stated) =>
    ok(acme.post("/v1/accepts", { token, ...stated }, { headers: { prefer: "wait=30" } }));
  await accept(whole, { price: "1.01", side: "sell" });
  await accept(part, { quantity: "4" });
  const emptied = await deployment.quote(acme, { minQuantity: "5" });
  await accept(emptied, { quantity: null });
  expect(await search(emptied.id)).toContain("it stated an empty quantity");
  expect(await search(whole.id)).toContain(
    "it stated the side sell and the price 1.01, and the quote was to buy 10 at 1",
  );
  expect(await search(part.id)).toContain("it stated the quantity 4, and the quote was to buy from 5 to 10 at 1");
});

test("a token that is pasted in finds its quote, and gets into no URL and no page", async () => {
  const urls = [];
  page.on("request", (request) => urls.push(request.url()));
  expect(await search(quote.token)).toContain(trade.id);
  expect(await page.getByRole("searchbox").inputValue()).toBe(quote.id);
  await page.goBack();
  const typed = await page.getByRole("searchbox").inputValue();
  expect([...urls, page.url(), typed, await page.content()].join()).not.toContain(quote.token);
});

test("a search result that is left open is refreshed", async () => {
  const open = await deployment.quote(acme);
  expect(await search(open.id)).toContain("No accept has been received.");
  await ok(acme.accept(open));
  await skipRest();
  await expect.poll(() => page.innerText("#found")).toContain("Trade booked by api");
});

test("draws the accepts, and shows an alarm and who is waiting without being reloaded", async () => {
  await page.goto(`${url}/ops`);
  expect(await page.getByRole("link", { name: "Bull Board" }).getAttribute("href")).toBe("ops/queues");
  const drawn = (chart) => page.getByRole("img", { name: chart }).locator("path").first().getAttribute("d");
  await expect.poll(() => drawn("Accepts decided per second"), { timeout: 30_000 }).toMatch(/^M/);
  expect(await drawn("Time from receipt to decision")).toMatch(/^M/);
  expect(await page.innerText("#live .status")).toBe("No alarms");

  const board = (method, path, data) =>
    page.request.fetch(`${url}/ops/queues/api/queues/accepts/${path}`, { method, data, failOnStatusCode: true });
  await board("POST", "add", { name: "bad", data: {}, options: {} });
  await expect.poll(async () => deployment.redis.zcard(`${await deployment.prefix()}:accepts:failed`)).toBe(1);
  const birch = await deployment.counterparty({ id: "birch" });
  const held = await deployment.quote(birch);
  await deployment.sql(`alter table trades add constraint planted check (quote_id <> '${held.id}')`);
  await ok(birch.accept(held, { wait: 0 }));
  await expect.poll(async () => deployment.redis.zcard(`${await deployment.prefix()}:accepts:failed`)).toBe(2);
  await deployment.killWorkers();
  const waiting = await deployment.quotes(acme, 3);
  await ok(acme.acceptBatch(waiting, { wait: 0 }));
  await skipRest();
  await expect.poll(() => page.innerText("#live")).toMatch(/failed_jobs.*Read the cause.*Who is waiting.*acme\s+3\s/s);
  expect(await page.innerText("tbody")).toContain(markup("name"));
  expect(await page.innerText("tbody")).toMatch(
    /1 put off. The oldest is tried again not before .* UTC, because .*planted/,
  );
  expect(await page.title()).toMatch(/^\d alarm/);
  expect(await search(waiting[0].id)).toContain("The accept is waiting to be decided.");
});

test("is accessible, fits a phone, and asks no other host for anything", async () => {
  await page.setViewportSize({ width: 360, height: 740 });
  await page.evaluate(readFileSync("node_modules/axe-core/axe.min.js", "utf8"));
  const { violations } = await page.evaluate("axe.run()");
  expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
  expect([...origins]).toEqual([url]);
});

test("says that it is out of date once the edge is gone", async () => {
  expect(await page.getByRole("alert").isVisible()).toBe(false);
  await deployment.edges[0].kill();
  await skipRest();
  await expect.poll(() => page.getByRole("alert").isVisible()).toBe(true);
});
