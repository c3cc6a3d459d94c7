import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { setInterval } from "node:timers/promises";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import type { Context } from "hono";
import type { Caller } from "../../access/caller.ts";
import { BOUNDS } from "../../platform/bounds.ts";
import { type CsvList, csvHeader, csvLines, LINE_END } from "../../platform/csv.ts";
import { messageOf } from "../../platform/errors.ts";
import { reportUnlessOutage } from "../../platform/internal-errors.ts";
import type { Log } from "../../platform/log.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { Spool } from "../../platform/postgres/spool.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { invalid, Refusal } from "../../platform/refusal.ts";
import { within } from "../../platform/time.ts";
import type { Api } from "./api.ts";
import { API_HEADERS } from "./respond.ts";
import type { HttpEnv } from "./route.ts";

/** So that the desk always has room. Each counterparty may have one. */
const MAX_BY_COUNTERPARTIES = 2;
/** Few enough that writing them delays no other request by more than some milliseconds. */
const ROWS_PER_READ = 200;
/** While a reader has stalled. An edge hears of a revocation within a second, so an export breaks off within 5 s. */
const KEY_CHECK_MS = 1000;

/** An export has a place that others are waiting for, so no reader may keep one for long. */
const LIMITS = {
  /** For a reader to take what it was last sent. */
  stallMs: 30_000,
  totalMs: 600_000,
};

/** Its quote is never closed, so a CSV parser refuses the file, and a spreadsheet shows it. */
const BROKEN_OFF = `${LINE_END}"INCOMPLETE: this export broke off. Ask for it again.`;

/** Throws once the key that asked for an export is revoked. */
type CheckKey = () => Promise<unknown>;

/** The reader has left, stalled, or run out of time. */
class Abandoned extends Error {}

/**
 * Streams lists as CSV, each from one snapshot. Only a whole export gets its last line end and HTTP's last chunk.
 *
 * While a snapshot is held, Postgres cannot clear away old rows, and everything that changes often slows down. So the
 * list is read at full speed, and spooled for a reader who is slower.
 */
export class Exports {
  /** The counterparty of each that is under way, or null for the desk and ops. */
  readonly #running: (string | null)[] = [];

  /** `postgres` is a pool that nothing else uses, with two connections for each export. */
  constructor(
    private readonly postgres: Postgres,
    private readonly api: Pick<Api, "authorize">,
    private readonly log: Log,
    private readonly limits = LIMITS,
  ) {}

  /** Until the first rows are read it can refuse, as any route does. After that, it can only break off. */
  async send<Row extends object>(
    { c, caller: { counterpartyId, role } }: { c: Context<HttpEnv>; caller: Caller },
    list: CsvList<Row>,
  ): Promise<Response> {
    refuseUnfit(c);
    if (c.env.incoming.method === "HEAD") return new Response(null, { headers: headersFor(list.name) });
    this.#admit(counterpartyId);
    const { outgoing } = c.env;
    try {
      const checkKey = () => this.api.authorize(c, [role]);
      await this.#stream(list, outgoing, checkKey);
      outgoing.end(LINE_END);
    } catch (error) {
      if (!outgoing.headersSent) throw error;
      this.log.warn({ list: list.name, counterpartyId, reason: messageOf(error) }, "an export broke off");
      if (!(error instanceof Abandoned || error instanceof Refusal))
        reportUnlessOutage(this.log, "an export failed", error);
      await within(1000, new Promise((sent) => outgoing.write(BROKEN_OFF, sent)));
      outgoing.destroy();
    } finally {
      this.#running.splice(this.#running.indexOf(counterpartyId), 1);
    }
    return RESPONSE_ALREADY_SENT;
  }

  #admit(counterpartyId: string | null): void {
    const others = this.#running.filter((id) => id !== null);
    const isFull = counterpartyId && (others.includes(counterpartyId) || others.length >= MAX_BY_COUNTERPARTIES);
    if (isFull || this.#running.length >= BOUNDS.exports) {
      throw new Refusal("too_many_requests", "Too many exports are under way. Ask for this one again shortly.");
    }
    this.#running.push(counterpartyId);
  }

  async #stream<Row extends object>(list: CsvList<Row>, outgoing: ServerResponse, checkKey: CheckKey) {
    const { stallMs, totalMs } = this.limits;
    const deadline = performance.now() + totalMs;
    const spool = new Spool(this.postgres);
    const readerDone = new AbortController();
    const filling = this.postgres.transaction((tx) => fill(spool, list, tx, readerDone.signal), "snapshot");
    const filled = filling.catch(() => {}).finally(() => spool.end());
    try {
      for await (const lines of spool.read()) {
        if (!outgoing.headersSent) outgoing.writeHead(200, headersFor(list.name));
        if (performance.now() > deadline) throw new Abandoned(`it took over ${totalMs / 1000} s`);
        await checkKey();
        if (!outgoing.write(lines)) await drained(outgoing, stallMs, checkKey);
      }
      await filling;
    } finally {
      readerDone.abort();
      await filled;
      // If this fails, a later export deletes the pages.
      await spool.close().catch(() => {});
    }
  }
}

/** The first page has the header, so nothing is sent before the first rows have been read. */
async function fill<Row extends object>(spool: Spool, list: CsvList<Row>, tx: Transaction, signal: AbortSignal) {
  // Only the last row outlives this, so the rest are collected young.
  async function spoolAfter(previous: Row | undefined) {
    const rows = await list.read(tx, previous, ROWS_PER_READ);
    const lines = rows.length > 0 ? LINE_END + csvLines(list, rows) : "";
    await spool.write(Buffer.from(previous ? lines : csvHeader(list) + lines));
    return rows.at(-1);
  }
  for (let last = await spoolAfter(undefined); last && !signal.aborted; ) last = await spoolAfter(last);
}

const headersFor = (name: string) => ({
  ...API_HEADERS,
  "content-type": "text/csv; charset=utf-8",
  "content-disposition": `attachment; filename="${name}.csv"`,
  // Otherwise nginx would collect it in a file first.
  "x-accel-buffering": "no",
});

function refuseUnfit(c: Context<HttpEnv>): void {
  const [paging] = ["after", "limit"].filter((name) => c.req.query(name) !== undefined);
  if (paging)
    throw invalid({ path: paging, message: "cannot be given with Accept: text/csv, which is the whole list" });
  if (c.env.incoming.httpVersion !== "1.0") return;
  throw new Refusal(
    "invalid_request",
    "An export needs HTTP/1.1, since HTTP/1.0 cannot show that one broke off. In nginx, set proxy_http_version 1.1.",
  );
}

async function drained(outgoing: ServerResponse, stallMs: number, checkKey: CheckKey): Promise<void> {
  if (outgoing.destroyed) throw new Abandoned("its reader left");
  const done = new AbortController();
  const next = (event: string) => once(outgoing, event, { signal: done.signal }).then(() => event);
  async function watchKey(): Promise<undefined> {
    for await (const _ of setInterval(KEY_CHECK_MS, null, { signal: done.signal })) await checkKey();
  }
  const event = await within(stallMs, Promise.race([next("drain"), next("close"), watchKey()])).finally(() =>
    done.abort(),
  );
  if (event !== "drain") throw new Abandoned(event ? "its reader left" : `it was not read for ${stallMs / 1000} s`);
}
