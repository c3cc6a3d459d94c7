import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, test, vi } from "vitest";
import { pass, startHttpProxy } from "../integration/client/http-proxy.ts";
import { ok } from "../support/caller.ts";
import { deploy } from "../support/shared.ts";
import { launchChromium } from "./chromium.ts";
import { button, PHONE, text } from "./phone.ts";

// The accept page on a network that swallows requests, with no answer and no reset. These tests wait in real time, so
// they run side by side, each with a proxy and a phone of its own.
vi.setConfig({ testTimeout: 120_000, maxConcurrency: 10 });

/** How soon after the network's return the receipt must show. */
const RECOVERY_MS = 8000;

let deployment, browser;
const proxies = [];

beforeAll(async () => {
  [deployment, browser] = await Promise.all([deploy(), launchChromium()]);
});
afterAll(() => Promise.all([browser.close(), deployment.close(), ...proxies.map((proxy) => proxy.close())]));

async function openOffer() {
  const proxy = await startHttpProxy(deployment.url);
  proxies.push(proxy);
  const partner = await deployment.counterparty();
  const quote = await deployment.quote(partner, { ttlSeconds: 600 });
  const { url } = await ok(deployment.desk.post(`/v1/quotes/${quote.id}/link`));
  const page = await (await browser.newContext(PHONE)).newPage();
  await page.goto(url.replace(deployment.url, proxy.url));
  await page.getByText("Your account").waitFor();

  const dead = new Set();
  return {
    page,
    proxy,
    /** From now on every request is swallowed. A connection that is open, or is used meanwhile, stays dead for ever. */
    goSilent() {
      for (const { socket } of proxy.seen) dead.add(socket);
      proxy.handle = ({ socket }) => dead.add(socket);
    },
    comeBack() {
      proxy.handle = (exchange) => dead.has(exchange.socket) || pass(exchange);
    },
    /** Gives how long the receipt took to show, and the number of trades. */
    async receipt() {
      const from = Date.now();
      const shown = () => /Trade confirmed/.test(document.title) && Date.now();
      const at = await (await page.waitForFunction(shown, null, { polling: 100, timeout: 60_000 })).jsonValue();
      return { ms: at - from, trades: await deployment.count("trades where counterparty_id = $1", partner.id) };
    },
  };
}

async function expectPromptReceipt(expect, offer) {
  const { ms, trades } = await offer.receipt();
  expect(ms).toBeLessThan(RECOVERY_MS);
  expect(trades).toBe(1);
}

test.concurrent.for([10, 24, 45])("a tap gets through soon after %i s of silence", async (seconds, { expect }) => {
  const offer = await openOffer();
  offer.goSilent();
  await button(offer.page).tap();
  await sleep(seconds * 1000);
  expect(await text(offer.page)).toContain("Not confirmed yet No answer so far");
  offer.comeBack();
  await expectPromptReceipt(expect, offer);
});

test.concurrent("so does a stored tap, on a page that was reloaded into the silence", async ({ expect }) => {
  const offer = await openOffer();
  offer.proxy.handle = (exchange) => exchange.path.startsWith("/v1/") || pass(exchange);
  await button(offer.page).tap();
  await offer.page.reload();
  offer.goSilent();
  await sleep(38_000);
  offer.comeBack();
  await expectPromptReceipt(expect, offer);
});

test.concurrent("so does a tap when all six of the browser's connections are dead", async ({ expect }) => {
  const offer = await openOffer();
  const held = [];
  offer.proxy.handle = (exchange) => held.push(exchange) === 6 && Promise.all(held.map(pass));
  await offer.page.evaluate('Promise.any([1, 2, 3, 4, 5, 6].map((n) => fetch("/healthz?" + n).then((r) => r.text())))');
  offer.goSilent();
  await button(offer.page).tap();
  await sleep(4000);
  offer.comeBack();
  await expectPromptReceipt(expect, offer);
});

test.concurrent("so does a tap that a proxy answers with Retry-After: 120", async ({ expect }) => {
  const offer = await openOffer();
  offer.proxy.handle = ({ reply }) => reply({ status: 503, headers: { "retry-after": "120" }, body: "Back soon" });
  await button(offer.page).tap();
  await sleep(20_000);
  offer.comeBack();
  await expectPromptReceipt(expect, offer);
});

test.concurrent("a tap gets through a line on which every request takes 8 s", async ({ expect }) => {
  const offer = await openOffer();
  offer.proxy.handle = (exchange) => sleep(8000).then(() => exchange.socket.destroyed || pass(exchange));
  await button(offer.page).tap();
  expect((await offer.receipt()).trades).toBe(1);
});

test.concurrent.for(['dispatchEvent(new Event("online"))', 'document.dispatchEvent(new Event("visibilitychange"))'])(
  "%s sends a swallowed tap again with no wait",
  async (wake, { expect }) => {
    const { page, proxy } = await openOffer();
    // With the page's timers stopped, only the event can send anything.
    await page.evaluate("window.setTimeout = () => 0");
    proxy.handle = (exchange) => exchange.method === "POST" || pass(exchange);
    await button(page).tap();
    await expect.poll(() => proxy.seen.some(({ method }) => method === "POST")).toBe(true);
    proxy.script();
    await page.evaluate(wake);
    await expect.poll(() => proxy.seen.some(({ method }) => method === "POST")).toBe(true);
  },
);
