// A real spreadsheet program, set to German, opens what the console exports.
import { execFile } from "node:child_process";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { setUpDesk } from "../browser/desk-setup.ts";
import { ok } from "../support/caller.ts";

const { app, visit } = await setUpDesk();

const GERMAN = `<oor:items xmlns:oor="http://openoffice.org/2001/registry">
  <item oor:path="/org.openoffice.Setup/L10N"><prop oor:name="ooSetupSystemLocale"><value>de-DE</value></prop></item>
  <item oor:path="/org.openoffice.Setup/L10N"><prop oor:name="ooLocale"><value>de</value></prop></item>
</oor:items>`;

/** Semicolons and UTF-8, with each cell as it is shown, and quotes around texts only. */
const AS_SHOWN = "csv:Text - txt - csv (StarCalc):59,34,76,1,,0,true,false,true";

/** The rows as LibreOffice shows them. A cell that it holds as a number is `{number}`. */
async function openInGerman(download, { onTestFinished }) {
  const folder = await mkdtemp(join(tmpdir(), "firmquote-libreoffice-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  await mkdir(join(folder, "user"));
  await writeFile(join(folder, "user/registrymodifications.xcu"), GERMAN);
  await download.saveAs(join(folder, "export.xlsx"));
  const profile = `-env:UserInstallation=${pathToFileURL(folder)}`;
  await promisify(execFile)("soffice", [profile, "--headless", "--convert-to", AS_SHOWN, "export.xlsx"], {
    cwd: folder,
    env: { ...process.env, TZ: "Europe/Berlin" },
  });
  const cast = (text, { quoting }) => (quoting || text === "" ? text : { number: text });
  return parse(await readFile(join(folder, "export.csv")), { delimiter: ";", columns: true, cast });
}

/** As the books have it, and as a German reads it. */
const PRICES = [
  ["1.085", { number: "1,085" }],
  ["1085", { number: "1.085" }],
  ["-37.63", { number: "-37,63" }],
  ["0.000000012", { number: "0,000000012" }],
  ["123456789.012345", { number: "123.456.789,012345" }],
  ["1.000000000000000001", "1.000000000000000001"],
];

const REFERENCES = [
  ...["007", "=1+1", "1.085", "1,085", "3-4", "1e5", "TRUE", "+49 30 1234", "'a", '<b>&"', "Müller 株式会社 😀"],
  ...["bell\u0007\u001f\u0085\uffff", "_x0041_", "_x0041\u0001", "a\tb", "a\nb", "constructor", "__proto__"],
];

test("prices, references and times are read as they are in the books", async (context) => {
  const owner = await app.counterparty({ id: "007", name: "=Müller & Söhne" });
  for (const [i, reference] of REFERENCES.entries()) {
    const quote = await app.quote(owner, { price: PRICES[i % PRICES.length][0], quantity: "1", unit: "t" });
    await ok(owner.accept(quote, { reference }));
  }
  const trades = (await ok(app.desk.get("/v1/trades"))).data;
  expect(trades.map((trade) => trade.counterpartyReference)).toEqual(REFERENCES);

  const dealer = await visit(context, undefined, { locale: "pt-BR", timezoneId: "Asia/Tokyo" });
  await dealer.open("Trades");
  expect(await openInGerman(await dealer.download("Export spreadsheet"), context)).toMatchObject(
    trades.map(({ id, bookedAt, counterpartyReference }, i) => ({
      "Trade id": id,
      "Booked (UTC)": { number: bookedAt.replace("T", " ").replace(".", ",").replace("Z", "") },
      Counterparty: "=Müller & Söhne",
      "Counterparty id": "007",
      Quantity: { number: "1" },
      Unit: "t",
      Price: PRICES[i % PRICES.length][1],
      "Their reference": counterpartyReference,
    })),
  );
});
