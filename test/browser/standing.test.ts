// A standing link, and links to prices that move.
import { readFile } from "node:fs/promises";
import { beforeEach, expect, test } from "vitest";
import { whilePaused } from "../integration/accepts/queue.ts";
import { hold, loseAnswer, loseRequest, pass } from "../integration/client/http-proxy.ts";
import { tick } from "../integration/links/support.ts";
import { ok } from "../support/caller.ts";
import { times } from "../support/helpers.ts";
import { phonesForFile, says, saysOnWaking, tap } from "./pages.ts";
import { button, inspect, PHONE, text } from "./phone.ts";

const { app, proxy, newPhone, open, linkTo, standingLink, posts, onPost } = await phonesForFile();
const GRADES = ["Aluminium", "Brass", "Copper bright", "Copper mixed", "Lead"];
await ok(app.desk.put("/v1/instruments/COPPER BRIGHT", { quantityStep: "5" }));

let supplier, url;
beforeEach(async () => {
  supplier = await app.counterparty({ name: "Small & Sons Ltd" });
  url = await standingLink(supplier);
});

const priceOf = (owner, instrument, price) => ({
  owner,
  instrument,
  currency: "EUR",
  unit: "kg",
  bid: { price, quantity: "5000", minQuantity: "10" },
});
const move = async (price, instrument = "Copper bright") =>
  (await tick(app, priceOf(supplier, instrument, price)))[0].bid;
const trades = async () => (await ok(supplier.get("/v1/trades"))).data;

async function enter(page, quantity, grade = /^COPPER BRIGHT/) {
  await tap(page, grade);
  await page.getByRole("textbox", { name: "Quantity" }).fill(quantity);
}

test("a supplier sells a load, then a second at a moved price, and sees both and what is owed", async () => {
  const page = await open(url);
  await says(page, "There are no prices just now");
  await tick(app, ...GRADES.map((grade, i) => priceOf(supplier, grade, ["1.62", "4.85", "8.41", "7.2", "1.75"][i])));
  await saysOnWaking(page, "COPPER BRIGHT Sell at 8.41 EUR per kg Up to 5,000 kg");
  await inspect(page, "standing");

  await enter(page, "402");
  await says(page, "Enter a number from 10 to 5,000 kg, in steps of 5");
  await page.getByRole("textbox").fill("400");
  const { y, height } = await button(page).boundingBox();
  expect(y + height).toBeLessThan(PHONE.viewport.height);
  await inspect(page, "standing-ticket");
  await tap(page, "Accept and sell 400 kg at 8.41 EUR");
  await says(page, "Trade confirmed");
  await inspect(page, "standing-receipt");

  await move("8.5");
  await tap(page, "All prices and trades");
  await saysOnWaking(page, "Sell at 8.50 EUR per kg You sold 400 kg a moment ago");
  await enter(page, "250");
  await button(page).tap();
  await says(page, "Sell again? You sold 400 kg at 8.41 EUR a moment ago. This makes another trade");
  await inspect(page, "standing-again");
  // An accept that is slow to be decided is sent again.
  expect(new Set(posts().map(({ text }) => text)).size).toBe(1);
  await tap(page, "Yes, sell another 250 kg at 8.50 EUR");
  await says(page, "You sold 250 kg");

  await page.goBack();
  await saysOnWaking(page, "Acme Metals owes you 5,489 EUR");
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    await inspect(page, `standing-trades-${colorScheme}`);
  }
  const [download] = await Promise.all([page.waitForEvent("download"), tap(page, "Download")]);
  const booked = await trades();
  expect(await readFile(await download.path(), "utf8")).toContain(booked[1].id);
  await tap(page, /^Sold 400 kg/);
  await says(page, booked[0].id);
});

test("a price moves by itself, but not under a finger", async () => {
  await move("8.41");
  const phone = await newPhone();
  await phone.clock.install();
  const page = await open(url, phone);
  await enter(page, "400");
  await button(page).hover();
  await expect.poll(() => button(page).isEnabled()).toBe(true);
  await phone.clock.pauseAt(Date.now() + 5000);

  await page.mouse.down();
  await move("8.1");
  // The leap of the clock can time a read out, and then its body is gone. A second leap would outlast the finger's hold.
  const reads = [];
  page.on("response", (response) =>
    response.text().then(
      (body) => reads.push(body),
      () => {},
    ),
  );
  await phone.clock.runFor(2250);
  const readsOnWaking = () => page.evaluate('dispatchEvent(new Event("online"))').then(() => reads.join());
  await expect.poll(readsOnWaking, { interval: 300 }).toContain('"8.1"');
  expect(await text(page)).toContain("400 kg at 8.41 EUR");
  await page.mouse.up();
  await says(page, "The price moved first The accept to sell COPPER BRIGHT at 8.41 EUR made no trade");

  await move("7.9");
  await saysOnWaking(page, "The price has moved from 8.10 EUR");
  await phone.clock.runFor(1000);
  await button(page).dispatchEvent("click");
  expect(await page.evaluate("localStorage.length")).toBe(0);
  await phone.clock.resume();
  await inspect(page, "standing-moved");
  await tap(page, "Accept and sell 400 kg at 7.90 EUR");
  await says(page, "Trade confirmed");
  expect(await trades()).toMatchObject([{ price: "7.9" }]);
});

test("a price that moves while a tap's answer is lost makes one trade, however they tap again", async () => {
  const [first] = [await move("8.41"), await move("4.85", "Brass")];
  const page = await open(url);
  await enter(page, "400");
  const other = await whilePaused(app, async () => {
    proxy.handle = (exchange) => (exchange.method === "POST" ? exchange.forward() : hold());
    await button(page).tap();
    await expect.poll(async () => (await supplier.poll(first)).status).toBe(202);
    await move("8.5");
    onPost(loseAnswer);
    await page.reload();
    await says(page, "Not confirmed yet The accept has reached Acme Metals");
    expect(await page.getByRole("button").count()).toBe(0);

    const other = await open(url);
    await says(
      other,
      "BRASS Sell at 4.85 EUR per kg Up to 5,000 kg COPPER BRIGHT Not confirmed yet To sell 400 kg at 8.41 EUR",
    );
    expect(await text(other)).not.toContain("8.50");
    await inspect(other, "standing-pending");
    return other;
  });
  await saysOnWaking(page, "Trade confirmed");
  await saysOnWaking(other, "Sell at 8.50 EUR");
  await enter(other, "400");
  await button(other).waitFor();
  await expect.poll(() => button(other).isEnabled()).toBe(true);
  await other.evaluate('for (let i = 0; i < 5; i++) document.getElementById("accept").click()');
  await says(other, "Sell again?");
  expect(await trades()).toMatchObject([{ price: "8.41", quantity: "400" }]);
});

test("a tap that never arrives is over once its price has moved, and is not sent at the new one", async () => {
  await move("8.41");
  const page = await open(url);
  await enter(page, "400");
  // Reads are lost too: one that saw the move would end the tap before the page is left.
  proxy.handle = loseRequest;
  await button(page).tap();
  await move("8.5");
  await page.goto("about:blank");
  onPost(pass);
  await page.goto(url);
  await says(page, "The price moved first");
  await says(page, "8.50 EUR");
  expect(await trades()).toEqual([]);
});

test("a move for 300 suppliers in five grades shows on every page", { timeout: 120_000 }, async () => {
  const suppliers = await app.sql(
    "insert into counterparties (id, name) select 'yard-' || n, 'Yard' from generate_series(1, 300) n returning id",
  );
  const urls = [];
  for (let i = 0; i < 300; i += 20) urls.push(...(await Promise.all(suppliers.slice(i, i + 20).map(standingLink))));
  async function moveAll(price) {
    const results = [];
    for (const grade of GRADES)
      results.push(...(await tick(app, ...suppliers.map((one) => priceOf(one, grade, price)))));
    return results;
  }
  const [{ bid }] = await moveAll("2.11");
  const pages = [await open(urls[0]), await open(urls[299]), await open(await linkTo(bid))];
  for (const page of pages) await says(page, "2.11 EUR");

  await moveAll("2.22");
  // These read by themselves.
  for (const page of pages) await says(page, "2.22 EUR");
  for (let i = 0; i < 300; i += 20) {
    await times(20, async (n) => {
      const { offers } = await ok(app.caller(urls[i + n].split("#")[1]).get("/v1/page"));
      expect(offers.map(({ price }) => price)).toEqual(GRADES.map(() => "2.22"));
    });
  }
});

test("a colleague's link to a streamed price follows it, until their key is revoked with all that it made", async () => {
  const key = await ok(app.desk.post("/v1/keys", { role: "desk", scopes: ["links"] }));
  const link = await ok(app.caller(key.secret).post(`/v1/quotes/${(await move("8")).id}/link`));
  const page = await open(link.url.replace(app.url, proxy.url));
  let latest;
  for (let i = 1; i <= 7; i++) latest = await move(`8.${i}`);
  await saysOnWaking(page, "8.70 EUR");

  expect((await ok(app.desk.delete(`/v1/keys/${key.id}?cascade=true`))).created.links).toEqual([link.id]);
  await saysOnWaking(page, "This link does not work");
  expect((await app.caller(link.url.split("#")[1]).accept(latest)).status).toBe(401);
  expect(await trades()).toEqual([]);
});

test("a link that a mail filter or a message has changed still shows the offer", async () => {
  const quoteUrl = await linkTo(await move("8.41"));
  const page = await (await newPhone()).newPage();
  const changes = [
    (link) => link.replace("#", "%23"),
    (link) => link.replace("#", ""),
    (link) => `${link.replace("#", "%5C#")}_).`,
  ];
  for (const changed of [url, quoteUrl].flatMap((link) => changes.map((change) => change(link)))) {
    await page.goto(changed);
    await says(page, "8.41 EUR");
  }
});
