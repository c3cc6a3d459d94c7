// A form acts on what the person sees, whatever a colleague, the network or an earlier visit has done meanwhile.
import { describe, expect, test } from "vitest";
import { ok } from "../support/caller.ts";
import { order, request, setUpDesk, ticket } from "./desk-setup.ts";

const { app, signIn, visit } = await setUpDesk();
const { desk } = app;
const read = (path) => ok(desk.get(`/v1/${path}`));
const put = (path, body) => ok(desk.put(`/v1/${path}`, body));
const quotesOf = async ({ id }, status = "open") => (await read(`quotes?counterpartyId=${id}&status=${status}`)).data;
const lifeOf = ({ createdAt, expiresAt }) => (Date.parse(expiresAt) - Date.parse(createdAt)) / 1000;

await put("instruments/EUR/USD", {});
const dealer = await signIn();
const { page, sees } = dealer;
const field = (form, label, who = dealer) => who.form(form).getByLabel(label, { exact: true });

describe("a credit limit", () => {
  async function editing() {
    const { id } = await app.counterparty({ creditLimits: { EUR: "900", USD: "100" } });
    await dealer.goTo("counterparties", "edit", id);
    await dealer.card(id).waitFor();
    return {
      save: await dealer.fill("Save changes", { "Limit 2": "200" }),
      colleagueSets: (creditLimits) => put(`counterparties/${id}`, { creditLimits }),
      limits: async () => (await read(`counterparties/${id}`)).creditLimits,
    };
  }

  test("that a colleague cuts or adds stays so when another is saved, also after a reload", async () => {
    const { save, colleagueSets, limits } = await editing();
    await colleagueSets({ CHF: "7", EUR: "50", USD: "100" });
    await page.reload();
    await save.click();
    await expect.poll(limits).toEqual({ CHF: "7", EUR: "50", USD: "200" });
    await sees(/^Done.* USD limit: from 100 to 200\.$/);
  });

  test("that a colleague cuts while this tab is cut off is not put back", async () => {
    const { save, colleagueSets, limits } = await editing();
    const heal = await dealer.lose("**/v1/counterparties**");
    await colleagueSets({ EUR: "50", USD: "100" });
    await save.click();
    await sees("Not known yet.");
    await heal();
    await page.getByText("Not known yet.").waitFor({ state: "detached" });
    expect(await limits()).toEqual({ EUR: "50", USD: "100" });
    await sees(/Not done. Someone changed .* meanwhile/);
    await expect.poll(() => field("Save changes", "Limit 1").inputValue()).toBe("50");
    await save.click();
    await expect.poll(limits).toEqual({ EUR: "50", USD: "200" });
  });

  test("that both have changed is overwritten only after a yes", async () => {
    const { save, colleagueSets, limits } = await editing();
    await colleagueSets({ EUR: "900", USD: "5" });
    const yes = page.getByLabel("someone else has changed meanwhile. USD limit: from 100 to 5");
    await sees("USD limit: from 5 to 200");
    await save.click();
    await dealer.inspect("overwrite");
    expect(await limits()).toEqual({ EUR: "900", USD: "5" });
    await yes.check();
    await save.click();
    await expect.poll(limits).toEqual({ EUR: "900", USD: "200" });
  });
});

test.for([
  ["Close", () => dealer.button("Close").click()],
  ["Escape", () => page.keyboard.press("Escape")],
  ["another screen", () => dealer.open("Keys")],
])("an edit that is left by %s does not go out with a later one", async ([symbol, leave]) => {
  const stored = await put(`instruments/${symbol}`, { positionLimit: "500" });
  await dealer.goTo("instruments", "edit", stored.symbol);
  await dealer.card(stored.symbol).waitFor();
  await dealer.fill("Save changes", { "Position limit": "" });
  await leave();
  await dealer.form("Save changes").waitFor({ state: "detached" });
  await dealer.goTo("instruments", "edit", stored.symbol);
  const save = await dealer.fill("Save changes", { "Highest price": "9" });
  expect(await field("Save changes", "Position limit").inputValue()).toBe("500");
  expect(await dealer.form("Save changes").innerText()).toMatch(/will change\s+Highest price: from none to 9\s+Save/);
  await save.click();
  await expect.poll(() => read(`instruments/${symbol}`)).toMatchObject({ positionLimit: "500", maxPrice: "9" });
});

describe("a halt", () => {
  async function haltsInForce() {
    const { data } = await read("halts");
    for (const { id } of data) await ok(desk.post(`/v1/halts/${id}/lift`));
    return data;
  }

  test("in two clicks stops everything, whatever scope was abandoned, and a double click leaves its panel open", async () => {
    const { id } = await app.counterparty();
    for (const abandon of [() => page.keyboard.press("Escape"), () => page.reload(), () => {}]) {
      await dealer.button("Halt").click();
      await dealer.card("Halt trading").getByLabel("Counterparty").selectOption(id);
      await dealer.card("Halt trading").getByLabel("Reason").focus();
      await abandon();
      await dealer.button("Halt").dblclick();
      await dealer.button("Halt all trading").click();
      await expect.poll(haltsInForce).toMatchObject([{ counterpartyId: null, instrument: null, reason: null }]);
      await dealer.card("Halt trading").waitFor({ state: "detached" });
    }
  });

  test("can be of a symbol that only an order names", async () => {
    await order(await app.counterparty(), { instrument: "TIN" });
    await dealer.button("Halt").click();
    await dealer.card("Halt trading").getByLabel("Instrument").selectOption("TIN");
    await dealer.button("Halt this trading").click();
    await expect.poll(haltsInForce).toMatchObject([{ instrument: "TIN" }]);
  });

  test("in an outage goes on trying, in view, after a reload, and waits to be asked after a long absence", async (context) => {
    const hurried = await visit(context);
    async function haltInOutage() {
      const heal = await hurried.lose("**/v1/**");
      await hurried.button("Halt").click();
      await hurried.button("Halt all trading").click();
      await hurried.sees("Not known yet.");
      return heal;
    }

    const heal = await haltInOutage();
    await hurried.page.reload();
    await hurried.sees("Not known yet. Halt all trading.");
    await heal();
    await hurried.sees("Done. Halt all trading.");
    expect(await haltsInForce()).toHaveLength(1);

    await haltInOutage();
    await hurried.lose("**/main.js");
    await hurried.page.goto(app.url);
    await hurried.sees("If this stays, reload");
    await hurried.page.unrouteAll({ behavior: "ignoreErrors" });
    await hurried.page.clock.setSystemTime(Date.now() + 60_000);
    await hurried.page.reload();
    await hurried.sees("Not known. Halt all trading.");
    expect(await haltsInForce()).toEqual([]);
  });
});

test("leaving with an unanswered quote warns, and the next person sees its terms before sending it again", async (context) => {
  const [owner, leaver] = await Promise.all([app.counterparty(), visit(context)]);
  await leaver.lose("**/v1/quotes/batch");
  await leaver.submit(
    "Issue quote",
    ticket(owner.id, { "Desk sells at": "1.23", "Reserve credit and position": true }),
  );
  const terms = `Desk sells 10 EUR/USD to ${owner.id} at 1.23 USD. Good for 5 minutes · reserves credit`;
  await leaver.sees("Not known yet.");
  await leaver.button("Sign out").click();
  await leaver.sees(terms, leaver.card("Sign out?"));
  await leaver.inspect("sign-out");

  const asked = leaver.page.waitForEvent("dialog");
  await leaver.page.close({ runBeforeUnload: true });
  expect((await asked).type()).toBe("beforeunload");
  await (await asked).dismiss();

  await leaver.button("Sign out anyway").click();
  await leaver.enter((await ok(desk.post("/v1/keys", { role: "desk" }))).secret);
  await leaver.sees(`Not known. Quote: ${terms}`);
  await leaver.button("Send it again").waitFor();
});

describe("the ticket", () => {
  async function filledIn(fields, who = dealer) {
    const owner = await app.counterparty();
    await who.goTo("quotes");
    return { owner, issue: await who.fill("Issue quote", ticket(owner.id, { "Desk sells at": "1", ...fields })) };
  }

  test("takes no cells that were pasted together as a price", async () => {
    const { owner, issue } = await filledIn();
    const [form, price] = [dealer.form("Issue quote"), field("Issue quote", "Desk sells at")];
    for (const cells of ["215\t217", "215\r\n217\r\n", "215 217", "5\n215", "5\t215.5"]) {
      await dealer.paste(price, cells);
      expect(await form.innerText(), cells).toContain("Not a number: it looks like more than one");
    }
    await issue.click();
    await dealer.paste(price, "215\r\n");
    await issue.click();
    await expect.poll(() => quotesOf(owner)).toMatchObject([{ price: "215" }]);
  });

  test("asks a German reader about 2.415, and not again about a price that is stored", async (context) => {
    const german = await visit(context, desk.secret, { locale: "de-DE" });
    const { owner, issue } = await filledIn({ "Desk sells at": "2.415" }, german);
    await issue.click();
    await german.sees("Which? 2.41502415");
    await german.button("2.4150").click();
    await issue.click();
    await german.link("Replace").click();
    await german.submit("Replace quote", { Quantity: "11" });
    await expect.poll(() => quotesOf(owner)).toMatchObject([{ quantity: "11", price: "2.415" }]);
  });

  test("says that a symbol is new, and asks if it is one slip from a known one", async () => {
    await put("instruments/GBP/USD", {});
    const { owner, issue } = await filledIn({ Instrument: "cocoa" });
    await sees("COCOA is a new symbol, with no position limit and no bounds.");
    await dealer.fill("Issue quote", { Instrument: "gbpusd" });
    await sees("GBPUSD is new, and looks like a known symbol: GBP/USD");
    await issue.click();
    await sees("Not done. The instrument is new, and looks like GBP/USD. Use that symbol, or first create this one");
    await dealer.submit("Issue quote", { Instrument: "GBP/UDS" });
    await dealer.inspect("new-symbol");
    await dealer.button("GBP/USD").click();
    await issue.click();
    await expect.poll(() => quotesOf(owner)).toMatchObject([{ instrument: "GBP/USD" }]);
  });

  test("unfolds a bad value, and says which of its texts the counterparty sees", async () => {
    const { issue } = await filledIn();
    const summary = page.getByText("Reference, note and partial accepts");
    await summary.click();
    await dealer.fill("Issue quote", { "Smallest quantity": "half" });
    await summary.click();
    await issue.click();
    await sees("Not a number");
    expect(await sharedFields("Issue quote")).toEqual(["Reference", "Note for the counterparty", "Unit"]);
    await dealer.submit("Issue quote", { "Smallest quantity": "11" });
    await sees("Not done. The smallest quantity is 11, which is above the quantity, 10.");
    await dealer.fill("Issue quote", { "Smallest quantity": "" });
  });
});

async function sharedFields(form) {
  await dealer.form(form).waitFor();
  const fields = dealer.form(form).getByRole("textbox", { description: "The counterparty sees this." });
  return fields.evaluateAll((inputs) => inputs.map(({ labels }) => labels[0].textContent));
}

test("the reason for a change to a trade, and a payment's reference, say that the counterparty sees them", async () => {
  const { id, counterpartyId } = await app.trade(await app.counterparty());
  for (const [path, form, label] of [
    [["trades", id, "amend"], "Amend trade", "Reason"],
    [["trades", id, "cancel"], "Cancel trade", "Reason"],
    [["close", counterpartyId, "USD"], "Settle balance", "Payment reference"],
  ]) {
    await dealer.goTo(...path);
    expect(await sharedFields(form)).toEqual([label]);
  }
});

test("creating an instrument or a counterparty never overwrites its twin, and refusals use the screen's words", async () => {
  await put("instruments/WHEAT", { positionLimit: "500" });
  await dealer.goTo("instruments", "new");
  await dealer.submit("Create instrument", { Symbol: "ＷＨＥＡＴ", "Position limit": "1" });
  await sees("Not done. There is already an instrument WHEAT.");
  await dealer.submit("Create instrument", { Symbol: "EURUSD", "Lowest price": "3", "Highest price": "2" });
  await sees("EURUSD is new, and looks like a known symbol: EUR/USD");
  await dealer.submit("Create instrument", { "EURUSD is another instrument": true });
  await sees("Not done. The lowest price would be 3, which is above the highest price, 2.");
  expect(await read("instruments/WHEAT")).toMatchObject({ positionLimit: "500" });

  await app.counterparty({ id: "acme", name: "Acme Metals" });
  await dealer.goTo("counterparties", "new");
  await dealer.submit("Create counterparty", { Name: "Acme Grain", Id: "ACME", "Currency 1": "US$", "Limit 1": "5" });
  await sees("Not done. The limit or currency “US$” must be 2 to 12 letters or digits.");
  await dealer.submit("Create counterparty", { "Currency 1": "USD" });
  await sees("Not done. Acme Metals already has the id acme.");
});

test.for([
  [15, { ttlSeconds: 15 }, "15 seconds"],
  [5400, { ttlSeconds: 5400 }, "1 hour 30 minutes"],
])("a replacement has its quote's life of %i s, which the preview shows", async ([seconds, terms, words]) => {
  const owner = await app.counterparty();
  await dealer.goTo("quotes", (await app.quote(owner, terms)).id, "replace");
  await sees(`to ${owner.id} at 1 USD`, dealer.form("Replace quote"));
  const shown = await dealer.form("Replace quote").innerText();
  await dealer.submit("Replace quote", { "Desk sells at": "2" });
  await expect.poll(() => quotesOf(owner)).toMatchObject([{ price: "2" }]);
  expect(Math.abs(lifeOf((await quotesOf(owner))[0]) - seconds)).toBeLessThan(5);
  expect(shown).toContain(`Good for ${words}`);
});

describe("a request", () => {
  test("can be quoted as soon as its price has run out", async () => {
    const owner = await app.counterparty();
    const { id } = await request(owner, { side: "buy" });
    await dealer.goTo("quotes");
    const row = dealer.row("Requests and orders", owner.id);
    const quote = await app.quote(owner, { requestId: id });
    await dealer.link("Quoted", row).waitFor();
    await app.sql("update quotes set expires_at = now() where id = $1", quote.id);
    // Any event makes the page read the request again.
    await request(await app.counterparty());
    await dealer.link("Quote", row).click();
    await dealer.submit("Send quote", { "Desk sells at": "2" });
    await expect.poll(() => quotesOf(owner)).toMatchObject([{ price: "2" }]);
  });

  test("that a colleague answers while this answer is on its way keeps one answer, and the form asks which", async () => {
    const owner = await app.counterparty();
    const { id } = await request(owner);
    await dealer.goTo("quotes", "inbox", id);
    await sees("Desk buys at", dealer.form("Send quote"));
    await page.route(
      "**/v1/quotes/batch",
      (route) => app.quote(owner, { requestId: id }).then(() => route.fallback()),
      {
        times: 1,
      },
    );
    await dealer.submit("Send quote", { "Desk buys at": "2", "Desk sells at": "3" });
    await sees("Not done. Someone else quoted this request first.");
    await sees(`Already quoted. Desk sells 10 EUR/USD to ${owner.id} at 1 USD.`);
    await dealer.inspect("already-quoted");
    expect(await quotesOf(owner)).toMatchObject([{ price: "1" }]);
    await dealer.button("Cancel", dealer.form("Send quote")).click();
    await dealer.submit("Send quote");
    await expect.poll(() => quotesOf(owner)).toMatchObject([{ price: "2" }, { price: "3" }]);
  });
});
