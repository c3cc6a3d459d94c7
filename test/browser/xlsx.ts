import { readFile } from "node:fs/promises";
import { inflateRawSync } from "node:zlib";

function unzip(zip) {
  const files = {};
  for (let at = 0; zip.readUInt32LE(at) === 0x04034b50; ) {
    const nameEnd = at + 30 + zip.readUInt16LE(at + 26);
    const start = nameEnd + zip.readUInt16LE(at + 28);
    const end = start + zip.readUInt32LE(at + 18);
    files[zip.toString("utf8", at + 30, nameEnd)] = inflateRawSync(zip.subarray(start, end)).toString();
    at = end;
  }
  return files;
}

/** The rows of a downloaded spreadsheet, by heading. A cell is a string or a number, as the file says. Escapes stay. */
export async function rowsOf(download) {
  const files = unzip(await readFile(await download.path()));
  const texts = [...files["xl/sharedStrings.xml"].matchAll(/<t[^>]*>([^<]*)<\/t>/g)].map(([, text]) => text);
  const cellsOf = (row) =>
    [...row.matchAll(/<c r="([A-Z]+)\d+"([^>]*)><v>([^<]*)/g)].map(([, column, attributes, value]) => [
      column,
      attributes.includes('t="s"') ? texts[value] : Number(value),
    ]);
  const [, first, ...rows] = files["xl/worksheets/sheet1.xml"].split("<row ");
  const heads = Object.fromEntries(cellsOf(first));
  return rows.map((row) => Object.fromEntries(cellsOf(row).map(([column, value]) => [heads[column], value])));
}
