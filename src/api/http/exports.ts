import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { setInterval } from "node:timers/promises";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import type { Context } from "hono";
import { accepts } from "hono/accepts";
import type { Caller } from "../../access/caller.ts";
import { type CsvList, csvHeader, csvLines, LINE_END } from "../../platform/csv.ts";
import { messageOf } from "../../platform/errors.ts";
import { reportUnlessOutage } from "../../platform/internal-errors.ts";
import type { Log } from "../../platform/log.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { sql } from "../../platform/postgres/sql.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { invalid, Refusal } from "../../platform/refusal.ts";
import { within } from "../../platform/time.ts";
import type { Api } from "./api.ts";
import { API_HEADERS } from "./respond.ts";
import type { HttpEnv } from "./route.ts";

/** On one edge. Each holds a connection. */
export const MAX_EXPORTS = 4;
/** So that the desk always has room. Each counterparty may have one. */
const MAX_BY_COUNTERPARTIES = 2;
/** Few enough that writing them delays no other request by more than some milliseconds. */
const ROWS_PER_READ = 500;
/** While a reader has stalled. An edge hears of a revocation within a second, so an export breaks off within 5 s. */
const KEY_CHECK_MS = 1000;

/** While a snapshot is held, Postgres cannot clear away old rows, so no reader may keep one for long. */
const LIMITS = {
  /** For a reader to take what it was last sent. */
  stallMs: 30_000,
  totalMs: 600_000,
};

/** Its quote is never closed, so a CSV parser refuses the file, and a spreadsheet shows it. */
const BROKEN_OFF = `${LINE_END}"INCOMPLETE: this export broke off. Ask for it again.`;

export const wantsCsv = (c: Context) =>
  accepts(c, { header: "Accept", supports: ["application/json", "text/csv"], default: "" }) === "text/csv";

/** Throws once the key that asked for an export is revoked. */
type CheckKey = () => Promise<unknown>;

/** The reader has left, stalled, or run out of time. */
class Abandoned extends Error {}

/**
 * Streams lists as CSV, each from one snapshot and no faster than it is read. Only a whole export gets its last line
 * end and HTTP's last chunk.
 */
export class Exports {
  /** The counterparty of each that is under way, or null for the desk and ops. */
  readonly #running: (string | null)[] = [];

  /** `postgres` is a pool of MAX_EXPORTS connections that nothing else uses. */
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
      await this.postgres.transaction((tx) => this.#stream(tx, list, outgoing, checkKey), "snapshot");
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
    if (isFull || this.#running.length >= MAX_EXPORTS) {
      throw new Refusal("too_many_requests", "Too many exports are under way. Ask for this one again shortly.");
    }
    this.#running.push(counterpartyId);
  }

  async #stream<Row extends object>(tx: Transaction, list: CsvList<Row>, outgoing: ServerResponse, checkKey: CheckKey) {
    const { stallMs, totalMs } = this.limits;
    const deadline = performance.now() + totalMs;
    // The transaction is idle while the reader catches up. It locks no rows.
    await tx.query(sql`select set_config('idle_in_transaction_session_timeout', ${String(2 * stallMs)}, true)`);
    // Only the last row outlives this, so the rest are collected young.
    async function linesAfter(previous: Row | undefined) {
      const rows = await list.read(tx, previous, ROWS_PER_READ);
      return { last: rows.at(-1), lines: Buffer.from(LINE_END + csvLines(list, rows)) };
    }
    let page = await linesAfter(undefined);
    outgoing.writeHead(200, headersFor(list.name)).write(csvHeader(list));
    for (; page.last; page = await linesAfter(page.last)) {
      if (performance.now() > deadline) throw new Abandoned(`it took over ${totalMs / 1000} s`);
      await checkKey();
      if (!outgoing.write(page.lines)) await drained(outgoing, stallMs, checkKey);
    }
  }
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
