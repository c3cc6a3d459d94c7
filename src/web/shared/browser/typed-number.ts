import type { Decimal } from "../../../client/types.ts";

/** As many as the API takes on each side of the point. */
const MAX_DIGITS = 18;
/** The zeros of the digits that phone keyboards offer: Arabic, Persian, Devanagari, Bengali, Thai and full-width. */
const ZEROS = [0x660, 0x6f0, 0x966, 0x9e6, 0xe50, 0xff10];
/** In threes, or as in India: 1,00,000. */
const GROUPED = /^[1-9]\d{0,2}(_\d{3})+$|^[1-9]\d?(_\d{2})+_\d{3}$/;
/** A whole part that is too long for a first group, and three more digits: 1500,000. */
const HALF_GROUPED = /^([1-9]\d{3,})([.,])(\d{3})$/;

/** Whether the reader's own locale writes a half as 0,5. */
export const DECIMAL_COMMA = (0.5).toLocaleString().includes(",");

/**
 * Every number that a person may have meant by this text, each as the API writes it. There is none if it is not a
 * number, and there are two for the likes of `1,000` and `1.085`, where the mark may be a decimal point or may group
 * digits. The first of two takes a point as the decimal mark, as these pages do when they write a number.
 */
export function readingsOf(typed: string, decimalComma = DECIMAL_COMMA): Decimal[] {
  if (looksLikeCells(typed)) return [];
  const text = plain(typed);
  const sign = text.startsWith("-") ? "-" : "";
  const unsigned = text.replace(/^[+-] ?/, "");
  const [, head, mark, tail] = HALF_GROUPED.exec(unsigned) ?? [];
  const groupsLoosely = (decimalMark: string) => mark && mark !== decimalMark && (mark === "," || decimalComma);
  const readings = [".", ","].flatMap(
    (decimalMark) => read(groupsLoosely(decimalMark) ? `${head}${tail}` : unsigned, decimalMark) ?? [],
  );
  return [...new Set(readings)].map((reading) => (reading === "0" ? reading : sign + reading));
}

/**
 * Whether the text is several numbers, which would otherwise read as one with grouped digits. Either a tab or a line
 * break parts them, or plain spaces do and they are as close in size as a bid and an offer.
 */
export function looksLikeCells(typed: string): boolean {
  if (/[\t-\r\u2028\u2029]|\d\s\s+\d/.test(typed.trim())) return true;
  const sizes = typed
    .trim()
    .split(" ")
    .map((part) => Number(/^[+−-]?([1-9]\d*)/.exec(Array.from(part, asciiDigit).join(""))?.[1]));
  return sizes.length > 1 && Math.max(...sizes) < 2 * Math.min(...sizes);
}

/** For a field's paste event. A field turns line breaks into spaces, so this pastes them as tabs. */
export function keepCellsApart(event: ClipboardEvent): void {
  const text = event.clipboardData?.getData("text").trim() ?? "";
  if (!/[\r\n]/.test(text)) return;
  event.preventDefault();
  const field = event.currentTarget as HTMLInputElement;
  field.value = text.replace(/[\r\n]+/g, "\t");
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

function read(text: string, decimalMark: string): Decimal | undefined {
  const [whole = "", fraction = "", ...more] = text.split(decimalMark);
  const groupMark = /[., ']/.exec(whole)?.[0];
  const groups = groupMark ? whole.split(groupMark) : [whole];
  if (more.length > 0 || !/^\d+$/.test(groups.join("") + fraction)) return undefined;
  if (groupMark && !GROUPED.test(groups.join("_"))) return undefined;

  const [integer, decimals] = [groups.join("").replace(/^0+/, ""), fraction.replace(/0+$/, "")];
  if (integer.length > MAX_DIGITS || decimals.length > MAX_DIGITS) return undefined;
  return (integer || "0") + (decimals && `.${decimals}`);
}

/** The same text in ASCII, as far as it is made of digits, signs and marks. */
function plain(typed: string): string {
  return Array.from(typed, asciiDigit)
    .join("")
    .replace(/[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]/g, "")
    .replace(/\s+/g, " ")
    .replace(/[’‘٬]/g, "'")
    .replace(/[٫．]/g, ".")
    .replace(/，/g, ",")
    .replace(/[−–－]/g, "-")
    .trim();
}

function asciiDigit(character: string): string {
  const code = character.charCodeAt(0);
  const zero = ZEROS.find((zero) => code >= zero && code <= zero + 9);
  return zero ? String(code - zero) : character;
}
