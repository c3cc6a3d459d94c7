import { readFile } from "node:fs/promises";
import { describe, expect, test } from "vitest";
import { ok } from "../support/caller.ts";
import { startProxy } from "../support/proxy.ts";
import { order, request, setUpDesk, ticket } from "./desk-setup.ts";
import { button, PHONE } from "./phone.ts";

const { app, browser, signIn, visit } = await setUpDesk();
const { desk } = app;

const newKey = (fields) => ok(desk.post("/v1/keys", { role: "desk", ...fields }));
const tradesOf = async (id) => (await ok(desk.get(`/v1/trades?counterpartyId=${id}`))).data;

const dealer = await signIn((await newKey({ label: "Dana" })).secret);
const { page, sees } = dealer;

test("a desk's day, from empty books to settled ones", async ({ onTestFinished }) => {
  expect(page.url()).toBe(`${app.url}/desk`);
  await sees("No quote is live.");
  await dealer.inspect("empty-quotes");

  await dealer.open("Instruments");
  await dealer.link("New instrument").click();
  await dealer.submit("Create instrument", { Symbol: "xau/usd", Currency: "usd", "Position limit": "5k" });
  await dealer.row("Instruments", "5,000").waitFor();
  await dealer.open("Counterparties");
  await dealer.link("New counterparty").click();
  const limit = { "Currency 1": "USD", "Limit 1": "2 500 000" };
  await dealer.submit("Create counterparty", { Name: "Acme Metals", Id: "acme", ...limit });
  await dealer.submit("Create key", { "Label of a new key": "Acme's system" });
  const acme = app.caller(await page.getByLabel("Secret").inputValue(), { id: "acme" });
  await dealer.inspect("secret");
  await dealer.button("Close", dealer.card("New key: Acme's system")).click();
  expect((await page.content()) + (await page.evaluate("JSON.stringify(sessionStorage)"))).not.toContain(acme.secret);

  // A two-way price, taken on a phone.
  await dealer.open("Quotes");
  const prices = { "Two-way": true, "Desk buys at": "2409,90", "Desk sells at": "2,410.35" };
  const issue = await dealer.fill("Issue quote", {
    Counterparty: "acme",
    Instrument: "XAU/USD",
    Quantity: "100",
    ...prices,
  });
  await sees("Acme Metals pays the desk 241,035 USD");
  await sees("Free credit: 2,500,000 USD");
  await issue.click();
  await dealer.button("Copy").click();
  await dealer.button("Copied").waitFor();
  await page.getByRole("img", { name: "QR code" }).waitFor();
  await dealer.inspect("link");
  const phone = await browser.newPage(PHONE);
  onTestFinished(() => phone.close());
  await phone.goto(await page.evaluate("navigator.clipboard.readText()"));
  await phone.getByRole("radio", { name: /buy/i }).check();
  await button(phone).click();
  await sees("Traded. Desk sells 100 XAU/USD to Acme Metals at 2,410.35 USD.");
  await dealer.row("Latest trades", "241,035 USD").waitFor();

  // A request and an order arrive, and are answered in place.
  const asked = await request(acme, { instrument: "XAU/USD", side: "sell", quantity: "40" });
  await order(acme, { instrument: "XAU/USD", price: "2411" });
  await dealer.link("Quote").click();
  await dealer.link("Match").waitFor();
  await page.keyboard.type("2400.5");
  await sees("Desk pays Acme Metals 96,020 USD");
  await dealer.inspect("request");
  await page.keyboard.press("Enter");
  await dealer.link("Quoted").waitFor();
  await ok(acme.accept((await ok(acme.get(`/v1/requests/${asked.id}`))).quotes[0]));
  await dealer.link("Match").click();
  await dealer.submit("Match order");
  await sees("Nothing is waiting.");

  await dealer.open("Trades");
  await dealer.row("Trades", "241,035 USD").getByRole("link").click();
  await dealer.link("Amend").click();
  await dealer.submit("Amend trade", { "New price": "2410.1", Reason: "Agreed by phone" });
  await sees("Amended: price from 2,410.35 to 2,410.1");
  await dealer.link("Allocate").click();
  await dealer.button("Add a line").click();
  const split = { "Account 1": "London", "Quantity 1": "70", "Account 2": "Zurich", "Quantity 2": "30" };
  await dealer.submit("Allocate trade", split);
  await sees(/Version 3 · .* · by Dana \(desk key\)/);
  await sees(/Version 1 · .* · by the holder of the link/);
  await dealer.row("Trades", "24,110 USD").getByRole("link").click();
  await dealer.link("Cancel").click();
  await dealer.submit("Cancel trade", { Reason: "Booked in error" });
  await dealer.row("Trades", "Cancelled").waitFor();
  await page.getByRole("combobox", { name: "Status" }).selectOption("booked");
  await dealer.row("Trades", "Cancelled").waitFor({ state: "detached" });
  const file = await dealer.download("Export CSV");
  expect((await readFile(await file.path(), "utf8")).trim().split("\n")).toHaveLength(3);
  await dealer.button("Clear filters").click();

  await dealer.open("Close of day");
  await dealer.link("Settle").click();
  await sees("Acme Metals pays the desk 144,990 USD");
  await dealer.submit("Settle balance", { "Payment reference": "WIRE-0412" });
  await sees("Nothing is left to settle.");
  await dealer.row("Settlements", "WIRE-0412").waitFor();

  expect(await tradesOf("acme")).toMatchObject([
    { via: "link", side: "buy", quantity: "100", price: "2410.1", status: "settled", allocations: { length: 2 } },
    { via: "api", side: "sell", quantity: "40", price: "2400.5", status: "settled" },
    { via: "order", status: "cancelled", changeReason: "Booked in error" },
  ]);
  expect((await ok(desk.get("/v1/settlements"))).data).toMatchObject([{ net: "144990", reference: "WIRE-0412" }]);
  expect(await ok(desk.get("/v1/instruments/XAU/USD"))).toMatchObject({ position: "-60", positionLimit: "5000" });
  expect(await app.cli("verify")).toMatchObject({ code: 0 });
});

describe("a lost answer, a double click and a reload make one", () => {
  let owner;
  const onTrade = (action, form, fields) => async () => {
    await dealer.goTo("trades", (await app.trade(owner)).id, action);
    return dealer.fill(form, fields);
  };
  const onInbox = (make, form, fields) => async () => {
    await dealer.goTo("quotes", "inbox", (await make(owner, { side: "buy" })).id);
    return dealer.fill(form, fields);
  };
  const toDecline = (make, reference) => async () => {
    await make(owner, { reference });
    return dealer.button("Decline", dealer.row("Requests and orders", reference));
  };
  const on = (path, form, fields) => () => dealer.goTo(...path).then(() => dealer.fill(form, fields));
  const onQuote = async (...path) => dealer.goTo("quotes", (await app.quote(owner)).id, ...path);
  const editing = ["counterparties", "edit", "lossy"];

  // Each gets as far as the button, and gives that.
  test.for([
    ["quote.issued", on(["quotes"], "Issue quote", ticket("lossy", { "Desk sells": true, "Desk sells at": "1.1" }))],
    ["quote.replaced", () => onQuote("replace").then(() => dealer.fill("Replace quote", { "Desk sells at": "1.2" }))],
    ["quote.cancelled", () => onQuote().then(() => dealer.button("Cancel", dealer.card("Quote")))],
    ["quote.issued", onInbox(request, "Send quote", { "Desk sells at": "1.1" })],
    ["request.declined", toDecline(request, "unwanted request")],
    ["order.matched", onInbox(order, "Match order")],
    ["order.declined", toDecline(order, "unwanted order")],
    ["trade.amended", onTrade("amend", "Amend trade", { "New quantity": "9", Reason: "Short" })],
    ["trade.allocated", onTrade("allocate", "Allocate trade", { "Account 1": "Main" })],
    ["trade.settled", onTrade("settle", "Settle trade")],
    ["trade.cancelled", onTrade("cancel", "Cancel trade", { Reason: "Error" })],
    ["settlement.created", on(["close", "lossy", "USD"], "Settle balance", { "Payment reference": "W-1" })],
    ["counterparty.changed", on(editing, "Save changes", { Name: "Lossy Ltd" })],
    ["key.created", on(editing, "Create key", { "Label of a new key": "Lost secret" })],
    [
      "key.revoked",
      () => dealer.button("Revoke", dealer.row("Keys", "Lost secret")).click().then(on(editing, "Revoke key")),
    ],
    ["counterparty.changed", () => dealer.button("Suspend")],
    ["instrument.changed", on(["instruments", "edit", "EUR/USD"], "Save changes", { "Highest price": "9" })],
    ["position.adjusted", () => dealer.fill("Adjust position", { Quantity: "5", Reason: "Hedge" })],
    [
      "halt.started",
      () =>
        dealer
          .button("Halt")
          .click()
          .then(on(["quotes"], "Halt all trading")),
    ],
    ["halt.lifted", () => dealer.button("Lift halt")],
  ])("%s (%#)", async ([type, prepare], { onTestFinished }) => {
    owner ??= await app.counterparty({ id: "lossy" });
    const target = await prepare();
    const count = () => app.count("events where type = $1", type);
    const [before, keys] = [await count(), new Set()];
    let losing = true;
    onTestFinished(() => page.unrouteAll({ behavior: "ignoreErrors" }));
    await page.route(/\/v1\/(?!events|.*\/link$)/, async (route) => {
      if (route.request().method() === "GET") return route.fallback();
      keys.add(route.request().headers()["idempotency-key"]);
      if (!losing) return route.fallback();
      await route.fetch();
      await route.abort();
    });

    await target.dblclick();
    await sees("Not known yet.");
    expect(await page.innerText("body")).not.toMatch(/not done|failed/i);
    await page.reload();
    await sees("Not known yet.");
    losing = false;
    await page.evaluate("dispatchEvent(new Event('online'))");
    await sees(/^Done\./);
    if (type === "key.created") await sees("its secret was lost on the way");
    expect([(await count()) - before, [...keys]]).toEqual([1, [expect.any(String)]]);
  });
});

test("a decision that was stopped stays locked, and is sent again only when asked", async () => {
  const owner = await app.counterparty();
  await page.route("**/v1/quotes/batch", (route) => route.abort());
  await dealer.submit("Issue quote", ticket(owner.id, { "Desk sells at": "2" }));
  await dealer.button("Stop trying").click();
  await sees("Not known.");
  await page.unrouteAll();
  await page.reload();
  await sees("Not known.");
  const quantity = dealer.form("Issue quote").getByLabel("Quantity", { exact: true });
  expect([await quantity.inputValue(), await quantity.isDisabled()]).toEqual(["10", true]);
  expect(await app.count("quotes where counterparty_id = $1", owner.id)).toBe(0);
  await dealer.button("Send it again").click();
  await dealer.button("Copy").waitFor();
  expect(await app.count("quotes where counterparty_id = $1", owner.id)).toBe(1);
});

test("an ambiguous number binds nothing until it is settled", async () => {
  const owner = await app.counterparty();
  await dealer.open("Quotes");
  await dealer.submit("Issue quote", ticket(owner.id, { Quantity: "1,000", "Desk sells at": "1.085" }));
  await sees("Which?");
  await sees("A decimal, not 1085");
  await dealer.button("1000").click();
  await sees("pays the desk 1,085 USD");
  await dealer.submit("Issue quote");
  await dealer.button("Copy").waitFor();
  expect((await ok(owner.get("/v1/quotes"))).data).toMatchObject([{ quantity: "1000", price: "1.085" }]);
});

test("a stale version and a refused limit get plain words, and lose nothing", async () => {
  const owner = await app.counterparty({ creditLimits: { USD: "100" } });
  const { id } = await app.trade(owner);
  await dealer.goTo("trades", id, "amend");
  const amend = await dealer.fill("Amend trade", { "New price": "2", Reason: "Typed first" });
  await ok(desk.post(`/v1/trades/${id}/amend`, { version: 1, quantity: "20", reason: "Sent first" }));
  await sees("Sent first");
  await amend.click();
  await sees("Not done. Someone changed this trade meanwhile. It is now at version 2: 20 at 1.");
  await dealer.inspect("conflict");
  await amend.click();
  await sees("Version 3");
  expect(await tradesOf(owner.id)).toMatchObject([{ quantity: "20", price: "2", changeReason: "Typed first" }]);

  await dealer.open("Quotes");
  const terms = ticket(owner.id, { Quantity: "61", "Desk sells at": "1", "Reserve credit and position": true });
  const issue = await dealer.fill("Issue quote", terms);
  await sees("Free credit: 60 USD. That is less than the total");
  await issue.click();
  await sees("Not done. The counterparty does not have enough free credit for this.");
  await dealer.submit("Issue quote", { Quantity: "60" });
  await sees("reserves credit");
});

test("a refused replace says that it has cancelled the old quote", async () => {
  const owner = await app.counterparty({ creditLimits: { USD: "100" } });
  const { id } = await app.quote(owner, { quantity: "10", reserve: true });
  await dealer.goTo("quotes", id, "replace");
  await sees("the old quote is cancelled all the same");
  await dealer.submit("Replace quote", { Quantity: "101" });
  await sees(
    /No new quote. The counterparty does not have enough free credit .* The limit is .* The old quote is cancelled./,
  );
  expect(await page.innerText("body")).not.toContain("Not done");
  expect((await ok(owner.get("/v1/quotes"))).data).toMatchObject([{ id, status: "cancelled" }]);
  await dealer.inspect("refused-replace");
  await dealer.button("Discard", dealer.form("Replace quote")).click();
});

test("a 429 is no refusal: reads and decisions are sent again", async ({ onTestFinished }) => {
  const owner = await app.counterparty();
  const { id } = await app.quote(owner);
  const json = { type: "urn:firmquote:problem:too_many_requests", code: "too_many_requests", detail: "Too many." };
  const [refused, keys] = [new Set(), new Set()];
  onTestFinished(() => page.unrouteAll({ behavior: "ignoreErrors" }));
  await page.route(new RegExp(`/v1/quotes/${id}(/replace)?$`), (route) => {
    const method = route.request().method();
    if (method === "POST") keys.add(route.request().headers()["idempotency-key"]);
    if (refused.has(method)) return route.fallback();
    refused.add(method);
    return route.fulfill({ status: 429, headers: { "retry-after": "1" }, json });
  });

  await dealer.goTo("quotes", id, "replace");
  await dealer.submit("Replace quote", { "Desk sells at": "2" });
  await sees("Not known yet.");
  await sees(/^Done\. Replace the quote/);
  expect([[...refused], keys.size]).toEqual([["GET", "POST"], 1]);
  expect(await app.count("quotes where counterparty_id = $1", owner.id)).toBe(2);
});

test("a revoked key loses nothing that was typed, and signing out leaves nothing", async (context) => {
  const [key, owner] = await Promise.all([newKey(), app.counterparty()]);
  const leaver = await visit(context, null);
  const urls = [];
  leaver.page.on("request", (request) => urls.push(request.url()));
  await leaver.page.getByLabel("Desk or ops key").fill(owner.secret);
  await leaver.button("Sign in").click();
  await leaver.sees("This is a counterparty's key.");
  await leaver.enter(key.secret);
  await leaver.fill("Issue quote", ticket(owner.id, { "Desk sells at": "1.23" }));
  await ok(desk.delete(`/v1/keys/${key.id}`));
  await leaver.sees("Your key has been revoked. Sign in with another");
  await leaver.inspect("sign-in");
  await leaver.enter(desk.secret);
  await leaver.submit("Issue quote");
  await leaver.sees(`Done. Quote: Desk sells 10 EUR/USD to ${owner.id} at 1.23 USD.`);

  await leaver.button("Sign out").click();
  await leaver.button("Sign in").waitFor();
  expect(await leaver.page.evaluate("[sessionStorage.length, localStorage.length, document.cookie]")).toEqual([
    0,
    0,
    "",
  ]);
  expect(urls.filter((url) => url.includes(key.secret) || !url.startsWith(app.url))).toEqual([]);
});

test("every screen holds markup, long names and large amounts, in the dark, and offers ops no action", async (context) => {
  const markup = "<img src=x onerror=alert(1)><marquee>";
  const name = `${markup} Vereinigte Überseeische Handels- und Rohstoffgesellschaft mit beschränkter Haftung`;
  const owner = await app.counterparty({ id: "long", name, creditLimits: { IDR: "999999999999999999", USD: "5" } });
  const large = { instrument: markup, quantity: "123456789012.12345678", currency: "IDR", reference: markup };
  const terms = { ...large, price: "16250.25" };
  const { trade } = await ok(owner.accept(await app.quote(owner, terms), { reference: markup }));
  const allocations = [{ account: markup, quantity: large.quantity }];
  await ok(desk.post(`/v1/trades/${trade.id}/amend`, { version: 1, allocations, reason: markup }));
  const [quote] = await Promise.all([
    app.quote(owner, { ...terms, reserve: true }),
    request(owner, large),
    order(owner, terms),
  ]);
  await newKey({ label: markup });

  const ops = await visit(context, app.ops.secret);
  await page.emulateMedia({ colorScheme: "dark" });
  for (const [path, text] of [
    [["quotes", quote.id], "2,006,203,685,644,259.203539195 IDR"],
    [["trades", trade.id], `123,456,789,012.12345678 to ${markup}`],
    [["counterparties", "edit", "long"], "999,999,999,999,999,999 IDR"],
    [["instruments", "edit", quote.instrument], "123,456,789,012.12345678 short"],
    [["close", "long", "IDR"], "2,006,203,685,644,259.203539195 IDR"],
    [["keys"], markup],
  ]) {
    for (const viewer of [dealer, ops]) {
      await viewer.goTo(...path);
      await viewer.sees(text);
      await viewer.page.getByText("Reading…").first().waitFor({ state: "detached" });
    }
    await dealer.inspect(`full-${path[0]}`);
    const offered = await ops.page.locator("button, .button").allInnerTexts();
    expect(
      offered.filter((text) => !/^(Sign out|Open|Close|Pause|Export (CSV|spreadsheet)|Save receipt)$/.test(text)),
    ).toEqual([]);
  }
  await page.emulateMedia({ colorScheme: "light" });
});

test("a halt, undecided accepts, an alarm and a lost connection are plain", async (context) => {
  await page.close();
  const proxy = await startProxy(app.url);
  context.onTestFinished(() => proxy.close());
  const [owner, watcher] = await Promise.all([app.counterparty(), visit(context, desk.secret, { url: proxy.url })]);
  const quote = await app.quote(owner);
  await ok(desk.post("/v1/halts", { instrument: "XAU/USD", reason: "Prices are stale" }));
  await watcher.sees("trading in XAU/USD. Prices are stale");

  await app.killWorkers();
  await owner.accept(quote, { wait: 0 });
  await watcher.sees("1 undecided accept.");
  // Which alarms rise, and when, has tests of its own.
  const alarm = { name: "no_workers", since: quote.createdAt, detail: "No worker is running.", action: "Start one." };
  const response = { json: { data: [alarm] }, headers: { "firmquote-api": "1" } };
  await watcher.page.route("**/v1/alarms", (route) => route.fulfill(response));
  await watcher.sees("no workers. No worker is running. Start one.");

  proxy.cut();
  await watcher.sees("The connection is lost.");
  expect([await watcher.page.title(), await watcher.page.getByRole("timer").count()]).toEqual([
    "Not live · Quotes · firmquote",
    0,
  ]);
  await watcher.inspect("warnings");
  await app.quote(owner, { quantity: "777" });
  proxy.heal();
  await watcher.row("Quotes", "777").getByRole("timer").waitFor();
});
