import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { build } from "esbuild";
import { request } from "undici";
import { beforeEach, describe, expect, test } from "vitest";
import { loseAnswer, loseRequest, pass, refuseWith } from "../integration/client/http-proxy.ts";
import { ok } from "../support/caller.ts";
import { TERMS } from "../support/deployment.ts";
import { phonesForFile, says, saysOnWaking } from "./pages.ts";
import { button, inspect, PHONE, SCREENSHOTS, text } from "./phone.ts";

const COPPER = {
  instrument: "Copper scrap",
  side: "sell",
  quantity: "12.5",
  unit: "t",
  price: "8420.5",
  currency: "EUR",
  description: "Bright wire, collected at your yard",
  reference: "Q-2041",
  ttlSeconds: 600,
};

const phones = await phonesForFile();
const { app: deployment, proxy, errors, newPhone, linkTo, posts: accepts, onPost: onAccept } = phones;
let phone, partner, quote, link;

beforeEach(async () => {
  phone = await newPhone();
  partner = await deployment.counterparty();
  await issue();
});

async function issue(terms) {
  quote = await deployment.quote(partner, { ...COPPER, ...terms });
  link = await linkTo(quote);
}

const open = (url = link, context = phone) => phones.open(url, context);
const trades = () => deployment.sql("select id from trades where counterparty_id = $1", partner.id);

async function expectOneTradeAndReceipt(...pages) {
  for (const page of pages) await says(page, "Trade confirmed");
  const booked = await trades();
  expect(booked).toHaveLength(1);
  for (const page of pages) expect(await text(page)).toContain(booked[0].id);
}

test("it is one small response that cannot be framed, and opening it accepts nothing", async () => {
  const { headers, body } = await request(link, { headers: { "accept-encoding": "gzip" } });
  const bytes = Buffer.from(await body.arrayBuffer());
  expect(bytes.length).toBeLessThan(30_000);
  expect(String(gunzipSync(bytes))).not.toMatch(/copper/i);
  expect(headers["content-security-policy"]).toContain("frame-ancestors 'none'");

  proxy.script();
  const page = await open();
  await says(page, "You sell 12.5 t of COPPER SCRAP to Acme Metals");
  await says(page, "Price per t 8,420.50 EUR Total you receive 105,256.25 EUR");
  await says(page, "Accepting is binding");
  const { y, height } = await button(page).boundingBox();
  expect(y + height).toBeLessThan(PHONE.viewport.height);
  await inspect(page, "offer");
  await page.emulateMedia({ colorScheme: "dark" });
  await inspect(page, "offer-dark");
  expect(proxy.seen.filter(({ path }) => !path.startsWith("/v1/"))).toHaveLength(1);
  expect(accepts()).toEqual([]);
});

describe("one trade and a receipt", () => {
  test("after five fast taps", async () => {
    const page = await open();
    await button(page).waitFor();
    const { x, y } = await button(page).boundingBox();
    await Promise.all(Array.from({ length: 5 }, () => page.touchscreen.tap(x + 100, y + 30)));
    await expectOneTradeAndReceipt(page);
    await says(page, "You sold 12.5 t");
    await inspect(page, "receipt");
  });

  test("after a tap while offline", async () => {
    const page = await open();
    await button(page).waitFor();
    await phone.setOffline(true);
    await button(page).tap();
    expect(await text(page)).toContain("Not confirmed yet");
    await says(page, "keeps trying");
    await says(page, "Leaving does not withdraw your accept");
    await inspect(page, "offline");
    expect(await trades()).toEqual([]);
    await phone.setOffline(false);
    await expectOneTradeAndReceipt(page);
  });

  test("after answers that are lost", async () => {
    const page = await open();
    await button(page).waitFor();
    proxy.handle = loseAnswer;
    await button(page).tap();
    await expect.poll(trades).toHaveLength(1);
    await expect.poll(() => accepts().length).toBeGreaterThan(2);
    expect(await text(page)).toContain("Not confirmed yet");
    proxy.script();
    await expectOneTradeAndReceipt(page);
  });

  test.each([
    ["has arrived", ({ forward }) => forward()],
    ["has not arrived", () => {}],
  ])("after a reload while the accept %s", async (_, swallow) => {
    const page = await open();
    onAccept(swallow);
    await button(page).tap();
    await expect.poll(accepts).toHaveLength(1);
    proxy.script();
    await page.reload();
    await expectOneTradeAndReceipt(page);
    expect(await page.evaluate("localStorage.length")).toBe(0);
  });

  test("after a 429 for the first read, and another for the accept", async () => {
    const refused = new Set();
    proxy.handle = (exchange) => {
      if (!exchange.path.startsWith("/v1/") || refused.has(exchange.method)) return pass(exchange);
      refused.add(exchange.method);
      return refuseWith(429, "too_many_requests", { "retry-after": "1" })(exchange);
    };
    const page = await open();
    await button(page).tap();
    await expectOneTradeAndReceipt(page);
    expect([[...refused], accepts().length]).toEqual([["GET", "POST"], 2]);
  });

  test("after a tap in each of two tabs", async () => {
    const pages = [await open(), await open()];
    for (const page of pages) await button(page).waitFor();
    const held = [];
    onAccept((exchange) => held.push(exchange));
    await Promise.all(pages.map((page) => page.evaluate('document.getElementById("accept").click()')));
    await expect.poll(() => held.length).toBeGreaterThanOrEqual(2);
    proxy.script();
    await Promise.all(held.map(pass));
    await expectOneTradeAndReceipt(...pages);
  });

  test("by keyboard, with the focus moved to what is announced", async () => {
    const page = await open(`${link}).`);
    await button(page).waitFor();
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await expectOneTradeAndReceipt(page);
    expect(await page.locator("[role=status]:focus").innerText()).toContain("Trade confirmed");
  });
});

test("another phone shows the trade as it is now", async () => {
  const { trade } = await ok(partner.accept(quote));
  await ok(deployment.desk.post(`/v1/trades/${trade.id}/amend`, { version: 1, quantity: "12.1", reason: "Weighed" }));
  const page = await open();
  await says(page, "You accepted 12.5 t at 8,420.50 EUR");
  await says(page, "The books say you sold 12.1 t");
  await says(page, "101,888.05 EUR");
  await inspect(page, "amended");

  await ok(deployment.desk.post(`/v1/trades/${trade.id}/cancel`, { reason: "Wrong grade" }));
  await saysOnWaking(page, "Acme Metals cancelled this trade You accepted 12.5 t at 8,420.50 EUR");
  await says(page, "The cancelled trade was for you to sell 12.1 t");
  await inspect(page, "amended-cancelled");
  expect(accepts()).toEqual([]);
});

describe("a receipt says since when it could not be checked", () => {
  test.each([
    ["with no connection", loseRequest, "It keeps trying"],
    ["with a link that has stopped working", refuseWith(401, "unauthorized"), "ask Acme Metals for a new one"],
  ])("%s", async (name, fault, advice) => {
    await phone.clock.install();
    const { trade } = await ok(partner.accept(quote));
    const page = await open();
    await says(page, "Trade confirmed");
    proxy.handle = fault;
    await ok(deployment.desk.post(`/v1/trades/${trade.id}/cancel`, { reason: "Wrong grade" }));
    await phone.clock.fastForward(31_000);
    await says(page, advice);
    expect(await text(page)).toMatch(/not been able to check the trade since \d+ \w+ \d{4}, \d\d:\d\d:\d\d/);
    expect(await text(page)).not.toContain("Trade confirmed");
    await inspect(page, `stale ${name}`);
    if (fault !== loseRequest) return;
    proxy.script();
    await says(page, "Acme Metals cancelled this trade");
  });
});

test("a stored tap is not sent under a new link to the same quote", async () => {
  const old = await open();
  onAccept(loseRequest);
  await button(old).tap();
  await ok(deployment.desk.delete(`/v1/quotes/${quote.id}/link`));
  await saysOnWaking(old, "the accept may have gone through. Leaving this page does not withdraw it");
  await inspect(old, "refused-tap");
  expect(await old.evaluate("JSON.stringify(localStorage)")).not.toContain(link.split("#")[1]);
  await old.close();

  proxy.script();
  const page = await open(await linkTo(quote));
  await button(page).waitFor();
  expect(accepts()).toEqual([]);
  await button(page).tap();
  await expectOneTradeAndReceipt(page);
});

test("the end of a quote comes into view on a page that is scrolled to its button", async () => {
  await issue({ description: "A line of the small print\n".repeat(18) });
  const page = await open();
  await says(page, "Your account");
  await button(page).scrollIntoViewIfNeeded();
  const top = async () => (await page.locator("h1").boundingBox()).y;
  expect(await top()).toBeLessThan(0);
  await ok(deployment.desk.post(`/v1/quotes/${quote.id}/cancel`));
  await saysOnWaking(page, "This offer was cancelled");
  expect(await top()).toBeGreaterThan(0);
});

describe("a link with stray slashes", () => {
  test.each(["", "/fq", "/accept/fq"])('shows the offer, or says what to do, under the prefix "%s"', async (prefix) => {
    proxy.handle = async ({ path, headers, reply }) => {
      if (!path.startsWith(`${prefix}/`)) return reply({ status: 404 });
      const answer = await request(deployment.url + path.slice(prefix.length), { headers });
      reply({ status: answer.statusCode, headers: answer.headers, body: await answer.body.bytes() });
    };
    const page = await phone.newPage();
    const visit = (path) => page.goto(`${proxy.url}${prefix}${path}#${link.split("#")[1]}`);
    for (const path of ["/accept/ID/", "/accept/ID//", "/accept//ID", "//accept/ID", "///accept/ID/accept/more"]) {
      await visit(path.replace("ID", quote.id));
      await says(page, "You sell 12.5 t");
    }
    await visit("/accept/a/b");
    await says(page, "This link does not work");
  });
});

test("it names the counterparty, and rounds a total beside the exact one", async () => {
  partner = await deployment.counterparty({ id: "small", name: "Small & Sons Ltd" });
  const page = await phone.newPage();
  for (const [price, currency, words] of [
    ["99.995", "EUR", "99.995 EUR Rounded 100.00 EUR Expires"],
    ["1234.5", "JPY", "1,234.50 JPY Rounded 1,235 JPY Expires"],
    ["0.01249", "KWD", "0.01249 KWD Rounded 0.012 KWD Expires"],
    ["0.001", "USD", "receive 0.001 USD Expires"],
    ["0.12345", "BTC", "receive 0.12345 BTC Expires"],
    ["5807.25765", "USD", "Total you receive 5,807.25765 USD Rounded 5,807.26 USD Expires"],
  ]) {
    await issue({ quantity: "1", price, currency });
    await page.goto(link);
    await says(page, words);
  }
  await says(page, "Your account Small & Sons Ltd");
  await inspect(page, "rounded");
});

test("the countdown goes by the server's clock, and ends the offer", async () => {
  await phone.clock.install({ time: Date.now() + 86_400_000 });
  const page = await open();
  await expect.poll(() => text(page)).toMatch(/Expires in (10|9) min/);
  await phone.setOffline(true);
  await phone.clock.fastForward(601_000);
  await says(page, "This offer can no longer be accepted");
  await says(page, "may still go through");
  expect(await button(page).count()).toBe(0);
});

describe("it says what happened", () => {
  async function expectEnding(page, words, name) {
    await says(page, words);
    expect(await button(page).count()).toBe(0);
    expect(await trades()).toEqual([]);
    await inspect(page, name);
  }

  test("to a quote that has expired", async () => {
    await issue({ ttlSeconds: 1, graceSeconds: 1 });
    await expect.poll(async () => (await ok(partner.get(`/v1/quotes/${quote.id}`))).status).toBe("expired");
    await expectEnding(await open(), "This offer has expired No trade was made", "expired");
  });

  test("to a quote that was cancelled as the accept was on its way", async () => {
    const page = await open();
    onAccept((exchange) => deployment.desk.post(`/v1/quotes/${quote.id}/cancel`).then(() => pass(exchange)));
    await button(page).tap();
    await expectEnding(page, "This offer was cancelled No trade was made", "cancelled");
  });

  test("to an accept over the credit limit, also after a reload", async () => {
    await ok(deployment.desk.put(`/v1/counterparties/${partner.id}`, { creditLimits: { EUR: "1" } }));
    const page = await open();
    await button(page).tap();
    await says(page, "over your credit limit");
    await page.reload();
    await expectEnding(page, "over your credit limit. No trade was made", "credit");
  });

  test("to a damaged link", async () => {
    const page = await open(link.slice(0, -1));
    await expectEnding(page, "This link does not work", "damaged");
    for (const cut of [link.split("#")[0], link.replace(/#fql../, "#fql00").replace(/.$/, "0")]) {
      await page.goto(cut);
      await says(page, "This link does not work");
    }
  });
});

test("amounts are exact, and markup stays text", async () => {
  const markup = "<img src=x onerror=alert(1)>";
  const quantity = "123456789012345678.000000000000000001";
  await issue({ side: "buy", quantity, price: "-0.1", unit: null, description: markup, reference: markup });
  const page = await open();
  await says(page, "You buy 123,456,789,012,345,678.000000000000000001 × COPPER SCRAP from Acme Metals");
  await says(page, "−0.10 EUR Total you receive 12,345,678,901,234,567.8000000000000000001 EUR");
  await says(page, markup);
  expect(await page.locator("img").count()).toBe(0);
  await inspect(page, "long");
});

test("the API reference shows examples and tries a request, with nothing fetched from elsewhere", async () => {
  const page = await (await newPhone({ viewport: { width: 1280, height: 900 }, deviceScaleFactor: 1 })).newPage();
  const origins = new Set();
  page.on("request", (request) => origins.add(new URL(request.url()).origin));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  await page.goto(`${proxy.url}/docs/`);
  await page.locator("#link-accept").click();
  await expect.poll(() => page.locator("textarea:visible").first().inputValue()).toContain('"token": "fqt_');
  if (SCREENSHOTS) await page.screenshot({ path: `${SCREENSHOTS}/docs.png` });

  expect(errors).toEqual([]);

  page.removeAllListeners("console");
  await page.getByRole("button", { name: "Try" }).click();
  await expect.poll(accepts).toMatchObject([{ path: "/v1/accepts" }]);
  expect([...origins]).toEqual([proxy.url]);
});

/** A script that makes this call on a client of the library. */
async function withClient(call) {
  const stdin = {
    contents: 'export { Firmquote, localStorageStore } from "./index.ts";',
    resolveDir: fileURLToPath(new URL("../../src/client", import.meta.url)),
  };
  const { outputFiles } = await build({ stdin, bundle: true, globalName: "library", write: false });
  return `${outputFiles[0].text}
    new library.Firmquote({ url: location.origin, key: "${partner.secret}", store: library.localStorageStore() }).${call}`;
}

test("the page and the library need nothing that the oldest browsers lack", async () => {
  await phone.addInitScript(`
    for (const [owner, names] of [
      [AbortSignal, "any timeout abort"],
      [AbortSignal.prototype, "reason throwIfAborted"],
      [Array.prototype, "at findLast findLastIndex toSorted toReversed toSpliced with"],
      [String.prototype, "at"],
      [Object, "hasOwn groupBy"],
      [Promise, "any withResolvers"],
      [Intl, "supportedValuesOf DisplayNames"],
      [Crypto.prototype, "randomUUID"],
      [ReadableStream.prototype, "values"],
      [globalThis, "structuredClone TextDecoderStream"],
    ]) for (const name of names.split(" ")) delete owner[name];`);
  const page = await open();
  await button(page).tap();
  await expectOneTradeAndReceipt(page);
  expect(await page.evaluate(await withClient("getMe()"))).toMatchObject({ role: "counterparty" });
  const accept = await withClient(`accept("${quote.token}", { signal: new AbortController().signal })`);
  expect(await page.evaluate(accept)).toMatchObject({ status: "accepted" });
});

test("the library resumes an order from localStorage after a reload", async () => {
  const orders = () => deployment.sql("select id from orders where counterparty_id = $1", partner.id);
  const page = await open();
  onAccept(({ forward }) => forward());
  await page.evaluate(await withClient(`order(${JSON.stringify(TERMS)}).submit(), null`));
  await expect.poll(orders).toHaveLength(1);

  await page.reload();
  proxy.script();
  const resumed = await page.evaluate(await withClient("resume()"));

  expect(resumed.orders.map(({ answer: { id } }) => ({ id }))).toEqual(await orders());
  expect(await page.evaluate("localStorage.length")).toBe(0);
});
