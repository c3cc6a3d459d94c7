// Keeps a spreadsheet from running anybody's text as a formula. The console uses it too, so it imports nothing.

/** The start of a formula, after any spaces that a spreadsheet may trim, and quotes that it may take off. */
export const FORMULA = /(?:[^\S\t\r\n]|")*[=+\-@＝＋－＠]/.source;

/**
 * Where a formula could start a cell. A spreadsheet that splits on semicolons or tabs finds our quotes in the middle of
 * its cells, where they do not count, so for it a cell also starts after each of those and each line end in a text.
 */
const BREAK_BEFORE_FORMULA = new RegExp(`[;\\t\\r\\n](?=${FORMULA})`, "g");
const STARTS_AS_FORMULA = new RegExp(`^(?:[\\t\\r]|${FORMULA})`);

export const withoutFormulas = (text: string) =>
  (STARTS_AS_FORMULA.test(text) ? "'" : "") + text.replace(BREAK_BEFORE_FORMULA, "$&'");

/** Some spreadsheets split on semicolons and tabs as well as commas, and any may take a lone CR or LF for a line end. */
export const NEEDS_QUOTES = /[\r\n;\t]/;
