import { afterAll, afterEach, expect, test } from "vitest";
import { ok } from "../support/caller.ts";
import { startEdgeBehindNginx } from "../support/nginx.ts";
import { deploy } from "../support/shared.ts";
import { launchChromium } from "./chromium.ts";
import { Dealer } from "./desk.ts";
import { button } from "./phone.ts";

const [deployment, browser] = await Promise.all([deploy({ edges: 0 }), launchChromium()]);
const nginx = await startEdgeBehindNginx(deployment, { prefix: "/desk/fq" });
afterAll(() => Promise.all([browser.close(), nginx.close(), deployment.close()]));
afterEach(() => Promise.all(browser.contexts().map((context) => context.close())));

const acme = await deployment.counterparty();
const asOps = { httpCredentials: { username: "anyone", password: deployment.ops.secret } };

/** A page, and whatever it has asked for outside `base`, or not been given. */
async function open(base, path, options) {
  const page = await browser.newPage(options);
  const strays = [];
  page.on("request", (request) => request.url().startsWith(`${base}/`) || strays.push(request.url()));
  page.on("response", (response) => response.status() >= 400 && strays.push(`${response.status()} ${response.url()}`));
  page.on("pageerror", (error) => strays.push(error.message));
  await page.goto(base + path);
  return { page, strays };
}

test("a quote is accepted from its link", async () => {
  const quote = await deployment.quote(acme);
  const { url } = await ok(deployment.desk.post(`/v1/quotes/${quote.id}/link`));
  const { page, strays } = await open(nginx.url, url.replace(nginx.url, ""));
  await button(page).click();
  await page.getByRole("heading", { name: "Trade confirmed" }).waitFor();
  expect((await ok(acme.poll(quote))).trade.via).toBe("link");
  expect(strays).toEqual([]);
});

test("the console is reached from the root, and follows the feed", async () => {
  const { page, strays } = await open(nginx.url, "/");
  const dealer = new Dealer(page);
  await dealer.enter(deployment.desk.secret);
  const quote = await deployment.quote(acme, { quantity: "777" });
  await dealer.link("Open", dealer.row("Quotes", "777")).click();
  expect(await page.getByLabel("Accept link", { exact: true }).inputValue()).toContain(
    `${nginx.url}/accept/${quote.id}#`,
  );
  expect([page.url(), strays]).toEqual([`${nginx.url}/desk#quotes/${quote.id}`, []]);
});

test("the console finds the script that writes its spreadsheets", async () => {
  const { page, strays } = await open(nginx.url, "/desk#trades");
  const dealer = new Dealer(page);
  await dealer.enter(deployment.desk.secret);
  expect((await dealer.download("Export spreadsheet")).suggestedFilename()).toMatch(/\.xlsx$/);
  expect(strays).toEqual([]);
});

test("/docs tries a request", async () => {
  const extraHTTPHeaders = { authorization: `Bearer ${acme.secret}` };
  const { page, strays } = await open(nginx.url, "/docs/", { extraHTTPHeaders });
  await page.locator("[id^=link-]", { hasText: "List quotes" }).click();
  await page.getByRole("heading", { name: "List quotes" }).waitFor();
  const [response] = await Promise.all([
    page.waitForResponse(/\/v1\/quotes/),
    page.getByRole("button", { name: "Try" }).click(),
  ]);
  expect([response.status(), strays]).toEqual([200, []]);
});

test.for([
  ["through nginx", nginx.opsUrl],
  ["on the edge's own port", nginx.edge.url],
])("/ops and Bull Board work %s", async ([, base]) => {
  const trade = await deployment.trade(acme);
  const { page, strays } = await open(base, "/ops/", asOps);
  await page.getByRole("searchbox").fill(trade.id);
  await page.getByRole("button", { name: "Search" }).click();
  await page.locator("#found").getByText(trade.quoteId).first().waitFor();
  const links = await page.locator("a").evaluateAll((all) => all.map(({ href }) => href));
  expect(links.filter((link) => !link.startsWith(`${base}/ops`))).toEqual([]);

  await page.getByRole("link", { name: "Bull Board" }).click();
  await page.getByRole("link", { name: "accepts" }).first().click();
  await page.waitForURL(`${base}/ops/queues/queue/accepts**`);
  await page.reload();
  await page
    .getByRole("link", { name: /waiting/i })
    .first()
    .waitFor();
  const act = (action) => page.evaluate(`fetch("api/queues/accepts/${action}", { method: "PUT" }).then((it) => it.ok)`);
  expect([await act("pause"), await act("resume")]).toEqual([true, true]);
  const { miscLinks } = JSON.parse(await page.textContent("#__UI_CONFIG__"));
  expect(new URL(miscLinks[0].url, await page.evaluate("document.baseURI")).href).toBe(`${base}/ops`);

  await page.goto(`${base}/ops/queues/`);
  await page.getByRole("link", { name: "accepts" }).first().waitFor();
  expect(strays).toEqual([]);
});

test("/ops shows no all-clear that it cannot keep current", async () => {
  const withoutScript = await open(nginx.opsUrl, "/ops", { ...asOps, javaScriptEnabled: false });
  expect(await withoutScript.page.innerText("body")).toContain("This page is out of date");
  expect((await withoutScript.page.innerText("body")) + (await withoutScript.page.title())).not.toContain("No alarms");

  const { page } = await open(nginx.opsUrl, "/ops", asOps);
  await page.getByRole("heading", { name: "No alarms", exact: true }).waitFor();
  expect(await page.title()).toBe("No alarms · firmquote");
  // nginx goes on answering, with a page of its own.
  await nginx.edge.kill();
  await page.getByRole("alert").getByText("This page is out of date").waitFor();
  expect((await page.innerText("body")) + (await page.title())).not.toContain("No alarms");
});
