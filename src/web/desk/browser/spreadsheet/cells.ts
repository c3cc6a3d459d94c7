import Big from "big.js";
import type { Cell } from "write-excel-file/universal";
import type { Decimal } from "../../../../client/index.ts";

// Each cell says what it is, so a spreadsheet has nothing to guess from its locale.

/** A spreadsheet's number is a double, which holds any decimal of this many digits. */
const MAX_DIGITS = 15;

export const fitsNumber = (decimal: Decimal) => Big(decimal).c.length <= MAX_DIGITS;

/** Shown with all of its decimals. An amount that a number would round is a marked text instead. */
export function decimalCell(decimal: Decimal): Cell {
  if (!fitsNumber(decimal)) return { value: decimal, format: "@", align: "right", backgroundColor: "#FFF2CC" };
  const [, fraction] = decimal.split(".");
  return { value: Number(decimal), format: fraction ? `#,##0.${"0".repeat(fraction.length)}` : "#,##0" };
}

/** In UTC: a cell has no zone, and local time has an hour twice each autumn. */
export const timeCell = (time: string): Cell => ({ value: new Date(time), format: "yyyy-mm-dd hh:mm:ss.000" });

/** What XML or the library would drop or change, and an underscore that would be read as the start of an escape. */
const NEEDS_ESCAPE = /[^\P{Cc}\t\n\x85]|[\p{Noncharacter_Code_Point}\uFFFD]|_(?=x[\dA-Fa-f])/gu;

/** The file format's own escape. LibreOffice reads it back where XML forbids the character, and otherwise shows it. */
const escaped = (character: string) =>
  character.replace(/[\s\S]/g, (unit) => `_x${unit.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}_`);

/** For what somebody typed. The format keeps `007` and `=1+1` as texts even if the cell is edited. */
export function textCell(text: string | null | undefined): Cell {
  if (!text) return null;
  // The library looks texts up in a plain object, where `constructor` would be there already. It later drops the NUL.
  const value = text in Object.prototype ? `${text}\0` : text.replace(NEEDS_ESCAPE, escaped);
  return { value, format: "@" };
}
