// Signed receipts on the phone, and a say in what the desk changes.
import { readFile } from "node:fs/promises";
import { beforeEach, expect, test } from "vitest";
import { hold, loseAnswer, loseRequest, pass, refuseWith } from "../integration/client/http-proxy.ts";
import { ok } from "../support/caller.ts";
import { linkHolder, standingHolder } from "../support/helpers.ts";
import { phonesForFile, says, saysOnWaking, tap } from "./pages.ts";
import { inspect, SCREENSHOTS } from "./phone.ts";

const { app, proxy, newPhone, open, linkTo, standingLink, onPost } = await phonesForFile();
const COPPER = { instrument: "Copper", side: "sell", quantity: "7.303", unit: "t", price: "210.35", currency: "GBP" };

let supplier;
beforeEach(async () => {
  supplier = await app.counterparty({ name: "Small & Sons Ltd" });
});

const change = ({ id }, how, body) => ok(app.desk.post(`/v1/trades/${id}/${how}`, body));
const now = ({ id }) => ok(supplier.get(`/v1/trades/${id}`));
const isForReceipt = ({ path }) => path.includes("/receipt?");
const bookByDesk = (terms) =>
  ok(
    app.desk.post("/v1/trades", {
      ...COPPER,
      unit: undefined,
      counterpartyId: supplier.id,
      reason: "By phone",
      ...terms,
    }),
  );

async function save(page, name) {
  const [download] = await Promise.all([page.waitForEvent("download"), tap(page, name)]);
  return download.path();
}

test("a receipt is kept unasked, shows up a doubled price, and outlives its link", async () => {
  const quote = await app.quote(supplier, COPPER);
  const [phone, url] = [await newPhone(), await linkTo(quote)];
  const page = await open(url, phone);
  await says(page, "Accept and sell");
  // The first answer for each path is lost: the accept's, the receipt's and the keys'.
  const lost = new Set();
  proxy.handle = (exchange) =>
    lost.has(exchange.path) ? pass(exchange) : lost.add(exchange.path) && loseAnswer(exchange);
  await tap(page, "Accept");
  await says(page, "Save version 1 7.303 t at 210.35 GBP");
  proxy.script();

  await ok(app.desk.delete(`/v1/quotes/${quote.id}/link`));
  await saysOnWaking(page, "This link has stopped working");
  await app.sql("update trades set price = 420.7, notional = 3072.3721 where quote_id = $1", quote.id);
  await app.sql("update quotes set price = 420.7 where id = $1", quote.id);
  // A new link finds what the old one kept.
  const again = await open(await standingLink(supplier), phone);
  await tap(again, "1 trade differs from your receipts");
  await says(
    again,
    "COPPER at 210.35 GBP. Of that same version, the books now say that you sold 7.303 t of COPPER at 420.70",
  );
  await says(again, "Save version 1 7.303 t at 420.70 GBP");

  await page.reload();
  await says(page, "This link does not work");
  await tap(page, "Your receipts");
  await tap(page, /^Sold 7.303 t/);
  await says(page, "Your kept receipt");
  await says(page, "Total you receive 1,536.18605 GBP");
  const file = await save(page, "Save version 1 7.303 t at 210.35");

  await page.evaluate('window.print = () => { document.body.dataset.printed = "yes" }');
  await tap(page, "Print");
  expect(await page.getAttribute("body", "data-printed")).toBe("yes");
  await page.emulateMedia({ media: "print" });
  await says(page, await readFile(file, "utf8"));
  expect(await page.getByRole("button").count()).toBe(0);
  if (SCREENSHOTS)
    await page
      .setViewportSize({ width: 720, height: 1020 })
      .then(() => page.screenshot({ path: `${SCREENSHOTS}/print.png` }));

  const stranger = await open(await standingLink(await app.counterparty()), phone);
  await says(stranger, "None kept yet");
  proxy.handle = (exchange) => (exchange.path.startsWith("/v1/") ? refuseWith(503, "unavailable") : pass)(exchange);
  await again.reload();
  await says(again, "Your receipts Kept for 1 trade");

  const checked = await app.cli("receipt", file, "--keys", file);
  expect(checked).toMatchObject({ code: 0, stdout: expect.stringContaining("210.35") });
});

test("a change is disputed and then agreed, through lost answers and a newer version", async () => {
  const quote = await app.quote(supplier, COPPER);
  const { trade } = await ok(supplier.accept(quote));
  await change(trade, "amend", { version: 1, quantity: "36.515", reason: "Weighed at the gate" });
  const page = await open(await linkTo(quote));
  await says(page, "Quantity was 7.303 t now 36.515 t Total was 1,536.18605 GBP now 7,680.93025 GBP Reason Weighed at");
  await says(page, "Save version 1");
  await inspect(page, "changed");

  await tap(page, "Dispute");
  await page.getByRole("textbox").fill("The ticket says <b>7.1 t");
  await inspect(page, "disputing");
  proxy.script();
  proxy.handle = loseAnswer;
  // Reads go one at a time, so once one is lost, none can still bring the news.
  const isReadLost = () => proxy.seen.some(({ path }) => path === "/v1/page");
  await expect.poll(() => page.evaluate('dispatchEvent(new Event("online"))').then(isReadLost)).toBe(true);
  await tap(page, "Yes, dispute");
  await expect.poll(() => now(trade)).toMatchObject({ agreement: "disputed" });
  await says(page, "Whether it has arrived is not known yet");
  proxy.script();
  await saysOnWaking(page, "Your reason The ticket says <b>7.1 t");
  await says(page, "36.515 t at 210.35 GBP, booked, disputed");

  // The desk amends it again while the agreement is on its way.
  let amended;
  onPost(async (exchange) => {
    if (exchange.path.endsWith("/affirm"))
      amended ??= change(trade, "amend", { version: 2, quantity: "7.1", reason: "By the ticket" });
    await amended;
    await pass(exchange);
  });
  await tap(page, "Agree to sell 36.515 t");
  await says(page, "The trade changed again as you answered");
  await says(page, "Reason By the ticket Weighed at the gate");
  expect(await now(trade)).toMatchObject({ version: 3, agreement: "unconfirmed" });

  const agree = page.getByRole("button", { name: "Agree to sell 7.1 t" });
  await expect.poll(() => agree.isEnabled()).toBe(true);
  await agree.evaluate((button) => [1, 2, 3].map(() => button.click()));
  await says(page, "Trade confirmed, with changes");
  expect(await now(trade)).toMatchObject({ version: 3, agreement: "agreed" });
  expect(
    await app.count("events where subject_id = $1 and type in ('trade.affirmed', 'trade.disputed')", trade.id),
  ).toBe(2);
});

test("among thousands of trades, an old one that awaits an answer shows above the prices, and moves none", async () => {
  const idOf = (n) => `('01900000-0000-7000-8000-' || lpad(to_hex(${n}), 12, '0'))::uuid`;
  const [old] = await app.sql(`update trades set id = ${idOf(0)} where id = $1 returning id`, (await bookByDesk()).id);
  await ok(supplier.post(`/v1/trades/${old.id}/affirm`, { version: 1 }));
  await app.sql(
    `insert into trades (id, counterparty_id, instrument, side, quantity, price, currency, notional, via, status, booked_at, updated_at)
    select ${idOf("n")}, $1, 'TIN', 'sell', 1, 1, 'GBP', 1, 'desk', 'settled', now(), now() from generate_series(1, 3000) n`,
    supplier.id,
  );
  const quote = await app.quote(supplier, COPPER);
  const page = await open(await standingLink(supplier));
  await says(page, "Kept for 20 trades");
  await says(page, "Acme Metals owes you 1,536.19 GBP");
  const placeOfPrice = () => page.getByRole("button", { name: /^COPPER/ }).boundingBox();
  const place = await placeOfPrice();

  await change(old, "amend", { version: 1, price: "200", reason: "Regraded" });
  await change(old, "settle", {});
  await saysOnWaking(page, "1 trade awaits your answer");
  expect(await placeOfPrice()).toEqual(place);
  await inspect(page, "awaits");
  await tap(page, "1 trade awaits");
  await says(
    page,
    "Price was 210.35 GBP now 200 GBP Total was 1,536.18605 GBP now 1,460.60 GBP Reason Regraded The books say you sold",
  );
  // A read may have come between the amendment and the settling.
  await saysOnWaking(page, "It has been settled");
  for (const version of [1, 2, 3]) await says(page, `Save version ${version}`);
  expect(new Set(proxy.seen.filter(isForReceipt).map(({ path }) => path)).size).toBe(23);
  await tap(page, "Agree to sell");
  await says(page, "200 GBP, settled, agreed");
  await says(page, "Trade settled, with changes");

  await change(await bookByDesk({ quantity: "2" }), "cancel", { reason: "Wrong yard" });
  await bookByDesk({ quantity: "0.4", corrects: old.id, reason: "Left on the lorry" });
  await page.goBack();
  await saysOnWaking(page, "2 trades await your answer");
  await tap(page, "2 trades await");
  await inspect(page, "receipts");
  await tap(page, /^Sold 0.4/);
  await says(
    page,
    `Acme Metals booked a trade Acme Metals entered it, and you have not agreed to it. Agree or dispute below. Corrects trade ${old.id}`,
  );
  await tap(page, "All receipts");
  await tap(page, /^Sold 2 /);
  await says(page, "Acme Metals cancelled this trade");

  for (const holder of [await linkHolder(app, quote), await standingHolder(app, await app.counterparty())]) {
    expect((await ok(holder.get(`/v1/page?trade=${old.id}`))).trades).toEqual([]);
  }
});

test.for([
  ["blocked", (page) => page.addInitScript('indexedDB.open = () => { throw new DOMException("No", "SecurityError") }')],
  [
    "full",
    async (page) => {
      const devtools = await page.context().newCDPSession(page);
      await devtools.send("Storage.overrideQuotaForOrigin", { origin: proxy.url, quotaSize: 1 });
    },
  ],
])("with storage %s and a receipt that hangs, a tap is kept, and the page says what is not", async ([, spoil]) => {
  await app.trade(supplier, { ...COPPER, instrument: "Brass" });
  await app.quote(supplier, COPPER);
  const page = await (await newPhone()).newPage();
  await spoil(page);
  proxy.handle = (exchange) =>
    (isForReceipt(exchange) ? hold : exchange.method === "POST" ? loseRequest : pass)(exchange);
  await page.goto(await standingLink(supplier));
  await expect.poll(() => proxy.seen.some(isForReceipt)).toBe(true);
  await tap(page, /^COPPER/);
  await tap(page, "Accept");
  // The tap takes the receipt's connection.
  await expect.poll(() => proxy.seen.filter(isForReceipt).every(({ socket }) => socket.destroyed)).toBe(true);
  await says(page, "Not confirmed yet");

  await page.goto("about:blank");
  proxy.script();
  await page.goBack();
  await says(
    page,
    "Trade confirmed This is your receipt. You can open this link again at any time. This phone's storage is full",
  );
  expect(JSON.parse(await readFile(await save(page, "Save version 1"), "utf8")).keys).toHaveLength(1);
});
