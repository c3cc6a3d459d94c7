// Links in the console: one at a time, for a whole spreadsheet, and through a buying desk's day.
import { readFile } from "node:fs/promises";
import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { Caller, ok } from "../support/caller.ts";
import { setUpDesk, ticket } from "./desk-setup.ts";
import { saysOnWaking, tap } from "./pages.ts";
import { button, PHONE } from "./phone.ts";

const { app, browser, signIn, visit } = await setUpDesk();
const { desk } = app;
const read = (path) => ok(desk.get(`/v1/${path}`));
const linksOf = async (id) => (await read(`links?counterpartyId=${id}`)).data;
const newKey = (label) => ok(desk.post("/v1/keys", { role: "desk", label, scopes: ["links", "admin"] }));
/** What a link's holder gets for the page's one read. */
const statusOf = async (url) =>
  (await fetch(`${app.url}/v1/page`, { headers: { authorization: `Bearer ${url.split("#")[1]}` } })).status;
const stopsWorking = (url) => expect.poll(() => statusOf(url), { timeout: 10_000 }).toBe(401);

const dealer = await signIn();
const { page, sees } = dealer;

async function paste(who, ...rows) {
  await who.goTo("counterparties", "import");
  await who.paste(who.page.getByLabel("Paste the rows"), rows.join("\n"));
}

async function savedLinks(who) {
  const [download] = await Promise.all([
    who.page.waitForEvent("download"),
    who.page.getByText("Save the file").click(),
  ]);
  return parse(await readFile(await download.path()), { bom: true, columns: true });
}

test("a standing link is made once through a lost answer and a reload, shows its use, and is revoked", async () => {
  const { id } = await app.counterparty();
  await dealer.goTo("counterparties", "edit", id);
  await sees("Private: only the desk and ops see this.");
  await dealer.submit("Save changes", { Contact: "+44 7700 900123" });
  await sees(/^Done.*Contact: from none to \+44/);

  const heal = await dealer.lose("**/v1/links", { arrive: true });
  await dealer.submit("Make standing link", { "Label of a new link": "Yard office" });
  await sees("Not known yet.");
  page.once("dialog", (dialog) => dialog.accept());
  await page.reload();
  await heal();
  const url = await page.getByLabel("Standing link", { exact: true }).inputValue();
  expect(await linksOf(id)).toMatchObject([{ label: "Yard office" }]);
  expect(await page.evaluate("JSON.stringify(sessionStorage)")).not.toContain(url.split("#")[1]);
  expect(await statusOf(url)).toBe(200);

  await dealer.button("Revoke", dealer.row("Standing links", /Yard office\s*Last used/)).click();
  await dealer.inspect("standing-link");
  await dealer.submit("Revoke link");
  await sees("It has been revoked.");
  await stopsWorking(url);
  await dealer.button("Close", dealer.card(`New link for ${id}`)).click();
});

test("a quote's link is revoked, and another made", async () => {
  const { id } = await app.counterparty();
  await dealer.goTo("quotes");
  await dealer.submit("Issue quote", ticket(id, { "Desk sells at": "1.25" }));
  const link = page.getByLabel("Accept link", { exact: true });
  const leaked = await link.inputValue();
  await page.getByText("If a link has leaked").click();
  await dealer.inspect("quote-link");
  await dealer.submit("Revoke its links");
  await dealer.button("Make a new link").click();
  expect(await link.inputValue()).not.toBe(leaked);
  await stopsWorking(leaked);
});

test("revoking a key offers to revoke all that it made", async () => {
  const [{ id }, key] = await Promise.all([app.counterparty(), newKey("Leaver")]);
  const { url } = await ok(new Caller(() => app.url, key.secret).post("/v1/links", { counterpartyId: id }));
  await dealer.goTo("keys");
  await dealer.button("Revoke", dealer.row("Keys", "Leaver")).click();
  await dealer.submit("Revoke key");
  await sees("What it made goes on working: 1 link.");
  await dealer.inspect("cascade");
  expect(await statusOf(url)).toBe(200);
  await dealer.submit("Revoke all that it made", { "Revoke 1 link": true });
  await stopsWorking(url);
});

test("a saved sheet is imported once mended, and does not undo a colleague", async () => {
  const [linked, contested] = await Promise.all([1, 2].map(() => app.counterparty({ creditLimits: { USD: "9" } })));
  await ok(desk.post("/v1/links", { counterpartyId: linked.id }));
  const choose = (limit) => {
    const rows = ["sep=;", "Lieferanten;;", "ID;Name;Contact;Limit (EUR);Ort", `m-1;M\xfcller;+49 30 1;${limit};Ulm`];
    const text = [...rows, "m-2;=1+1;;;", `${linked.id};;;7;`, `${contested.id};;;8;`].join("\r\n");
    return page
      .getByLabel("CSV file")
      .setInputFiles({ name: "a.csv", mimeType: "text/csv", buffer: Buffer.from(text, "latin1") });
  };
  await dealer.open("Counterparties");
  await dealer.link("Import a spreadsheet").click();
  await choose("12.500");
  await sees("Row 3, column D: “12.500” may be 12.5 or 12500.");
  await dealer.inspect("import-faults");
  expect(await dealer.button("Import").count()).toBe(0);

  await choose("12.500,50 \x80");
  await sees("4 rows: 2 to create, 2 to change, 0 unchanged.");
  await dealer.row("Have a link already", linked.id).waitFor();
  await dealer.inspect("import-preview");
  await ok(desk.put(`/v1/counterparties/${contested.id}`, { creditLimits: { EUR: "1" } }));
  await dealer.button("Import").dblclick();
  await sees("2 created, 1 changed, 0 unchanged, 1 not done.");
  await dealer.row("Not done", /Someone changed .* meanwhile/).waitFor();
  await dealer.inspect("import-results");
  const stored = await Promise.all(["m-1", "m-2", linked.id, contested.id].map((id) => read(`counterparties/${id}`)));
  expect(stored.map(({ creditLimits }) => creditLimits)).toEqual([
    { EUR: "12500.5" },
    {},
    { EUR: "7", USD: "9" },
    { EUR: "1" },
  ]);

  await dealer.button("Preview again").click();
  await sees("EUR limit: from 1 to 8");
  await dealer.button("Import").click();
  expect(await savedLinks(dealer)).toMatchObject([
    { id: "m-1", name: "Müller", contact: "'+49 30 1" },
    { id: "m-2", name: "'=1+1" },
    { id: contested.id },
  ]);
  await dealer.button("Close").click();
});

test("an import cut by lost answers and a reload, and run in two tabs, gives each one link and a whole file", async (context) => {
  const ids = Array.from({ length: 12 }, (_, i) => `yard-${i}`);
  const rows = ["id\tname\tUSD limit", ...ids.map((id) => `${id}\tYard\t5000`)];
  const other = await visit(context);
  await paste(other, ...rows);
  await other.sees("12 to create");

  await paste(dealer, ...rows);
  const heal = await dealer.lose("**/v1/links", { arrive: true });
  await dealer.button("Import").click();
  await sees("Not known yet.");
  await expect.poll(() => app.count("links where counterparty_id like 'yard-%'")).toBe(3);
  await page.reload();
  await sees("Put in the file 3 unopened links");
  await heal();
  await dealer.open("Trades");
  await dealer.link("Finish the import").click();
  await Promise.all([dealer, other].map((who) => who.button("Import").click()));
  const [file, otherFile] = await Promise.all([dealer, other].map(savedLinks));
  expect(file.map(({ id }) => id)).toEqual(ids);
  expect(otherFile).toEqual(file);
  expect(await app.count("links where counterparty_id like 'yard-%'")).toBe(12);

  // Only the one whose link was revoked gets another.
  await ok(desk.delete(`/v1/links/${(await linksOf("yard-3"))[0].id}`));
  await page.reload();
  await page.getByLabel("Put in the file 11 unopened links").uncheck();
  await dealer.button("Import").click();
  const [renewed, ...rest] = await savedLinks(dealer);
  expect([renewed.id, rest]).toEqual(["yard-3", []]);
  expect(renewed.link).not.toBe(file[3].link);
  await expect.poll(() => statusOf(renewed.link)).toBe(200);
});

test("a buying desk's day, from a spreadsheet to a second load at a moved price", async ({ onTestFinished }) => {
  const buyer = await visit({ onTestFinished });
  await paste(buyer, "Id\tName\tEUR limit", ...Array.from({ length: 20 }, (_, i) => `S${i}\tSupplier ${i}\t50,000`));
  await buyer.page.getByLabel("1,000.50").check();
  await buyer.button("Import").click();
  const { link } = (await savedLinks(buyer))[17];
  await buyer.goTo("instruments", "new");
  await buyer.submit("Create instrument", { Symbol: "TIN", Currency: "EUR" });
  await buyer.card("TIN").waitFor();
  await buyer.open("Prices");
  const terms = { "TIN quantity": "5000", "TIN smallest": "10", "TIN unit": "kg" };
  await buyer.submit("Post prices", { "TIN bid": "8.41", ...terms });

  const phone = await browser.newPage(PHONE);
  onTestFinished(() => phone.close());
  await phone.route("**/v1/accepts*", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await phone.goto(link);
  async function sell(quantity, price) {
    await saysOnWaking(phone, `Sell at ${price} EUR per kg`);
    await tap(phone, /^TIN/);
    await phone.getByRole("textbox", { name: "Quantity" }).fill(quantity);
    await button(phone).tap();
  }
  await sell("400", "8.41");
  await saysOnWaking(phone, "Trade confirmed");
  await tap(phone, "All prices and trades");

  await buyer.row("Used up", /Supplier 17.*for up to 5,000/).waitFor();
  await buyer.inspect("buying-day");
  await buyer.submit("Post prices", { "TIN bid": "8.5" });
  await sell("250", "8.50");
  await tap(phone, "Yes, sell another 250 kg at 8.50 EUR");
  await saysOnWaking(phone, "Trade confirmed");
  await tap(phone, "All prices and trades");
  await saysOnWaking(phone, "The desk owes you 5,489 EUR");
});
