import { beforeEach, describe, expect, test, vi } from "vitest";
import { whilePaused } from "../integration/accepts/queue.ts";
import { hold, loseAnswer, loseRequest, pass, refuseWith } from "../integration/client/http-proxy.ts";
import { ok } from "../support/caller.ts";
import { legacyHolder } from "../support/helpers.ts";
import { choose, phonesForFile, says, saysOnWaking, tap } from "./pages.ts";
import { button, inspect, text } from "./phone.ts";

// A link to a quote, with a decline, a part and a group.

const COPPER = { instrument: "Copper", quantity: "2000", unit: "kg", currency: "EUR", ttlSeconds: 600 };
const BUY = { ...COPPER, side: "buy", price: "8.45" };
const SELL = { ...COPPER, side: "sell", price: "8.41" };

const phones = await phonesForFile();
const { app: deployment, proxy, newPhone, linkTo, posts, onPost } = phones;
let partner;

beforeEach(async () => {
  partner = await deployment.counterparty();
});

const desk = (path, body) => ok(deployment.desk.post(path, body));

async function group(...terms) {
  const quotes = terms.map((one) => ({ counterpartyId: partner.id, ...one }));
  return (await desk("/v1/quotes/batch", { quotes, exclusive: true })).quotes;
}

const open = async (quote, phone) => phones.open(await linkTo(quote), phone);
const statusOf = async ({ id }) => (await ok(deployment.desk.get(`/v1/quotes/${id}`))).status;
const trades = async () => (await ok(partner.get("/v1/trades"))).data;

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
    await saysOnWaking(page, "You declined this offer No trade was made");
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

  test("of all, that meets a new price, says so", async () => {
    const [buy] = await group(BUY, SELL);
    const page = await open(buy);
    await tap(page, "Decline all");
    let replacing;
    onPost(async (exchange) => {
      replacing ??= desk(`/v1/quotes/${buy.id}/replace`, { price: "8.6", ttlSeconds: 600 });
      await replacing.then(() => loseAnswer(exchange));
      onPost(pass);
    });
    await tap(page, "Yes, decline");
    await says(page, "A new price came first Your decline does not cover it");
    await says(page, "Accept and buy 2,000 kg at 8.60 EUR");
    await inspect(page, "decline-missed");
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

test("a part starts empty, is read as it was meant, keeps its quantity across a reload, and is no amendment", async () => {
  const quote = await deployment.quote(partner, { ...BUY, minQuantity: "1" });
  const page = await open(quote);
  const field = page.getByRole("textbox", { name: "Quantity" });
  expect([await field.inputValue(), await button(page).isDisabled()]).toEqual(["", true]);
  await inspect(page, "empty");
  await tap(page, /^All$/);
  await says(page, "Accept and buy 2,000 kg at 8.45 EUR");
  for (const typed of ["lots", "0,5", "2001"]) {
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
  await says(page, "Acme Metals changed this trade You accepted 1,250 kg at 8.45 EUR");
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
      await says(one, "sends it again. You sell");
      expect(await one.locator("button:visible, input:visible").count()).toBe(0);
    }
    proxy.script();
    await page.reload();
    await says(page, "You sold 2,000 kg");
    expect(await trades()).toMatchObject([{ quoteId: sell.id }]);
    expect(await page.evaluate("localStorage.length")).toBe(0);
  });

  const legacyLinkTo = (quote) => `${proxy.url}/accept/${quote.id}#${legacyHolder(deployment, quote).secret}`;

  test.for([
    ["halted", linkTo, () => desk("/v1/halts", { counterpartyId: partner.id })],
    ["cancelled", linkTo, ({ id }) => desk(`/v1/quotes/${id}/cancel`)],
    ["cancelled under a link of release 0.2.0", legacyLinkTo, ({ id }) => desk(`/v1/quotes/${id}/cancel`)],
  ])(
    "whose own side is %s while the other's accept waits is not confirmed yet, and then has a receipt",
    async ([, link, end]) => {
      const [buy, sell] = await group(BUY, SELL);
      const url = await link(buy);
      const pages = [await phones.open(url)];
      await whilePaused(deployment, async () => {
        await choose(pages[0], "Sell");
        onPost(loseAnswer);
        await button(pages[0]).tap();
        await expect.poll(async () => (await partner.poll(sell)).status).toBe(202);
        await end(buy);
        await pages[0].reload();
        pages.push(await phones.open(url));
        for (const page of pages) await says(page, "Not confirmed yet The accept has reached Acme Metals");
        await says(pages[1], "You sell");
      });
      for (const page of pages) await saysOnWaking(page, "Trade confirmed");
      expect(await trades()).toMatchObject([{ quoteId: sell.id }]);
    },
  );

  test("offers the other side when the desk cancels one", async () => {
    const [buy, sell] = await group(BUY, SELL);
    await desk(`/v1/quotes/${buy.id}/cancel`);
    const page = await open(buy);
    await says(page, "This offer was cancelled What is offered below still stands");
    await choose(page, "Sell");
    await button(page).tap();
    await says(page, "You sold 2,000 kg");
    expect(await trades()).toMatchObject([{ quoteId: sell.id }]);
  });

  test("keeps a refusal of one side in view, after a reload and on another phone", async () => {
    await ok(deployment.desk.put(`/v1/counterparties/${partner.id}`, { creditLimits: { EUR: "1000" } }));
    const [small] = await group({ ...BUY, quantity: "100" }, SELL);
    const page = await open(small);
    await choose(page, "Sell");
    onPost(loseAnswer);
    await button(page).tap();
    await saysOnWaking(page, "over your credit limit");
    await page.reload();
    for (const one of [page, await open(small)]) {
      await says(one, "over your credit limit. The accept to sell COPPER at 8.41 EUR made no trade");
      expect(await button(one).count()).toBe(0);
    }
    await inspectBoth(page, "refused-side");
    await choose(page, "100 kg");
    await button(page).tap();
    await saysOnWaking(page, "You bought 100 kg");
  });

  test("tells a second phone that an earlier accept stands, and which", async () => {
    const [buy] = await group(...[BUY, SELL].map((terms) => ({ ...terms, minQuantity: "1" })));
    const pages = [];
    for (const [side, quantity] of [
      ["Buy", "400"],
      ["Buy", "700"],
      ["Sell", "700"],
    ]) {
      const page = await open(buy);
      await choose(page, side);
      await page.getByRole("textbox").fill(quantity);
      pages.push(page);
    }
    const [first, ...others] = pages;
    await whilePaused(deployment, async () => {
      // No phone hears of another's accept before it taps.
      proxy.handle = (exchange) => (exchange.method === "POST" ? pass : loseRequest)(exchange);
      await button(first).tap();
      await expect.poll(async () => (await partner.poll(buy)).status).toBe(202);
      for (const page of others) await button(page).tap();
      proxy.script();
      for (const page of others)
        await saysOnWaking(page, "An earlier accept, to buy 400 kg at 8.45 EUR, reached Acme Metals first");
      await inspect(others[0], "overtaken-waiting");
    });
    await saysOnWaking(first, "Trade confirmed");
    for (const page of others) await saysOnWaking(page, "An earlier accept stands It was to buy 400 kg at 8.45 EUR");
    await inspect(others[1], "overtaken");
    expect(await trades()).toMatchObject([{ side: "buy", quantity: "400" }]);
  });
});

test("on a line with a round trip of 6 s, a ladder's receipt is steady, and a cancel shows within one poll", async () => {
  const ladder = await group(...Array.from({ length: 20 }, (_, i) => ({ ...BUY, quantity: `${100 * (i + 1)}` })));
  const phone = await newPhone();
  await phone.clock.install();
  await phone.addInitScript(`{
    const [send, sent] = [fetch, []];
    const numbered = (init) => ({ ...init, headers: { ...init.headers, "x-number": sent.push(init) } });
    window.fetch = (url, init) => send(url, url.includes("/v1/page") ? numbered(init) : init);
    window.firstUnanswered = () => 1 + sent.findIndex(({ signal }) => !signal.aborted);
  }`);
  const page = await open(ladder[0], phone);
  await says(page, "2,000 kg");
  const firstUnanswered = () => page.evaluate("firstUnanswered()");
  await phone.clock.pauseAt((await page.evaluate("Date.now()")) + 10_000);
  await expect.poll(firstUnanswered).toBe(0);
  proxy.handle = (exchange) => (exchange.path.startsWith("/v1/page") ? hold : pass)(exchange);

  /** One read, whose answer takes 6 s by the phone's clock. It gives the title just before that answer. */
  async function poll() {
    while (!(await firstUnanswered())) await phone.clock.runFor(1000);
    const number = String(await firstUnanswered());
    const read = await vi.waitUntil(() => proxy.seen.find(({ headers }) => headers["x-number"] === number), 10_000);
    await phone.clock.runFor(6000);
    const title = await page.title();
    await pass(read);
    await expect.poll(firstUnanswered).toBe(0);
    return title;
  }
  await desk(`/v1/quotes/${ladder[19].id}/cancel`);
  await poll();
  await expect.poll(() => page.getByRole("radio").count()).toBe(19);

  const { trade } = await ok(partner.accept(ladder[3]));
  await poll();
  for (let i = 0; i < 6; i++) expect(await poll()).toBe("Trade confirmed");
  await desk(`/v1/trades/${trade.id}/cancel`, { reason: "Wrong grade" });
  await poll();
  await says(page, "Acme Metals cancelled this trade");
});
