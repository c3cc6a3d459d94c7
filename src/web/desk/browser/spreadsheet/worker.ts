// A Web Worker, in a bundle of its own. It is sent rows and answers with the file, and never sees the key.
import writeXlsxFile from "write-excel-file/universal";
import { capitalised } from "../text/format.ts";
import { type Lookups, type Rows, sheetOf } from "./sheets.ts";

/** Rows come a page at a time, since copying all of them at once would stall the console. */
export type Request = { rows: Rows[keyof Rows][] } | { list: keyof Rows; lookups: Lookups };

export interface Written {
  file: Blob;
  longAmounts: number;
}

export type Reply = Written | { failure: string };

const rows: Rows[keyof Rows][] = [];

async function write(list: keyof Rows, lookups: Lookups): Promise<Written> {
  const { data, columns, longAmounts } = sheetOf(list, rows.splice(0), lookups);
  const file = await writeXlsxFile(data, { sheet: capitalised(list), columns, stickyRowsCount: 1 }).toBlob();
  return { file, longAmounts };
}

addEventListener("message", async ({ data: request }: MessageEvent<Request>) => {
  if ("rows" in request) rows.push(...request.rows);
  else postMessage(await write(request.list, request.lookups).catch((error): Reply => ({ failure: String(error) })));
});
