// The price board, and moving both sides of a two-way quote.
import { describe, expect, test } from "vitest";
import { pricesOf, tickerOf, twoWay } from "../integration/prices/support.ts";
import { ok } from "../support/caller.ts";
import { TERMS } from "../support/deployment.ts";
import { setUpDesk } from "./desk-setup.ts";

const { app, signIn, visit } = await setUpDesk();
const { desk } = app;
const { tick } = tickerOf(app);
const put = (path, body) => ok(desk.put(`/v1/${path}`, body));
const openOf = async (owner) =>
  (await ok(owner.get("/v1/quotes?status=open"))).data.map(({ side, price }) => `${side} ${price}`).sort();

const dealer = await signIn();
const { page, sees } = dealer;
const posts = [];
page.on("request", (request) => request.method() === "POST" && posts.push(new URL(request.url()).pathname));

/** Opens the board for these counterparties and a new instrument, and gives the way to type its price. */
async function boardFor(owners, symbol, bounds) {
  await put(`instruments/${symbol}`, { currency: "USD", ...bounds });
  await dealer.open("Prices");
  await page.getByLabel("Some").check();
  await dealer.button("Choose none").click();
  for (const { id } of owners) await page.getByLabel(id, { exact: true }).check();
  return (bid, offer) =>
    dealer.fill("Post prices", { [`${symbol} bid`]: bid, [`${symbol} offer`]: offer, [`${symbol} quantity`]: "10" });
}

describe("Replace moves both sides of a two-way quote in one call", () => {
  async function issued(owner) {
    const side = (side, price) => ({ ...TERMS, counterpartyId: owner.id, side, price, ttlSeconds: 60, reference: "R" });
    const batch = { quotes: [side("sell", "9"), side("buy", "11")], exclusive: true };
    return (await ok(desk.post("/v1/quotes/batch", batch))).quotes[1];
  }
  const ticked = async (owner) => (await tick(twoWay(owner, 10, { reference: "R" }), { ttlSeconds: 60 })).offer;

  test.for([
    ["/v1/quotes/replace", issued],
    ["/v1/prices", ticked],
  ])("to %s", async ([path, quote]) => {
    const owner = await app.counterparty({ creditLimits: { USD: "1000000" } });
    await dealer.goTo("quotes", (await quote(owner)).id, "replace");
    await dealer.card("Quote").getByText(`from ${owner.id} at 9`).first().waitFor();
    posts.length = 0;
    await (await dealer.fill("Replace quote", { "Desk buys at": "12" })).click({ force: true });
    await sees("The prices are crossed");
    await dealer.fill("Replace quote", { "Desk sells at": "13" });
    await dealer.inspect("two-way-replace");
    await dealer.submit("Replace quote");
    await dealer.form("Replace quote").waitFor({ state: "detached" });
    await sees(`to ${owner.id} at 13`, dealer.card("Quote"));
    expect(posts.filter((path) => !path.endsWith("/link"))).toEqual([path]);
    expect(await openOf(owner)).toEqual(["buy 13", "sell 12"]);
    for (const { reference, createdAt, expiresAt } of (await ok(owner.get("/v1/quotes?status=open"))).data) {
      expect([reference, Math.round((Date.parse(expiresAt) - Date.parse(createdAt)) / 10_000)]).toEqual(["R", 6]);
    }
  });
});

test("the preview stops a slip, asks about a large move, and names what it pulls", async () => {
  const owner = await app.counterparty();
  const type = await boardFor([owner], "LEAD", { priceStep: "0.5" });
  await tick(twoWay(owner, 98, { instrument: "LEAD" }));
  await sees("97 / 99");
  const bid = page.getByLabel("LEAD bid", { exact: true });
  await bid.focus();
  await tick(twoWay(owner, 100, { instrument: "LEAD", reserve: true }));
  await sees("99 / 101");
  expect(await bid.inputValue(), "a tick changes no field under the caret").toBe("97");
  await type("102", "101");
  await sees("LEAD: The prices are crossed");
  await type("99.2", "101");
  await sees("LEAD: The bid must be a multiple of 0.5.");
  const post = await type("990", "");
  await sees(`Pulls the offer of ${owner.id}. Large move: bid up 900.0%.`);
  posts.length = 0;
  await post.click();
  await page.getByLabel("Post the large move: LEAD bid 990, no offer").check();
  await bid.press("Enter");
  await dealer.inspect("board-preview");
  expect(posts).toEqual([]);
  await page.keyboard.press("Enter");
  await sees("990 / no offer");
  expect(await pricesOf(owner)).toMatchObject([{ bid: { price: "990", reserve: true }, offer: null }]);
});

test("a double click posts once, and so does a lost answer with a reload, even after a side has traded", async () => {
  const owner = await app.counterparty();
  const issued = () => app.count("quotes where counterparty_id = $1", owner.id);
  const type = await boardFor([owner], "ZINC");
  await (await type("100", "101")).dblclick();
  await sees("100 / 101");
  expect(await issued()).toBe(2);

  const heal = await dealer.lose("**/v1/prices", { arrive: true });
  await (await type("101", "102")).click();
  await sees("Not known yet. Post ZINC bid 101, offer 102");
  // That shows after a slow answer too, when the post may not have arrived.
  await expect.poll(() => openOf(owner)).toEqual(["buy 102", "sell 101"]);
  const [{ offer }] = await pricesOf(owner);
  expect((await ok(owner.accept(offer))).trade.price).toBe("102");
  await page.reload();
  await sees("Not known yet. Post ZINC bid 101, offer 102");
  await heal();
  await sees("Done. Post ZINC bid 101, offer 102");
  expect([await issued(), await openOf(owner)]).toEqual([4, []]);
});

test("a post that is held up until after Pull all sets nothing", async () => {
  const owner = await app.counterparty();
  const type = await boardFor([owner], "GOLD");
  await tick(twoWay(owner, 100, { instrument: "GOLD" }));
  const heal = await dealer.lose("**/v1/prices");
  await (await type("100", "101")).click();
  await sees("Not known yet.");
  await dealer.button("Pull all").click();
  await dealer.submit("Cancel every quote");
  await sees("Done. Pull all prices");
  await heal();
  await sees("No new quote. It was overtaken by a later price, a pull or a halt.");
  expect(await openOf(owner)).toEqual([]);
  await dealer.button("Discard").click();
});

test("a colleague sees what is used up and what was refused, and one click posts the used-up again", async (context) => {
  const [taker, halted] = [await app.counterparty(), await app.counterparty()];
  const type = await boardFor([taker, halted], "TIN");
  await ok(desk.post("/v1/halts", { counterpartyId: halted.id }));
  await (await type("30", "31")).click();
  await sees("Partly done. 1 of 2 was refused. Trading is halted for this counterparty or instrument.");
  const [first] = await pricesOf(taker);
  await ok(taker.accept(first.bid));

  const colleague = await visit(context);
  await colleague.open("Prices");
  await colleague.sees("Trading is halted", colleague.row("Refused", halted.id));
  await colleague.sees("Traded", colleague.row("Used up", taker.id));
  await dealer.row("Used up", taker.id).waitFor();
  await dealer.inspect("board-stopped");

  // The first dealer still sees the price as used up, and clicks too.
  const heal = await dealer.lose("**/v1/prices*?*");
  const healToo = await dealer.lose("**/v1/prices/stopped*");
  await colleague.button("Post it again").click();
  await colleague.sees("30 / 31", colleague.row("Prices", "TIN"));
  await dealer.button("Post again").click();
  await sees("Done. Post 1 used-up price again");
  await Promise.all([heal(), healToo()]);
  expect(await app.count("quotes where counterparty_id = $1", taker.id)).toBe(4);
  const [again] = await pricesOf(taker);
  expect(Date.parse(again.bid.expiresAt) - Date.parse(first.bid.expiresAt)).toBe(1);
});

test("a fill limit and a step are set in their forms, and an accept past the limit is told of", async () => {
  const owner = await app.counterparty();
  await dealer.goTo("counterparties", "edit", owner.id);
  await dealer.submit("Save changes", { "Most trades": "1", "Within seconds": "60" });
  await sees("Done. Change the counterparty");
  await sees("1 trade in 1 minute", page.getByRole("definition"));
  await dealer.inspect("fill-limit");
  await app.trade(owner);
  await owner.accept(await app.quote(owner));
  await sees("because the counterparty had reached its fill limit");
  await dealer.button("Dismiss").last().click();

  await put("instruments/IRON", {});
  await dealer.goTo("instruments", "edit", "IRON");
  await dealer.card("IRON").waitFor();
  await dealer.submit("Save changes", { "Quantity step": "1k", "Price step": "0,25" });
  await expect
    .poll(() => ok(desk.get("/v1/instruments/IRON")))
    .toMatchObject({ quantityStep: "1000", priceStep: "0.25" });
});

test("one action moves five prices for 300 counterparties", async () => {
  const symbols = ["A1", "B2", "C3", "D4", "E5"];
  for (const { id } of (await ok(desk.get("/v1/halts"))).data) await ok(desk.post(`/v1/halts/${id}/lift`));
  const missing = 300 - (await app.count("counterparties"));
  await app.sql(
    `insert into counterparties (id, name) select 'c' || n, 'C ' || n from generate_series(0, ${missing - 1}) n`,
  );
  for (const symbol of symbols) await put(`instruments/${symbol}`, { currency: "USD" });
  await dealer.open("Prices");
  await page.getByLabel("All counterparties").check();

  for (const [bid, offer] of [
    ["100", "101"],
    ["101", "102"],
  ]) {
    for (const it of symbols) {
      await dealer.fill("Post prices", { [`${it} bid`]: bid, [`${it} offer`]: offer, [`${it} quantity`]: "1k" });
    }
    await sees("For all 300 counterparties, good for 5 minutes.");
    posts.length = 0;
    await dealer.submit("Post prices");
    for (const symbol of symbols)
      await dealer.row("Prices", new RegExp(`^${symbol}.*${bid} / ${offer}300 live`)).waitFor();
    expect(new Set(posts)).toEqual(new Set(["/v1/prices"]));
    const open = "quotes where status = 'open' and instrument = any($1)";
    expect(await app.count(open, symbols)).toBe(3000);
    expect(await app.count(`${open} and price in (${bid}, ${offer}) and quantity = 1000`, symbols)).toBe(3000);
  }
  expect(await app.count("quotes where instrument = any($1)", symbols)).toBe(6000);
  await dealer.inspect("board");

  await app.quote({ id: "c0" }, { instrument: "A1", price: "7.25" });
  await tick(twoWay({ id: "c1" }, 100, { instrument: "A1" }));
  await dealer.open("Quotes");
  await dealer.row("Quotes", "7.25").waitFor();
  expect(await dealer.row("Quotes", "A1").count()).toBe(1);
});
