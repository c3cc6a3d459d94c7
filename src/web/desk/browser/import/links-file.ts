import { stringify } from "csv-stringify/browser/esm/sync";
import { NEEDS_QUOTES, withoutFormulas } from "../../../../platform/formulas.ts";

/** What a spreadsheet would turn into a number or a date, and so change: 007, a long phone number, 1e5 and 3-4. */
const NOT_KEPT = /^(0\d+|\d{12,}|\d+e\d+|\d\d?[-/]\d\d?)$/i;

export interface LinkLine {
  id: string;
  name: string;
  contact: string;
  link: string;
  made: string;
}

/** For a mail merge. Its byte-order mark makes Excel read it as UTF-8. */
export const linksFile = (lines: LinkLine[]) =>
  stringify(lines, {
    bom: true,
    header: true,
    columns: ["id", "name", "contact", "link", "made"],
    record_delimiter: "\r\n",
    quoted_match: NEEDS_QUOTES,
    cast: { string: (text) => (NOT_KEPT.test(text) ? `'${text}` : withoutFormulas(text)) },
  });
