import type { Caller } from "../access/caller.ts";
import { isLegacy } from "../access/link-secret.ts";
import { findLinks } from "../access/links.ts";
import { appendEvents, eventOf } from "../books/events/append.ts";
import type { Log } from "../platform/log.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { sql, table } from "../platform/postgres/sql.ts";
import { NOW } from "../platform/postgres/statement.ts";
import type { Transaction } from "../platform/postgres/transaction.ts";
import { instant } from "../platform/time.ts";
import { WriteBehind } from "../platform/write-behind.ts";

interface Use {
  id: string;
  at: number;
}

/** When each key and link was last used. */
export class CredentialUses extends WriteBehind<Use> {
  constructor(postgres: Postgres, log: Log) {
    super("recording the use of keys and links", log, {
      create: (id) => ({ id, at: 0 }),
      write: (uses) => postgres.transaction((tx) => recordUses(tx, uses), "prepared"),
    });
  }

  note(caller: Caller): void {
    if (!isLegacy(caller)) this.entryOf(caller.credentialId).at = Date.now();
  }
}

const useTable = table<Use>("used", { id: ["text", ({ id }) => id], at: ["timestamptz", ({ at }) => instant(at)] });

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
  // Only a link's first use in a day is an event.
  const [links, now] = await tx.pipeline(findLinks(opened), NOW);
  if (links.length === 0) return;
  tx.write(
    ...appendEvents(
      now,
      links.map((link) => eventOf("link.opened", link, link.id)),
    ),
  );
}
