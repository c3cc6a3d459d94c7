import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { hold, loseAnswer, loseRequest, pass, refuseWith, startHttpProxy } from "../integration/client/http-proxy.ts";
import { ok } from "../support/caller.ts";
import { deploy } from "../support/shared.ts";
import { launchChromium } from "./chromium.ts";
import { button, inspect, PHONE, text } from "./phone.ts";

// The accept page with a decline, a partial accept and a group.

const COPPER = { instrument: "Copper", quantity: "2000", unit: "kg", currency: "EUR", ttlSeconds: 600 };
const BUY = { ...COPPER, side: "buy", price: "8.45" };
const SELL = { ...COPPER, side: "sell", price: "8.41" };

let deployment, proxy, browser, partner, errors;

beforeAll(async () => {
  [deployment, browser] = await Promise.all([
    deploy({ env: { FIRMQUOTE_DESK_NAME: "Acme Metals" } }),
    launchChromium(),
  ]);
  proxy = await startHttpProxy(deployment.url);
});
beforeEach(async () => {
  errors = [];
  proxy.script();
  partner = await deployment.counterparty();
});
afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  expect(errors).toEqual([]);
});
afterAll(() => Promise.all([browser.close(), proxy.close(), deployment.close()]));

const desk = (path, body) => ok(deployment.desk.post(path, body));

async function group(...terms) {
  const quotes = terms.map((one) => ({ counterpartyId: partner.id, ...one }));
  return (await desk("/v1/quotes/batch", { quotes, exclusive: true })).quotes;
}

/** On a new phone, unless it is given one. */
async function open(quote, phone) {
  const context = phone ?? (await browser.newContext(PHONE)).on("weberror", (error) => errors.push(error.error()));
  const page = await context.newPage();
  await page.goto((await desk(`/v1/quotes/${quote.id}/link`)).url.replace(deployment.url, proxy.url));
  return page;
}

const says = (page, words) => expect.poll(() => text(page)).toContain(words);
const wake = (page) => page.evaluate('document.dispatchEvent(new Event("visibilitychange"))');
const tap = (page, name) => page.getByRole("button", { name }).tap();
const choose = (page, name) => page.getByRole("radio", { name }).tap();
const posts = () => proxy.seen.filter(({ method }) => method === "POST");
const statusOf = async ({ id }) => (await ok(deployment.desk.get(`/v1/quotes/${id}`))).status;
const trades = async () => (await ok(partner.get("/v1/trades"))).data;

function onPost(handle) {
  proxy.handle = (exchange) => (exchange.method === "POST" ? handle : pass)(exchange);
}

async function inspectBoth(page, name) {
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    await inspect(page, `${name}-${colorScheme}`);
  }
}

async function decline(page) {
  await tap(page, "Decline");
  await tap(page, "Yes, decline");
}

describe("a decline", () => {
  test("is confirmed first, outlives a reload, and is claimed only on the server's word", async () => {
    const quote = await deployment.quote(partner, BUY);
    const page = await open(quote);
    await tap(page, "Decline");
    await says(page, "Decline this offer?");
    await inspectBoth(page, "decline");
    // The second click lands as Accept comes back.
    await page.evaluate('for (const id of ["toggle", "accept"]) document.getElementById(id).click()');
    await says(page, "Accept and buy");
    expect(await page.evaluate("localStorage.length")).toBe(0);

    onPost(loseRequest);
    await decline(page);
    await says(page, "Decline not confirmed yet No answer so far");
    await inspect(page, "declining");
    await page.reload();
    await says(page, "Decline not confirmed yet No answer so far");
    expect(await page.getByRole("button").count()).toBe(0);
    expect(await statusOf(quote)).toBe("open");

    onPost(loseAnswer);
    await expect.poll(() => wake(page).then(() => text(page))).toContain("You declined this offer No trade was made");
    expect(await statusOf(quote)).toBe("declined");
    expect(await page.evaluate("localStorage.length")).toBe(0);
  });

  test("that an accept has beaten shows the trade", async () => {
    const quote = await deployment.quote(partner, BUY);
    const page = await open(quote);
    onPost((exchange) => partner.accept(quote).then(() => pass(exchange)));
    await decline(page);
    await says(page, "Trade confirmed");
  });

  test("under a link that has stopped working is not confirmed", async () => {
    const page = await open(await deployment.quote(partner, BUY));
    onPost(refuseWith(401, "unauthorized"));
    await decline(page);
    await says(page, "your decline may not have arrived");
  });

  test("of a group ends the counterparty's own quotes, and no other's", async () => {
    const rival = await deployment.counterparty();
    const quotes = await group(BUY, SELL, { ...BUY, counterpartyId: rival.id, price: "7.77" });
    const page = await open(quotes[0]);
    await tap(page, "Decline all");
    await says(page, "Decline all 2 offers?");
    expect(await text(page)).not.toContain("7.77");
    await tap(page, "Yes, decline");
    await says(page, "You declined these offers No trade was made");
    expect(await Promise.all(quotes.map(statusOf))).toEqual(["declined", "declined", "open"]);
  });
});

test("a part is read as it was meant, keeps its quantity across a reload, and is no amendment", async () => {
  const quote = await deployment.quote(partner, { ...BUY, minQuantity: "1" });
  const page = await open(quote);
  const field = page.getByRole("textbox", { name: "Quantity" });
  await says(page, "Accept and buy 2,000 kg at 8.45 EUR");
  for (const typed of ["", "lots", "0,5", "2001"]) {
    await field.fill(typed);
    await says(page, "Enter a number from 1 to 2,000 kg");
    expect(await button(page).isDisabled()).toBe(true);
  }
  await field.fill("12,5");
  await says(page, "Total you pay 105.625 EUR");

  await field.fill("1500,000");
  await says(page, "Which do you mean? 1500000 1500");
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.evaluate('navigator.clipboard.writeText("1\\n250")');
  await field.selectText();
  await field.press("ControlOrMeta+V");
  await says(page, "Enter a number from 1 to 2,000 kg");

  await field.fill("1,250");
  await says(page, "Which do you mean? 1250 1.25 less than 2");
  await button(page).dispatchEvent("click");
  await inspectBoth(page, "ambiguous");
  expect(posts()).toEqual([]);
  await choose(page, "1250");
  await says(page, "Total you pay 10,562.50 EUR");
  await inspectBoth(page, "part");

  onPost(hold);
  await tap(page, "Accept and buy 1,250 kg at 8.45 EUR");
  await page.reload();
  await says(page, "You buy 1,250 kg");
  proxy.script();
  await page.reload();
  await says(page, "Trade confirmed You accepted 1,250 of the 2,000 kg offered");
  await inspect(page, "part-receipt");
  const [trade] = await trades();
  expect(trade.quantity).toBe("1250");

  await desk(`/v1/trades/${trade.id}/allocate`, { version: 1, allocations: [{ account: "a", quantity: "1250" }] });
  await page.reload();
  await says(page, "Trade confirmed You accepted 1,250 of the 2,000 kg offered");
  const allocations = [{ account: "a", quantity: "2000" }];
  await desk(`/v1/trades/${trade.id}/amend`, { version: 2, quantity: "2000", allocations, reason: "Weighed" });
  await page.reload();
  await says(page, "Trade confirmed, with changes You accepted 1,250 kg at 8.45 EUR");
});

describe("a two-way price", () => {
  test("trades the side that was chosen, and the other is closed meanwhile, in any tab and after a reload", async () => {
    const [buy, sell] = await group(BUY, SELL);
    const page = await open(buy);
    const tab = await open(buy, page.context());
    await says(tab, "Buy at 8.45 EUR 2,000 kg Sell at 8.41 EUR 2,000 kg You buy");
    await inspectBoth(page, "two-way");
    await choose(page, "Sell");
    onPost(loseRequest);
    await tap(page, "Accept and sell 2,000 kg at 8.41 EUR");
    await page.reload();
    for (const one of [page, tab]) {
      await says(one, "The other offers are closed meanwhile. You sell");
      expect(await one.locator("button:visible, input:visible").count()).toBe(0);
    }
    await says(await open(sell, page.context()), "An earlier tap on Accept is not confirmed");

    proxy.script();
    await page.reload();
    await says(page, "You sold 2,000 kg");
    expect(await trades()).toMatchObject([{ quoteId: sell.id }]);
    expect(await page.evaluate("localStorage.length")).toBe(0);
  });

  test("never says that there was no trade when the link's own quote lost to its sibling", async () => {
    const [buy, sell] = await group(BUY, SELL);
    await ok(partner.accept(sell));
    proxy.handle = (exchange) => (exchange.path.endsWith("/siblings") ? loseRequest : pass)(exchange);
    const page = await open(buy);
    await says(page, "No answer so far");
    expect(await text(page)).not.toContain("No trade");
    proxy.script();
    await says(page, "You sold 2,000 kg");
  });

  test("takes no new price until the person chooses it", async () => {
    const [buy] = await group(BUY, SELL);
    const page = await open(buy);
    let replacing;
    onPost(async (exchange) => {
      replacing ??= desk(`/v1/quotes/${buy.id}/replace`, { price: "8.6", ttlSeconds: 600 });
      await replacing;
      await pass(exchange);
    });
    await tap(page, "Accept and buy 2,000 kg at 8.45 EUR");
    await says(page, "This offer was replaced Your accept made no trade. The offers below still stand");
    await says(page, "Buy at 8.60 EUR");
    expect(await button(page).count()).toBe(0);
    await inspectBoth(page, "repriced");

    await choose(page, "Buy at 8.60");
    await says(page, "Accept and buy 2,000 kg at 8.60 EUR");
    await desk(`/v1/quotes/${(await replacing).id}/replace`, { price: "8.7", ttlSeconds: 600 });
    await expect.poll(() => wake(page).then(() => text(page))).toContain("This offer was replaced");
    expect(await button(page).count()).toBe(0);
    expect(await trades()).toEqual([]);
    await choose(page, "Buy at 8.70");
    await button(page).tap();
    await says(page, "Trade confirmed");
    expect(await trades()).toMatchObject([{ price: "8.7" }]);
  });

  test("opens the others again after a rejection, also one that came while the page was closed", async () => {
    await ok(deployment.desk.put(`/v1/counterparties/${partner.id}`, { creditLimits: { EUR: "1000" } }));
    const [small] = await group({ ...BUY, quantity: "100" }, BUY, SELL);
    const page = await open(small);
    await choose(page, "Sell");
    await button(page).tap();
    await says(page, "over your credit limit. Your accept made no trade. The offers below still stand");

    await choose(page, "2,000 kg");
    proxy.handle = (exchange) => (exchange.method === "POST" ? exchange.forward() : undefined);
    await button(page).tap();
    await expect.poll(async () => (await ok(partner.get("/v1/accepts"))).data).toHaveLength(2);
    const url = page.url();
    await page.goto("about:blank");
    proxy.script();
    await page.goto(url);
    await says(page, "The offer that you tapped has ended with no trade");

    await choose(page, "100 kg");
    await button(page).tap();
    await says(page, "You bought 100 kg");
  });

  test("shows an accept of the other side that waits, made on another phone", async () => {
    const [buy, sell] = await group(BUY, SELL);
    const [worker] = deployment.workers;
    worker.signal("SIGSTOP");
    try {
      await partner.post("/v1/accepts", { token: sell.token }, { headers: { prefer: "respond-async" } });
      const page = await open(buy);
      await says(page, "The other offers are closed meanwhile. You sell");
      expect(await button(page).count()).toBe(0);
    } finally {
      worker.signal("SIGCONT");
    }
  });
});
