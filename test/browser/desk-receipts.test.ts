// After the trade: booking on the desk's word, disputes, receipts, the spreadsheet, and settling at the close.
import { readFile } from "node:fs/promises";
import { createLocalJWKSet, jwtVerify } from "jose";
import { expect, test } from "vitest";
import { fillTrades } from "../../bench/export.ts";
import { ok } from "../support/caller.ts";
import { TERMS } from "../support/deployment.ts";
import { setUpDesk, ticket } from "./desk-setup.ts";
import { rowsOf } from "./xlsx.ts";

const { app, signIn, visit } = await setUpDesk();
const { desk } = app;
const list = async (path) => (await ok(desk.get(`/v1/${path}`))).data;
const post = (path, body) => ok(desk.post(`/v1/${path}`, body));
const tradesOf = ({ id }) => list(`trades?counterpartyId=${id}`);
const book = ({ id }, terms) => post("trades", { ...TERMS, counterpartyId: id, reason: "By phone", ...terms });
const dispute = (owner, { id, version }, reason) => ok(owner.post(`/v1/trades/${id}/dispute`, { version, reason }));

await ok(desk.put("/v1/instruments/EUR/USD", {}));
const dealer = await signIn(undefined, { timezoneId: "UTC" });
const { page, sees } = dealer;

test("a deal by phone is booked once, and is corrected after it is settled", async () => {
  const owner = await app.counterparty();
  await dealer.open("Trades");
  await dealer.link("Book a trade").click();
  const deal = ticket(owner.id, { Price: "1.0825", Reason: "By phone", Reference: "007" });
  const submit = await dealer.fill("Book trade", deal);
  const heal = await dealer.lose("**/v1/trades", { arrive: true });
  await submit.dblclick();
  await sees(`Book trade: Desk sells 10 EUR/USD to ${owner.id} at 1.0825 USD. Reference 007. Reason: By phone.`);
  await heal();
  await sees("Booked by the desk");
  const [trade, ...others] = await tradesOf(owner);
  expect([trade, others]).toMatchObject([{ via: "desk", agreement: "unconfirmed", deskReference: "007" }, []]);

  await dealer.link("Settle").click();
  await sees("pays the desk 10.83 USD (exactly 10.825)");
  await post(`trades/${trade.id}/settle`);
  await dealer.link("Amend").waitFor({ state: "detached" });
  await dealer.link("Correct").click();
  const correct = await dealer.fill("Book correction", { "Desk buys": true, Quantity: "2", Reason: "Short by 2" });
  // A colleague's correction shows in the open form.
  await book(owner, { quantity: "3", corrects: trade.id, reason: "Heavy by 3" });
  await page.locator("form").getByText("Heavy by 3").waitFor();
  await dealer.inspect("correction");
  await correct.click();
  await dealer.link("See that trade").click();
  await expect
    .poll(() => page.locator("h3:text('Corrections already booked') + ol q").allTextContents())
    .toEqual(["Short by 2", "Heavy by 3"]);
  const { instrument, price, currency } = trade;
  expect(await tradesOf(owner)).toMatchObject([
    { status: "settled", quantity: "10" },
    { corrects: trade.id, quantity: "3" },
    { corrects: trade.id, side: "sell", quantity: "2", instrument, price, currency, deskReference: "007" },
  ]);
});

test("a limit's refusal has the figures, and only an admin can override it, for the terms that were refused", async (context) => {
  const owner = await app.counterparty({ creditLimits: { USD: "1000" } });
  await book(owner, { quantity: "900" });
  const clerk = await visit(context, (await post("keys", { role: "desk", scopes: ["trades"] })).secret);
  for (const each of [clerk, dealer]) {
    await each.goTo("trades", "book");
    await each.submit("Book trade", ticket(owner.id, { Quantity: "200", Price: "1", Reason: "In the yard" }));
    await each.sees("The limit is 1,000. With what is reserved, its use would go from 900 to 1,100.");
  }
  await clerk.sees("Only a key that has the scope admin can override this.");
  expect(await clerk.page.getByRole("checkbox").count()).toBe(0);

  const override = page.getByRole("checkbox", { name: "Override every limit" });
  await override.check();
  await dealer.inspect("override");
  await dealer.submit("Book trade", { Quantity: "2000" });
  await sees("from 900 to 2,900.");
  expect([await override.isChecked(), (await tradesOf(owner)).length]).toEqual([false, 1]);
  await override.check();
  await dealer.submit("Book trade");
  await sees("Override: it went past a limit");

  await dealer.link("Amend").click();
  await dealer.submit("Amend trade", { "New quantity": "2100", Reason: "Weighed again" });
  await sees("from 2,900 to 3,000.");
  await override.check();
  await dealer.submit("Amend trade");
  await page.getByText("Override: it went past a limit").nth(1).waitFor();
  expect((await tradesOf(owner))[1]).toMatchObject({ version: 2, quantity: "2100", override: true });
});

test("a suspension can be overridden too", async () => {
  const owner = await app.counterparty({ suspended: true });
  await dealer.goTo("trades", "book");
  await dealer.submit("Book trade", ticket(owner.id, { Price: "1", Reason: "In the yard" }));
  await page.getByRole("checkbox", { name: "Override every limit" }).check();
  await dealer.submit("Book trade");
  await expect.poll(() => tradesOf(owner)).toMatchObject([{ override: true }]);
  await sees("Booked by the desk");
});

test("a dispute is noticed on any screen, and its trade shows why, and gives a receipt", async () => {
  const owner = await app.counterparty();
  const { id } = await app.trade(owner);
  await dealer.open("Keys");
  const amended = await post(`trades/${id}/amend`, { version: 1, quantity: "50", reason: "Five loads" });
  await dispute(owner, amended, "<img src=x> We sent one");
  await sees(`1 disputed trade. Desk sells 50 EUR/USD to ${owner.id} at 1 USD.`);
  await dealer.link("See the trade").click();
  await sees("The counterparty disputes this. <img src=x> We sent one");
  await sees("Last agreed10 at 1");
  expect(await dealer.link("Settle").count()).toBe(0);

  const filter = page.getByRole("combobox", { name: "Agreement" });
  await filter.selectOption("Not agreed");
  await dealer.row("Trades", "Unconfirmed").first().waitFor();
  await dealer.inspect("dispute");
  await filter.selectOption("Disputed");
  await expect.poll(() => dealer.row("Trades", "Desk ").allInnerTexts()).toEqual([expect.stringContaining("Disputed")]);
  await dealer.button("Clear filters").click();

  const saved = JSON.parse(await readFile(await (await dealer.download("Save receipt")).path(), "utf8"));
  const { payload } = await jwtVerify(saved.receipt, createLocalJWKSet(saved));
  expect(payload.trade).toMatchObject({ id, version: 2, quantity: "50", agreement: "disputed" });

  await dealer.button("Dismiss").click();
  await page.getByText("disputed trade.").waitFor({ state: "detached" });
  await dispute(owner, await book(owner, { quantity: "77" }));
  await sees("1 disputed trade. Desk sells 77");
});

test("a spreadsheet has names and units, numbers as numbers, and texts as texts", async () => {
  const owner = await app.counterparty({ id: "0042", name: "constructor" });
  const trades = [
    await app.trade(owner, { price: "1.085", unit: "t", reference: "007" }),
    await app.trade(owner, { price: "-2", unit: "kg", reference: "=1+1" }),
    await book(owner, { quantity: "1", price: "1.000000000000000001", deskReference: "bell\u0007 _x0041_" }),
    await post(`trades/${(await book(owner)).id}/cancel`, { reason: "Wrong yard" }),
  ];
  await dealer.open("Trades");
  await page.getByRole("combobox", { name: "Counterparty" }).selectOption(owner.id);
  const file = await dealer.download("Export spreadsheet");
  const rows = await rowsOf(file);
  expect(file.suggestedFilename()).toMatch(/^trades-[\d-]+\.xlsx$/);
  expect(rows).toMatchObject([
    { Counterparty: "constructor", "Counterparty id": "0042", Price: 1.085, Unit: "t", "Our reference": "007" },
    { Quantity: 10, Price: -2, "Desk receives": -20, Unit: "kg", "Our reference": "=1+1" },
    { Price: "1.000000000000000001", Agreement: "unconfirmed", "Our reference": "bell_x0007_ _x005F_x0041_" },
    { Quantity: 10, Status: "cancelled" },
  ]);
  expect(rows[3]).not.toHaveProperty("Desk receives");
  // A spreadsheet counts days from 30 December 1899.
  const timeOf = (days) => new Date(Date.UTC(1899, 11, 30) + Math.round(days * 86_400_000)).toISOString();
  expect(rows.map((row) => timeOf(row["Booked (UTC)"]))).toEqual(trades.map(({ bookedAt }) => bookedAt));
  await sees("Saved, with 2 amounts as text");

  await dealer.open("Close of day");
  expect(await rowsOf(await dealer.download("Export spreadsheet", dealer.card("Balances")))).toContainEqual(
    expect.objectContaining({
      Counterparty: "constructor",
      "Exact net": "-8.149999999999999999",
      "Desk receives": -8.15,
    }),
  );
});

test("a run leaves what was booked after its cut-off, and a balance that is too large for one settlement", async (context) => {
  const [owner] = await Promise.all([app.counterparty(), app.counterparty({ id: "big" })]);
  const [early, late] = [await book(owner), await book(owner)];
  // A trade's time is at the start of its id. This is in 2000, and big's trades are from 2023.
  await app.sql("update trades set id = $1 where id = $2", `00dc6acf-ac00${early.id.slice(13)}`, early.id);
  await app.sql(fillTrades(10_001));
  context.onTestFinished(() => app.sql("delete from trades where counterparty_id = 'big'"));
  await dealer.open("Close of day");
  await page.getByLabel("Booked before").fill("2024-01-01");
  await dealer.link("Settle all").click();
  await sees("1 balance, booked before 1 Jan 2024");
  await dealer.submit("Settle all");
  await sees("Partly done. This run settled 1 of 2.");
  await dealer.row("settle these one by one", "10,001").waitFor();
  expect(await tradesOf(owner)).toMatchObject([{ status: "settled" }, { id: late.id, status: "booked" }]);
  await dealer.inspect("settled-all");
  await dealer.button("Close").click();
  await dealer.button("Clear").click();
});

test("a run does not take a newer load of the same size for one that a colleague has settled", async () => {
  const owner = await app.counterparty();
  const previewed = await book(owner);
  await dealer.goTo("close", "all");
  await dealer.row("Balances to settle", owner.id).waitFor();
  await post(`trades/${previewed.id}/settle`);
  await book(owner);
  await dealer.submit("Settle all");
  await dealer.button("Preview again").waitFor();
  expect(await tradesOf(owner)).toMatchObject([{ status: "settled" }, { status: "booked" }]);
  await dealer.row("This run", owner.id).filter({ hasText: "Left: someone settled" }).waitFor();
  await dealer.button("Close").click();
});

test("one run settles 300 balances once, past a double click, lost answers, a reload and a colleague", async (context) => {
  for (const { id } of await list("trades?status=booked"))
    await post(`trades/${id}/cancel`, { reason: "Of another test" });
  const load = { side: "sell", quantity: "7.303", price: "210.35", currency: "GBP" };
  const ids = Array.from({ length: 299 }, (_, i) => `yard-${String(i).padStart(3, "0")}`);
  const [waiting, booked] = [ids.values(), {}];
  async function fill() {
    for (const id of waiting) {
      await ok(desk.put(`/v1/counterparties/${id}`, { name: id, creditLimits: "unlimited" }));
      booked[id] = await book({ id }, load);
    }
  }
  await Promise.all([fill(), fill(), fill(), fill()]);
  const owner = await app.counterparty({ id: "yard-299" });
  const disputed = await dispute(owner, await book(owner, load), "The ticket says 7.1 t");
  await book(owner, load);

  const colleague = await visit(context);
  for (const each of [dealer, colleague]) await each.goTo("close", "all");
  await dealer.row("Balances to settle", "yard-000").filter({ hasText: "1,536.19 GBPexactly 1,536.18605" }).waitFor();
  await dealer.row("Skipped trades", "The ticket says 7.1 t").waitFor();
  const settleAll = await dealer.fill("Settle all", { "Payment reference": "ours" });
  const theirs = await colleague.fill("Settle all", { "Payment reference": "theirs" });
  for (const each of [dealer, colleague]) await each.sees("Desk receives 0 GBP, and pays 460,857 GBP");

  // After the preview: neither is paid unseen.
  await post(`trades/${booked["yard-100"].id}/amend`, { version: 1, quantity: "8", reason: "Weighed again" });
  const newer = await book({ id: "yard-101" }, load);
  await sees("Balances have moved.");

  const heal = await dealer.lose("**/v1/settlements", { arrive: true });
  await settleAll.dblclick();
  await expect.poll(() => app.count("settlements where currency = 'GBP'")).toBe(3);
  await sees("No answer has come");
  page.once("dialog", (dialog) => dialog.accept());
  await page.reload();
  await sees("No answer has come");
  await Promise.all([heal(), theirs.click()]);
  for (const each of [dealer, colleague]) await each.button("Preview again").waitFor({ timeout: 90_000 });

  const settlements = await list("settlements?currency=GBP&limit=1000");
  expect(settlements.map((it) => `${it.counterpartyId} ${it.amount}`).sort()).toEqual(
    [...ids, owner.id].filter((id) => id !== "yard-100").map((id) => `${id} -1536.19`),
  );
  expect((await list("trades?status=booked")).map(({ id }) => id)).toEqual([
    booked["yard-100"].id,
    disputed.id,
    newer.id,
  ]);
  // Each is told of exactly the settlements that it made, including those whose answers were lost.
  const madeBy = (reference) => settlements.filter((it) => it.reference === reference).length;
  await sees(`This run has settled ${madeBy("ours")} of 300 balances`);
  await colleague.sees(`This run has settled ${madeBy("theirs")} of 300 balances`);
  await sees("Partly done.");
  await dealer.button("Show more").click();
  await dealer.row("This run", "yard-000").getByRole("link", { name: "Settled" }).waitFor();
  await dealer.row("This run", "yard-100").filter({ hasText: "Left: someone settled, changed or disputed" }).waitFor();

  await dealer.button("Preview again").click();
  await sees("2 balances, with no cut-off");
}, 180_000);
