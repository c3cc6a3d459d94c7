import { type Caller, isLink } from "../../access/caller.ts";
import { isLegacy } from "../../access/link-secret.ts";
import { findLinks } from "../../access/links.ts";
import { appendEvents, eventOf } from "../../books/events/append.ts";
import { every, type Running } from "../../platform/every.ts";
import type { Log } from "../../platform/log.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { sql, table } from "../../platform/postgres/sql.ts";
import { NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { instant } from "../../platform/time.ts";

const WRITE_MS = 1000;
/** A link's first use is written at once, and then its latest this often. */
const REST_MS = 10_000;

type Use = [linkId: string, at: number];

/** Notes in memory when links are used, and writes that for all of them at once. */
export class LinkUses implements Running {
  readonly #unwritten = new Map<string, number>();
  /** When each link that is resting was written, by `performance.now()`. */
  readonly #written = new Map<string, number>();
  readonly #loop: Running;

  constructor(
    private readonly postgres: Postgres,
    log: Log,
  ) {
    this.#loop = every(WRITE_MS, "recording the use of links", log, () => this.#write());
  }

  /** Passes the caller on. */
  note(caller: Caller | undefined): Caller | undefined {
    if (caller && isLink(caller) && !isLegacy(caller)) this.#unwritten.set(caller.credentialId, Date.now());
    return caller;
  }

  close(): Promise<void> {
    return this.#loop.close();
  }

  async #write(): Promise<void> {
    const now = performance.now();
    for (const [id, at] of this.#written) if (now - at >= REST_MS) this.#written.delete(id);
    const due = [...this.#unwritten].filter(([id]) => !this.#written.has(id));
    if (due.length === 0) return;
    await this.postgres.transaction((tx) => recordUses(tx, due), "prepared");
    for (const [id, at] of due) {
      this.#written.set(id, now);
      if (this.#unwritten.get(id) === at) this.#unwritten.delete(id);
    }
  }
}

const useTable = table<Use>("used", { id: ["text", ([id]) => id], at: ["timestamptz", ([, at]) => instant(at)] });

/** In one order, so that two edges cannot deadlock. */
async function recordUses(tx: Transaction, uses: Use[]): Promise<void> {
  const rows = await tx.query<{ id: string; opened: boolean }>(sql`
    insert into credential_uses as earlier (credential_id, last_used_at, opened_at)
    select id, at, at from ${useTable(uses)} order by id
    on conflict (credential_id) do update set last_used_at = excluded.last_used_at, opened_at = case
      when earlier.opened_at < date_trunc('day', excluded.opened_at, 'UTC') then excluded.opened_at else earlier.opened_at end
    where earlier.last_used_at < excluded.last_used_at
    returning credential_id as id, opened_at = last_used_at as opened`);
  const opened = rows.flatMap(({ id, opened }) => (opened ? id : []));
  if (opened.length === 0) return;
  const [links, now] = await tx.pipeline(findLinks(opened), NOW);
  tx.write(
    ...appendEvents(
      now,
      links.map((link) => eventOf("link.opened", link, link.id)),
    ),
  );
}
