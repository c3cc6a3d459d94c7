import { parse } from "csv-parse/sync";
import { describe, expect, test } from "vitest";
import { decode, faultWords } from "../../src/web/desk/browser/import/grid.ts";
import { linksFile } from "../../src/web/desk/browser/import/links-file.ts";
import { IMPORTED, planOf } from "../../src/web/desk/browser/import/plan.ts";
import { readSheet } from "../../src/web/desk/browser/import/sheet.ts";

const lines = (...rows) => rows.join("\r\n");
const read = (sheet, context) => readSheet(typeof sheet === "string" ? sheet : decode(sheet), context);

const CLEAN = lines(
  "id,name,contact,USD limit,EUR limit",
  'acme,"Müller, Söhne",+49 30 1234,1250000.5,250300',
  "bo-2,Bo; Co,,5000,",
);
const ENTRIES = [
  { id: "acme", name: "Müller, Söhne", contact: "+49 30 1234", limits: { USD: "1250000.5", EUR: "250300" } },
  { id: "bo-2", name: "Bo; Co", contact: "", limits: { USD: "5000" } },
];
const GERMAN = lines(
  "id;name;contact;USD limit;EUR limit",
  "acme;Müller, Söhne;+49 30 1234;1.250.000,50;250.300",
  'bo-2;"Bo; Co";;5.000;',
);
const TABS = lines(
  "id\tname\tcontact\tUSD limit\tEUR limit",
  "acme\tMüller, Söhne\t+49 30 1234\t1,250,000.50\t250,300",
  "bo-2\tBo; Co\t\t5,000\t",
);
const withLimits = (usd, eur) => TABS.replace("1,250,000.50\t250,300", `${usd}\t${eur}`).replace("5,000", "5000");

test.for([
  ["a clean file", CLEAN],
  ["semicolons and decimal commas", GERMAN],
  ["copied cells with thousands separators", TABS],
  ["spaces between thousands", withLimits("1\u202f250\u202f000,5", "250 300")],
  ["apostrophes between thousands", withLimits("1’250’000.50", "250'300")],
  ["cells formatted as money", withLimits(" $1,250,000.50 ", "250,300.00 €")],
  ["codes and a dealer's k", withLimits("usd 1250000.5", "250.3k EUR")],
  ["UTF-8 with a byte-order mark", Buffer.from(`\ufeff${CLEAN}`)],
  ["a byte-order mark before a quoted heading", `\ufeff${CLEAN.replace("id", '"id"')}`],
  ["UTF-16", Buffer.from(`\ufeff${TABS}`, "utf16le")],
  ["UTF-16, big end first", Buffer.from(`\ufeff${TABS}`, "utf16le").swap16()],
  ["UTF-16 with no mark", Buffer.from(TABS, "utf16le")],
  ["Windows-1252", Buffer.from(GERMAN, "latin1")],
  ["accents apart from their letters", CLEAN.normalize("NFD")],
  ["sep=;", lines("sep=;", GERMAN)],
  ["a title", lines("Suppliers, by name, 2030, north, south;;;;", ";;;;", GERMAN)],
  ["empty rows", `\n\n${CLEAN.replaceAll("\r\n", "\n,,,,\n\n")}\n \n`],
  ["empty columns", GERMAN.replace(/^|;(?! )|$/gm, (mark) => `${mark};`).replaceAll("\r;;\n", "\r\n")],
  ["old Mac line ends", CLEAN.replaceAll("\r\n", "\r")],
  ["other letter case", CLEAN.replace(/^.*/, "ID,NAME,Contact,usd LIMIT,Eur Limit").replace("acme", "ACME")],
  ["other headings", CLEAN.replace(/^.*/, "Supplier ID,supplier_name,Contact:,Limit (USD),Credit limit in EUR")],
  ["spaces", CLEAN.replace(/,(?! )/g, " , ").replace("Bo; Co", "Bo;\u00a0 Co")],
  ["a line break in a cell", CLEAN.replace(", Söhne", ",\nSöhne")],
  ["guarded texts", TABS.replace("+49", "'+49").replace("bo-2", '="bo-2"')],
  ["a column of notes", lines(...CLEAN.split("\r\n").map((row) => `Notes,${row}`))],
])("%s reads as the clean file does", ([, sheet]) => {
  const { entries, faults } = read(sheet);
  expect(faults).toEqual([]);
  expect(entries.map(({ row, ...entry }) => entry)).toEqual(ENTRIES);
});

const HEAD = "id;name;contact;USD limit";

test.for(
  [
    [lines(HEAD, "a;A;;1,000"), "Row 2, column D: “1,000” may be 1000 or 1."],
    [lines(HEAD, "a;A;;2.415"), "Row 2, column D: “2.415” may be 2.415 or 2415."],
    [lines(HEAD, "a;A;;1,5", "b;B;;1.5", "c;C;;1.500"), "Row 4, column D: “1.500” may be"],
    [lines("Title", "", HEAD, "", "a;A;;lots"), "Row 5, column D: “lots” is not a number."],
    [lines("sep=;", HEAD, 'a;"A\nB";;1', "b;B;;1,2,3"), "Row 3, column D: “1,2,3” is not a number."],
    [lines(HEAD, "a;A;;1E+06"), "Row 2, column D: “1E+06” is not a number."],
    [lines(HEAD, "a;A;;-5"), "Row 2, column D: “-5” is below zero."],
    [lines(HEAD, "a;A;;5 €"), "Row 2, column D: “5 €” is not a sum in USD."],
    [lines(HEAD, "a;A;;5 million"), "Row 2, column D: “5 million” is not a sum in USD."],
    [lines(HEAD, "a;A;;1", "b;B;;1", " A ;C;;1"), "Row 4, column A: The id “a” is also in row 2."],
    [lines(HEAD, ";Total;;9"), "Row 2, column A: The id is empty."],
    [lines(HEAD, "a b;A;;9"), "Row 2, column A: “a b” is not an id"],
    [lines(HEAD, "a;#REF!;;9"), "Row 2, column B: “#REF!” is a spreadsheet's error."],
    [lines(HEAD, "a;M\ufffdller;;9"), "Row 2, column B: “M\ufffdller” has a broken character."],
    [lines(HEAD, `a;${"x".repeat(2001)};;9`), "Row 2, column B: It is longer than 2,000"],
    [lines(HEAD, "a;A;4,47701E+11;9"), "Row 2, column C: “4,47701E+11” has lost digits."],
    [lines("id,name,USD limit", "a,A,5,000"), "Row 2, column D: “000” is past the last heading."],
    [lines(HEAD, "a;A;;1", 'b;"B;;1', "c;C;;1"), "Row 3, column B: A quotation mark"],
    [lines(HEAD, 'a;"A;;1', 'b;"B";;1'), "Row 2, column B: A quotation mark"],
    [lines("id;name;USD limit;EUR limit", "a;A;unlimited;"), "Row 2, column C: Unlimited holds for every currency"],
    [lines("id;name;limit", "a;A;$5"), "Row 2, column C: “$5” has no currency."],
    [lines("id;name;limit;currency", "a;A;5;UDS"), "Row 2, column D: “UDS” is not a currency"],
    [lines("id;name;Old limit", "a;A;5"), "Row 1, column C: “OLD” is not a currency"],
    [lines("id;name;Limit per day in USD", "a;A;5"), "Row 1, column C: Write the heading"],
    [lines("id;name;USD limit;Limit (usd)", "a;A;5;6"), "Row 1, column D: “Limit (usd)” repeats an earlier heading."],
    ["a;A;;5", "No row has the headings."],
    [HEAD, "There is no row below the headings."],
    [HEAD + "\na;A;;1".repeat(5001), "The sheet has over 5,000 rows."],
    ["x".repeat(1_000_001), "The sheet is over 1 MB."],
  ].map(([sheet, words]) => [words, sheet]),
)("%s", ([words, sheet]) => {
  expect(read(sheet).faults.map(faultWords)).toEqual([expect.stringContaining(words)]);
});

test.for([
  ["the person's answer", lines(HEAD, "a;A;;1,000"), { mark: "." }, { USD: "1000" }],
  ["the other answer", lines(HEAD, "a;A;;1,000"), { mark: "," }, { USD: "1" }],
  ["a column of currencies", lines("id;Credit limit;Currency", "a;5;gbp"), {}, { GBP: "5" }],
  ["a currency in the cell", lines("id;limit", "a;5 CHF"), {}, { CHF: "5" }],
  ["a currency of the desk's own", lines("id;USDT limit", "a;5"), { currencies: ["USDT"] }, { USDT: "5" }],
  ["the word unlimited", lines(HEAD, "a;A;;Unlimited"), {}, "unlimited"],
  ["an empty cell", lines(HEAD, "a;A;; "), {}, {}],
])("a limit by %s", ([, sheet, context, limits]) => {
  const { faults, entries } = read(sheet, context);
  expect([faults, entries[0].limits]).toEqual([[], limits]);
});

test("a workbook is not taken for text", () => {
  expect(() => decode(Buffer.from("PK\x03\x04"))).toThrow("Save it as CSV");
});

describe("the plan", () => {
  const old = { id: "old", version: 7, name: "Old", contact: "555", creditLimits: { USD: "5", EUR: "6" } };
  const counterparties = [old, { ...old, id: "free", creditLimits: null }];
  const plan = (row, links = []) => planOf(read(lines(HEAD, row)), { counterparties, links }, "my key");

  test.for([
    ["new;New;;", { version: 0, name: "New", contact: null, creditLimits: {} }],
    ["old;;;9", { version: 7, name: "Old", contact: "555", creditLimits: { USD: "9", EUR: "6" } }],
    ["old;;;no limit", { version: 7, name: "Old", contact: "555", creditLimits: "unlimited" }],
    ["free;;;9", { version: 7, name: "Old", contact: "555", creditLimits: { USD: "9" } }],
    ["old;;;", undefined],
    ["old;Old;555;5.00", undefined],
    ["free;;;", undefined],
  ])("for %s", ([row, put]) => {
    const { steps, faults } = plan(row);
    expect([faults, steps[0].put]).toEqual([[], put]);
  });

  test("needs a name for a new counterparty", () => {
    expect(plan("new;;;5").faults.map(faultWords)).toEqual(["Row 2, column B: “new” is new, so it needs a name."]);
  });

  test("takes up again only a link that this key imported and nobody has opened", () => {
    const link = { counterpartyId: "old", label: IMPORTED, createdBy: "my key", lastUsedAt: null };
    const others = [{}, { label: "Yard" }, { createdBy: "other" }, { lastUsedAt: "2030" }, { counterpartyId: "free" }];
    const states = others.map((other) => plan("old;;;", [{ ...link, ...other }]).steps[0].link);
    expect(states).toEqual(["unopened", "held", "held", "held", "none"]);
  });
});

test("texts stay texts in the file of links", () => {
  const line = { id: "007", name: '=HYPERLINK("x");@A1', contact: "+44 7700", link: "https://a/#b", made: "2030" };
  const file = linksFile([line, { ...line, id: "12", name: "Müller, S", contact: "447700900123" }]);
  expect(file.startsWith("\ufeffid,name,contact,link,made\r\n")).toBe(true);
  expect(parse(file, { bom: true, columns: true })).toEqual([
    { ...line, id: "'007", name: `'=HYPERLINK("x");'@A1`, contact: "'+44 7700" },
    { ...line, id: "12", name: "Müller, S", contact: "'447700900123" },
  ]);
});
