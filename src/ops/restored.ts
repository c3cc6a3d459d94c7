import type { Env } from "../config.ts";
import { withDatabase } from "../dev/local.ts";
import { describeKey } from "../keys/commands.ts";
import { listKeys } from "../keys/store.ts";
import { certain, SetupError } from "../lib/errors.ts";
import type { Transaction } from "../lib/postgres.ts";
import { sql } from "../lib/sql.ts";
import { withBooks } from "../migrate.ts";
import { cancelPendingOrders } from "../orders/resolve.ts";
import { cancelQuotes } from "../quotes/withdraw.ts";
import { counted } from "./words.ts";

/** Makes a database that has forgotten some of its past safe to serve. It does all of it or none, and is safe to repeat. */
export async function restored(env: Env): Promise<void> {
  const { oldId, quotes, orders, keys } = await withDatabase(env, (url) =>
    withBooks(url, (postgres) => postgres.transaction(startAfresh)),
  );
  const lines = [
    `Cancelled ${counted(quotes, "open quote")} and ${counted(orders, "pending order")}. Some may have traded after the backup.`,
    `Redis keys that match {firmquote-*-${oldId.slice(0, 8)}}* are no longer read. Event cursors go on working.`,
    "The next edge or worker to start sets FIRMQUOTE_SECRET for this deployment.",
    keys.length > 0
      ? "These keys work. Revoke again any that was revoked after the backup, with `firmquote keys revoke ID`:"
      : "No key works. Make one with `firmquote keys create`.",
    ...keys.map((key) => `  ${describeKey(key)}`),
  ];
  console.log(lines.join("\n"));
}

async function startAfresh(tx: Transaction) {
  // A process that starts from here on waits for this row, and so gets the new prefix.
  const [deployment] = await tx.query<{ id: string }>(sql`select id from deployment for update`);
  await refuseIfServed(tx);
  const quotes = await cancelQuotes(tx, {}, null);
  const orders = await cancelPendingOrders(tx);
  await tx.write(
    // Events are numbered at far fewer than one a microsecond, so this floor is above every number ever handed out.
    sql`update deployment set id = gen_random_uuid(), secret_fingerprints = '{}',
      feed_floor = greatest(feed_floor, (extract(epoch from clock_timestamp()) * 1e6)::bigint)`,
    // Its notices were sent long ago.
    sql`delete from alarm_journals`,
  );
  const keys = (await listKeys(tx)).filter(({ revokedAt }) => revokedAt === null);
  return { oldId: certain(deployment).id, quotes, orders, keys };
}

/** A process that is running would go on showing results from the old Redis prefix. */
async function refuseIfServed(tx: Transaction): Promise<void> {
  const others = await tx.query(sql`
    select from pg_stat_activity
    where datname = current_database() and application_name = 'firmquote' and pid <> pg_backend_pid()`);
  if (others.length === 0) return;
  throw new SetupError(
    `An edge or a worker is still using this database (${counted(others.length, "connection")}), so nothing was changed. Stop them all, and run this again.`,
  );
}
