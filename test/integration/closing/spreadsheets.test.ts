// A spreadsheet splits on the separator of its locale, and heeds a quote only at the start of a cell.
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { expect, test } from "vitest";
import { csvLines } from "../../../src/platform/csv.ts";
import { ok } from "../../support/caller.ts";
import { deployForFile } from "../../support/helpers.ts";
import { HAS_PYTHON, runPython } from "../../support/python.ts";

const SEPARATORS = { comma: ",", semicolon: ";", tab: "\t" };
const FORMULA = /^\s*[=+\-@＝＋－＠]/;
const TEXTS = ["x;=1+1;y", "x\t=1+1\ty", "x,=1+1,y", "x\n=1+1", "x\r@SUM(1)", 'x;"=1+1"', "x; +1", ";-1;＝1", " =1"];

const PARSERS = {
  "csv-parse": (files, delimiter) =>
    files.map((file) =>
      parse(file, {
        delimiter,
        record_delimiter: ["\r\n", "\n", "\r"],
        relax_quotes: true,
        relax_column_count: true,
        skip_records_with_error: true,
      }),
    ),
  ...(HAS_PYTHON && {
    "Python's csv": (files, delimiter) =>
      runPython(
        `import csv, io
print(json.dumps([list(csv.reader(io.StringIO(file, newline=""), delimiter=input["delimiter"])) for file in input["files"]]))`,
        { files, delimiter },
      ),
  }),
};

const app = await deployForFile();
const owner = await app.counterparty();
for (const text of TEXTS) {
  const quote = await app.quote(owner, { instrument: "X;=1+1", description: text });
  await ok(owner.accept(quote, { reference: text, metadata: { [text]: text } }));
}
const exported = async (list) => (await app.desk.get(`/v1/${list}`, { headers: { accept: "text/csv" } })).text;
const exports = await Promise.all(["trades", "accepts", "events"].map(exported));

const anyText = fc.string({ unit: fc.constantFrom(...`=+-@＝;,\t\r\n"' \u00a0x\\`), maxLength: 6 });
const anyRow = fc.record({ first: anyText, json: fc.dictionary(anyText, anyText, { maxKeys: 2 }), last: anyText });
const tables = fc.sample(fc.array(anyRow, { minLength: 2, maxLength: 2 }), { numRuns: 2000, seed: 1 });
const generated = tables.map((rows) => csvLines({ columns: ["first", "json", "last"] }, rows));

test.for(Object.keys(PARSERS).flatMap((parser) => Object.keys(SEPARATORS).map((separator) => [parser, separator])))(
  "no cell is a formula when %s splits on each %s",
  async ([parser, separator]) => {
    const sheets = await PARSERS[parser]([...exports, ...generated], SEPARATORS[separator]);
    expect(sheets[0].length).toBeGreaterThan(TEXTS.length);
    expect(
      sheets
        .flat(2)
        .filter((cell) => FORMULA.test(cell))
        .slice(0, 5),
    ).toEqual([]);
  },
);

test("a reader that splits on commas gets objects exactly, and text with nothing added but apostrophes", () => {
  const rows = parse(exports[0], { columns: true, bom: true });
  expect(rows.map((row) => JSON.parse(row.metadata))).toEqual(TEXTS.map((text) => ({ [text]: text })));
  expect(rows.map((row) => row.counterpartyReference.replaceAll("'", ""))).toEqual(TEXTS);
  expect(rows.slice(0, 3).map((row) => row.counterpartyReference)).toEqual(["x;'=1+1;y", "x\t'=1+1\ty", "x,=1+1,y"]);
});
