import { describeKey, listKeys } from "../access/keys.ts";
import { cancelPendingOrders } from "../books/orders/resolve.ts";
import { cancelEveryQuote } from "../books/quotes/end.ts";
import { cancelOpenRequests } from "../books/requests/end.ts";
import { changedRelays } from "../delivery/relays/store.ts";
import { assertDefined, SetupError } from "../platform/errors.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { sql } from "../platform/postgres/sql.ts";
import type { Transaction } from "../platform/postgres/transaction.ts";
import { counted, hostOf } from "./words.ts";

/** Makes a database that has forgotten some of its past safe to serve. It does all of it or none, and is safe to repeat. */
export async function restored(postgres: Postgres): Promise<void> {
  const { oldId, quotes, orders, keys, relays, webhooks } = await postgres.transaction(startAfresh);
  const list = (heading: string, items: string[]) => (items.length > 0 ? [`\n${heading}`, ...items].join("\n  ") : []);
  const lines = [
    `Cancelled ${counted(quotes, "open quote")} and ${counted(orders, "pending order")}. Some may have traded after the backup.`,
    `Redis keys that match {firmquote-*-${oldId.slice(0, 8)}}* are no longer read. Event cursors go on working.`,
    "The next edge or worker to start sets FIRMQUOTE_SECRET for this deployment.",
    "Relays and webhooks work only if it includes the secret of the backup: `firmquote doctor` names any that will not.",
    list("These keys work. Revoke again any that was revoked after the backup (`firmquote keys revoke ID`):", keys),
    list("These relays have the secrets of the backup. Delete or change again any that was since:", relays),
    list("These webhooks will be sent events. Delete again any that was deleted after the backup:", webhooks),
  ];
  console.log(lines.flat().join("\n"));
}

async function startAfresh(tx: Transaction) {
  // A process that starts from here on waits for this row, and so gets the new prefix.
  const [deployment] = await tx.query<{ id: string }>(sql`select id from deployment for update`);
  await refuseIfServed(tx);
  const quotes = await cancelEveryQuote(tx);
  await cancelOpenRequests(tx);
  const orders = await cancelPendingOrders(tx);
  tx.write(
    // Events are numbered at far fewer than one a microsecond, so this floor is above every number ever handed out.
    sql`update deployment set id = gen_random_uuid(), secret_fingerprints = '{}',
      feed_floor = greatest(feed_floor, (extract(epoch from clock_timestamp()) * 1e6)::bigint)`,
    // They may have traded after the backup.
    sql`delete from pending_accepts`,
    // Its notices were sent long ago.
    sql`delete from alarm_journals`,
  );
  return { oldId: assertDefined(deployment).id, quotes, orders, ...(await whatWorks(tx)) };
}

/** Any of these may have been withdrawn after the backup. */
async function whatWorks(tx: Transaction) {
  const keys = await listKeys(tx);
  const relays = (await changedRelays(tx, 0)).flatMap(({ entry }) => entry ?? []);
  const webhooks = await tx.query<{ id: string; owner: string; url: string }>(sql`
    select id, coalesce(counterparty_id, 'the desk') as owner, url from webhooks where deleted_at is null order by id`);
  return {
    keys: keys.filter(({ revokedAt }) => revokedAt === null).map(describeKey),
    relays: relays.map(({ id, counterpartyId }) => `${id} (${counterpartyId})`),
    webhooks: webhooks.map(({ id, owner, url }) => `${id} (${owner}, to ${hostOf(url)})`),
  };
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
