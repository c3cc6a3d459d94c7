import type { CallOptions, ExportFilters, Firmquote } from "../../../../client/index.ts";
import { MAX_PAGE } from "../state/list.ts";
import { take } from "../state/live.ts";
import { amount, counted } from "../text/format.ts";
import type { Rows } from "./sheets.ts";
import type { Written } from "./worker.ts";
import { startWriter } from "./writer.ts";

/** The whole file is made in the browser's memory. */
const MAX_TRADES = 100_000;

const TOO_MANY = `A spreadsheet takes up to ${amount(String(MAX_TRADES))} trades, and there are more. Narrow the filters, as with From and Before, or export CSV.`;

export type Exported = { [List in keyof Rows]: { list: List; filter: ExportFilters[List] } }[keyof Rows];

interface Options {
  signal: AbortSignal;
  onProgress(words: string): void;
}

/** Reads JSON, since CSV alters the texts that look like formulas. */
export async function exportSpreadsheet(client: Firmquote, what: Exported, options: Options): Promise<Written> {
  const { signal, onProgress } = options;
  const writer = startWriter(signal);
  const quoteIds: string[] = [];

  async function sendTrades(filter: ExportFilters["trades"]) {
    const page: Rows["trades"][] = [];
    let count = 0;
    for await (const trade of client.listTrades({ ...filter, limit: MAX_PAGE }, { signal })) {
      if (++count > MAX_TRADES) throw new Error(TOO_MANY);
      if (trade.quoteId) quoteIds.push(trade.quoteId);
      if (page.push(trade) < MAX_PAGE) continue;
      writer.send({ rows: page.splice(0) });
      onProgress(`${counted(count, "trade")} read…`);
    }
    writer.send({ rows: page });
  }

  try {
    if (what.list === "trades") await sendTrades(what.filter);
    else writer.send({ rows: await client.listBalances(what.filter, { signal }) });
    onProgress("Reading names and units…");
    const [names, units] = await Promise.all([readNames(client, { signal }), readUnits(client, quoteIds, { signal })]);
    onProgress("Writing the file…");
    writer.send({ list: what.list, lookups: { names, units } });
    return await writer.written;
  } finally {
    writer.end();
  }
}

async function readNames(client: Firmquote, options: CallOptions) {
  const counterparties = await take(Infinity, client.listCounterparties({ limit: MAX_PAGE }, options));
  return new Map(counterparties.map(({ id, name }) => [id, name]));
}

/**
 * A unit is a term of a quote, and two quotes in one instrument may differ. This walks the accepted quotes, and after
 * each page skips ahead to the next that is wanted.
 */
async function readUnits(client: Firmquote, quoteIds: string[], options: CallOptions) {
  const units = new Map<string, string>();
  const wanted = quoteIds.sort().values();
  let next = wanted.next().value;
  while (next) {
    const first = next;
    let [count, hasMore] = [0, false];
    for await (const quote of client.listQuotes(
      { status: "accepted", from: issuedAt(first), limit: MAX_PAGE },
      options,
    )) {
      if (quote.id === next && quote.unit) units.set(quote.id, quote.unit);
      while (next && next <= quote.id) next = wanted.next().value;
      // More than a page may have been issued in one millisecond.
      hasMore = ++count % MAX_PAGE === 0 && next !== first;
      if (hasMore || !next) break;
    }
    if (!hasMore) break;
  }
  return units;
}

/** A quote's id is a UUIDv7, which starts with its time. */
const issuedAt = (id: string) => new Date(Number.parseInt(id.slice(0, 8) + id.slice(9, 13), 16));
