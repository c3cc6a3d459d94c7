// What the console shows is true, whole and readable, and keeps still for long enough to be clicked.
import jsQR from "jsqr";
import { PNG } from "pngjs";
import { v7 } from "uuid";
import { describe, expect, test } from "vitest";
import { ok } from "../support/caller.ts";
import { DESKTOP } from "./desk.ts";
import { order, setUpDesk, ticket } from "./desk-setup.ts";
import { PHONE } from "./phone.ts";

const { app, signIn, visit } = await setUpDesk();
const { desk } = app;
const read = (path) => ok(desk.get(`/v1/${path}`));
const post = (path, body) => ok(desk.post(`/v1/${path}`, body));
const statusOf = async (list, { id }) => (await read(`${list}/${id}`)).status;

const dealer = await signIn(desk.secret, { timezoneId: "Asia/Tokyo" });
const { page, sees } = dealer;

describe("a click that was aimed", () => {
  async function centreOf(locator) {
    const { x, y, width, height } = await locator.boundingBox();
    return [x + width / 2, y + height / 2];
  }

  /** Holds the page's time still, so that a slow machine does not make a click late. */
  async function stillTime(context, options) {
    const visitor = await visit(context, desk.secret, options);
    const freeze = () =>
      visitor.page.evaluate("{ const now = performance.now(); performance.now = () => now; aimMs = 0; }");
    return { visitor, freeze };
  }

  test("at a row hits that row or nothing, when others arrive or leave under a mouse or a finger", async (context) => {
    const owner = await app.counterparty();
    const { visitor, freeze } = await stillTime(context, { hasTouch: true, viewport: { width: 1280, height: 1200 } });
    const { mouse, touchscreen } = visitor.page;
    const cancel = (quantity) => visitor.button("Cancel", visitor.row("Quotes", quantity));
    const meant = await app.quote(owner, { quantity: "701" });
    const spot = await centreOf(cancel("701"));
    await mouse.move(...spot);
    const [newer] = await Promise.all([
      app.quote(owner, { quantity: "702" }),
      expect.poll(() => mouse.move(...spot).then(() => cancel("702").count())).toBe(1),
    ]);
    await mouse.click(...spot);
    await visitor.sees(/^Done/);
    expect([await statusOf("quotes", meant), await statusOf("quotes", newer)]).toEqual(["cancelled", "open"]);
    await mouse.move(0, 0);

    const [first, second] = [await order(owner, { quantity: "703" }), await order(owner, { quantity: "704" })];
    const decline = (quantity) => visitor.button("Decline", visitor.row("Requests and orders", quantity));
    await decline("704").waitFor();
    const top = await centreOf(decline("703"));
    await freeze();
    await ok(owner.post(`/v1/orders/${first.id}/cancel`));
    await decline("703").waitFor({ state: "detached" });
    await touchscreen.tap(...top);
    await visitor.sees("Nothing was done. The page moved just as you clicked.");
    expect(await statusOf("orders", second)).toBe("pending");

    await visitor.page.evaluate("delete performance.now");
    await expect.poll(() => touchscreen.tap(...top).then(() => statusOf("orders", second))).toBe("declined");
    await post(`quotes/${newer.id}/cancel`);
  });

  test("at Suspend does not reinstate a counterparty that a colleague has just suspended", async (context) => {
    const { id } = await app.counterparty();
    const { visitor, freeze } = await stillTime(context);
    await visitor.goTo("counterparties", "edit", id);
    const spot = await centreOf(visitor.button("Suspend"));
    await freeze();
    await ok(desk.put(`/v1/counterparties/${id}`, { suspended: true }));
    await visitor.button("Reinstate").waitFor();
    await visitor.page.mouse.click(...spot);
    await visitor.sees("Nothing was done.");
    expect(await read(`counterparties/${id}`)).toMatchObject({ suspended: true });
  });
});

describe("settling", () => {
  const panel = dealer.card("Settle a balance");
  const settle = dealer.button("Settle balance");

  async function twoTrades() {
    const owner = await app.counterparty();
    const trades = [await app.trade(owner, { price: "3" }), await app.trade(owner, { price: "4" })];
    await dealer.goTo("close", owner.id, "USD");
    await sees(`${owner.id} pays the desk 70 USD`, panel);
    return { owner, trades };
  }

  test("takes a date with no time as midnight, names that cut-off, and takes nothing for half a date", async () => {
    const { owner, trades } = await twoTrades();
    // A trade's id holds its time.
    const bookedAt = new Date("2020-01-01T23:59+09:00");
    const early = { id: v7({ msecs: bookedAt.getTime() }) };
    await app.sql("update trades set id = $2, booked_at = $3 where id = $1", trades[0].id, early.id, bookedAt);
    await page.getByLabel("Booked before").focus();
    await page.keyboard.type("0102");
    await sees("Finish the date", panel);
    expect(await settle.isEnabled()).toBe(false);
    await page.keyboard.type("2020");
    await sees("The net of 1 trade in USD, booked before 2 Jan 2020, 00:00 GMT+9.", panel);
    await dealer.inspect("cut-off");
    await settle.click();
    await expect
      .poll(() => Promise.all([early, trades[1]].map((trade) => statusOf("trades", trade))))
      .toEqual(["settled", "booked"]);
    await dealer.button("Clear").click();

    await dealer.open("Trades");
    const rows = dealer.row("Trades", owner.id);
    await expect.poll(() => rows.count()).toBe(2);
    await page.getByLabel("From", { exact: true }).focus();
    await page.keyboard.type("01022020");
    await expect.poll(() => rows.allInnerTexts()).toEqual([expect.stringMatching(/40\sUSD/)]);
    await dealer.button("Clear filters").click();
  });

  test("never offers a sum that a colleague has amended or settled, and adds no newer trade unasked", async () => {
    const { owner, trades } = await twoTrades();
    await app.trade(owner, { price: "5" });
    await sees("The balance has moved", panel);
    expect(await panel.innerText()).toContain("pays the desk 70");
    await post(`trades/${trades[0].id}/amend`, { version: 1, price: "1", reason: "Agreed" });
    await sees("pays the desk 100 USD", panel);
    expect(await settle.isEnabled()).toBe(false);
    await dealer.button("Take the new balance").click();
    await expect.poll(() => settle.isEnabled()).toBe(true);
    const { data } = await read(`trades?counterpartyId=${owner.id}`);
    const all = data.map(({ id, version }) => ({ id, version }));
    await post("settlements", { counterpartyId: owner.id, currency: "USD", trades: all });
    await sees("No trade of this balance is left to settle.", panel);
    expect(await panel.innerText()).not.toMatch(/pays|Nothing is paid/);
  });

  test("shows the sum that was sent after a reload with the answer lost; the settlement and its trades lead to each other", async () => {
    const { owner, trades } = await twoTrades();
    const heal = await dealer.lose("**/v1/settlements", { arrive: true });
    await dealer.submit("Settle balance", { "Payment reference": "WIRE-7" });
    await sees("Not known yet.");
    await page.reload();
    await sees("Not known yet.", panel);
    await panel.getByText("Reading…").waitFor({ state: "detached" });
    expect(await panel.innerText()).not.toMatch(/Nothing is paid|left to settle/);
    await sees(`Settle 2 trades in USD: ${owner.id} pays the desk 70 USD. Reference WIRE-7.`, panel);
    await heal();
    await panel.waitFor({ state: "detached" });

    await dealer.row("Settlements", "WIRE-7").getByRole("link").click();
    await dealer.row("Settled trades", "at 4 USD").waitFor();
    await dealer.inspect("settlement");
    await dealer.row("Settled trades", "at 4 USD").getByRole("link").click();
    await sees(trades[1].id, dealer.card("Trade"));
    await dealer.link("See the settlement").click();
    await sees("WIRE-7", dealer.card("Settlement"));
  });
});

test("a trade is found by its id, or by its quote's", async () => {
  const owner = await app.counterparty();
  const [one, other] = [await app.trade(owner), await app.trade(owner)];
  await dealer.open("Trades");
  const finder = page.getByLabel("Find by id");
  await finder.fill(` ${one.id.toUpperCase()} `);
  await sees(one.id, dealer.card("Trade"));
  await finder.fill(other.quoteId);
  await sees(other.id, dealer.card("Trade"));
  await finder.fill(desk.keyId);
  await sees("No trade, quote or settlement has that id.");
});

test("a filter by a symbol's twin says so in the screen's words", async () => {
  await app.trade(await app.counterparty());
  await dealer.open("Trades");
  await page.getByLabel("Instrument", { exact: true }).fill("eurusd");
  await sees("The instrument is not known, and looks like EUR/USD.");
  await dealer.button("Clear filters").click();
});

test("keys that share a label show their scopes and dates", async () => {
  const { id } = await app.counterparty();
  for (const scopes of [[], ["manage"]])
    await post("keys", { role: "counterparty", counterpartyId: id, label: "Bot", scopes });
  await dealer.goTo("counterparties", "edit", id);
  await expect
    .poll(() => dealer.row("Keys", "Bot").allInnerTexts())
    .toEqual(
      [/no scopes · created \d+ \w+ 20/, /scopes: manage · created \d+ \w+ 20/].map((words) =>
        expect.stringMatching(words),
      ),
    );
});

test("an accept that a limit rejects is shown on any screen, until that is dismissed", async () => {
  const owner = await app.counterparty({ creditLimits: { USD: "5" } });
  await dealer.open("Keys");
  await ok(owner.accept(await app.quote(owner)));
  const words = `Desk sells 10 EUR/USD to ${owner.id} at 1 USD: no trade, because the counterparty did not have enough free credit.`;
  await sees(words);
  await dealer.inspect("rejection");
  await dealer.button("Dismiss").click();
  await page.getByText(words).waitFor({ state: "detached" });
});

test("long names are whole, and a QR code can be read from the screen, at 1280 px and on a phone", async () => {
  const names = ["Nord", "Süd"].map((end) => `Vereinigte Überseeische Handels- und Rohstoffgesellschaft ${end}`);
  const owners = await Promise.all(names.map((name) => app.counterparty({ name })));
  const [quote] = await Promise.all(
    owners.map((owner) => app.quote(owner, { instrument: "COPPER GRADE A CIF ROTTERDAM" })),
  );
  await dealer.goTo("quotes", quote.id);
  const link = await page.getByLabel("Accept link", { exact: true }).inputValue();
  const code = page.getByRole("img", { name: "QR code" });
  await dealer.row("Quotes", "Süd").waitFor();
  await dealer.fill("Issue quote", { Counterparty: owners[1].id });
  await dealer.inspect("long-names");

  for (const viewport of [PHONE.viewport, DESKTOP]) {
    await page.setViewportSize(viewport);
    const cells = page.getByRole("table", { name: "Quotes" }).locator("bdi, button");
    const cut = await cells.evaluateAll((all) =>
      all
        .filter((it) => it.scrollWidth > it.clientWidth || it.getBoundingClientRect().right > innerWidth)
        .map(({ textContent }) => textContent),
    );
    expect.soft(cut).toEqual([]);
    expect.soft(await dealer.form("Issue quote").locator("bdi").allInnerTexts()).toEqual([names[1]]);
    await code.evaluate((element) => element.scrollIntoView({ block: "center" }));
    const { data, width, height } = PNG.sync.read(await page.screenshot());
    expect.soft(jsQR(data, width, height)?.data).toBe(link);
  }
});

test("every live quote can be reached, past the first hundred", async () => {
  const [early, busy] = [await app.counterparty(), await app.counterparty()];
  await app.quote(early);
  await app.quotes(busy, 120);
  await dealer.goTo("quotes");
  const [list, row] = [dealer.card("Quotes"), dealer.row("Quotes", early.id)];
  await list.getByLabel("Counterparty").selectOption(early.id);
  await row.waitFor();
  await list.getByLabel("Counterparty").selectOption("");
  await dealer.button("Show more", list).waitFor();
  expect(await row.count()).toBe(0);
  await dealer.button("Show more", list).click();
  await row.waitFor();
  await post("quotes/cancel", { all: true });
});

test("an export is named for the reader's own date", async () => {
  await dealer.open("Trades");
  await page.clock.setFixedTime("2031-01-01T08:00+09:00");
  const file = await dealer.download("Export CSV");
  expect(file.suggestedFilename()).toBe("trades-2031-01-01.csv");
});

test("a browser as old as those in the docs shows the chosen side, and allocates a trade", async (context) => {
  await page.close();
  async function prepare(page) {
    await page.addInitScript(`
      for (const name of ["at", "with", "toSpliced", "toSorted", "toReversed", "findLast"]) delete Array.prototype[name];
      delete Object.hasOwn; delete Object.groupBy; delete Crypto.prototype.randomUUID; delete window.structuredClone;
      delete AbortSignal.any; delete AbortSignal.timeout;`);
    // A browser drops a rule whose selector it does not know.
    await page.route("**/style.css", async (route) => {
      const css = await (await route.fetch()).text();
      await route.fulfill({
        contentType: "text/css",
        body: css.replace(/:(has|is|focus-visible)\b|(?<=@)container/g, ":unknown"),
      });
    });
  }
  const [owner, old] = await Promise.all([app.counterparty(), visit(context, desk.secret, { prepare })]);
  const side = old.page.getByRole("radiogroup", { name: "Side" });
  await old.fill("Issue quote", ticket(owner.id, { "Desk buys": true }));
  await old.page.getByLabel("Desk buys at").focus();
  const buying = await side.screenshot();
  await old.fill("Issue quote", { "Desk sells": true, "Desk sells at": "1" });
  expect.soft((await side.screenshot()).equals(buying)).toBe(false);
  await old.inspect("old-browser");

  await old.goTo("trades", (await app.trade(owner)).id, "allocate");
  await old.button("Add a line").click();
  await old.button("Remove line 2").click();
  await old.submit("Allocate trade", { "Account 1": "Main" });
  await old.sees("Allocated to 1 account");
});
