import { randomUUID } from "node:crypto";
import { COMMAND_LINE } from "../access/caller.ts";
import { describeKey, listKeys } from "../access/keys.ts";
import { findLinksWhere, IS_LIVE_LINK } from "../access/links.ts";
import { appendEvents, EVERYONE } from "../books/events/append.ts";
import { cancelPendingOrders } from "../books/orders/resolve.ts";
import { cancelEveryQuote } from "../books/quotes/end.ts";
import { cancelOpenRequests } from "../books/requests/end.ts";
import { changedRelays } from "../delivery/relays/store.ts";
import { assertDefined, SetupError } from "../platform/errors.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { sql } from "../platform/postgres/sql.ts";
import { NOW } from "../platform/postgres/statement.ts";
import type { Transaction } from "../platform/postgres/transaction.ts";
import { time } from "../platform/schema/fields.ts";
import type { Instant } from "../platform/time.ts";
import { ProcessWatch } from "./processes.ts";
import { counted, hostOf } from "./words.ts";

/** Edges and workers leave a witness twice a second. After this long with none, they have stopped. */
const SILENCE_MS = 2500;
/** A transaction that the backup lacks may have begun, and stamped its rows, a while before the backup's last. */
const IN_FLIGHT = "1 minute";

/** Makes a database that has forgotten some of its past safe to serve. It does all of it or none, and is safe to repeat. */
export async function restored(postgres: Postgres, lostSince?: Instant): Promise<void> {
  const done = await postgres.transaction((tx) => startAfresh(tx, lostSince));
  const { oldId, since, quotes, orders, keys, links, relays, webhooks } = done;
  const list = (heading: string, items: string[]) => (items.length > 0 ? [`\n${heading}`, ...items].join("\n  ") : []);
  const lines = [
    `Cancelled ${counted(quotes, "open quote")} and ${counted(orders, "pending order")}. Some may have traded after the backup.`,
    `A books.restored event tells every counterparty to reconcile from ${since}.`,
    `Redis keys that match {firmquote-*-${oldId.slice(0, 8)}}* are no longer read. Event cursors go on working.`,
    "Restart any edge or worker that is still running. The next to start sets FIRMQUOTE_SECRET for this deployment.",
    "Relays and webhooks work only if it includes the secret of the backup: `firmquote doctor` names any that will not.",
    list("These keys work. Revoke again any that was revoked after the backup (`firmquote keys revoke ID`):", keys),
    list(
      "These standing links work. Revoke again any that was revoked after the backup, and replace any made since:",
      links,
    ),
    list("These relays have the secrets of the backup. Delete or change again any that was since:", relays),
    list("These webhooks will be sent events. Delete again any that was deleted after the backup:", webhooks),
  ];
  console.log(lines.flat().join("\n"));
}

export function readSince(text: string | undefined): Instant | undefined {
  const { success, data } = time.optional().safeParse(text);
  if (!success) throw new SetupError("--since is not a time. Write one such as 2030-01-31T09:30:00Z.");
  return data;
}

async function startAfresh(tx: Transaction, lostSince: Instant | undefined) {
  const [deployment] = await tx.query<{ id: string }>(sql`select id from deployment for update`);
  await refuseIfServed(tx);
  const since = lostSince ?? (await lastKnownTime(tx));
  const id = randomUUID();
  const quotes = await cancelEveryQuote(tx);
  await cancelOpenRequests(tx);
  const orders = await cancelPendingOrders(tx);
  tx.write(
    // Events are numbered at far fewer than one a microsecond, so this floor is above every number ever handed out.
    sql`update deployment set id = ${id}, origin_id = coalesce(origin_id, id), secret_fingerprints = '{}',
      feed_floor = greatest(feed_floor, (extract(epoch from clock_timestamp()) * 1e6)::bigint)`,
    // They may have traded after the backup.
    sql`delete from pending_accepts`,
    // Its notices were sent long ago.
    sql`delete from alarm_journals`,
  );
  await announce(tx, id, since);
  return { oldId: assertDefined(deployment).id, since, quotes, orders, ...(await whatWorks(tx)) };
}

/** A backup from before there were witnesses goes by its events. */
async function lastKnownTime(tx: Transaction): Promise<Instant> {
  const [row] = await tx.query<{ time: Instant }>(sql`
    select coalesce((select max(written_at) from witnesses) - ${IN_FLIGHT}::interval, (select min(since) from restores),
      (select max(occurred_at) from events) - ${IN_FLIGHT}::interval, 'epoch') as time`);
  return assertDefined(row).time;
}

async function announce(tx: Transaction, deploymentId: string, since: Instant): Promise<void> {
  const now = await tx.run(NOW);
  const data = JSON.stringify({ since });
  tx.write(
    sql`insert into restores (deployment_id, restored_at, since) values (${deploymentId}, ${now}, ${since})`,
    ...appendEvents(now, [
      { type: "books.restored", subjectId: deploymentId, counterpartyId: EVERYONE, actor: COMMAND_LINE, data },
    ]),
  );
}

/** Any of these may have been withdrawn after the backup. */
async function whatWorks(tx: Transaction) {
  const keys = await listKeys(tx, { onlyLive: true });
  const links = await tx.run(findLinksWhere(sql`quote_id is null and ${IS_LIVE_LINK}`));
  const relays = (await changedRelays(tx, 0)).flatMap(({ entry }) => entry ?? []);
  const webhooks = await tx.query<{ id: string; owner: string; url: string }>(sql`
    select id, coalesce(counterparty_id, 'the desk') as owner, url from webhooks where deleted_at is null order by id`);
  return {
    keys: keys.map(describeKey),
    links: links.map(({ id, counterpartyId }) => `${id} (${counterpartyId})`),
    relays: relays.map(({ id, counterpartyId }) => `${id} (${counterpartyId})`),
    webhooks: webhooks.map(({ id, owner, url }) => `${id} (${owner}, to ${hostOf(url)})`),
  };
}

/** A new id stops every process that is running, so this is refused while any trades. */
async function refuseIfServed(tx: Transaction): Promise<void> {
  const serving = await (await ProcessWatch.start(tx)).findServing(SILENCE_MS);
  if (!serving) return;
  throw new SetupError(
    `An edge or a worker is still using this database, so nothing was changed. Stop them all, and run this again. Found ${serving}.`,
  );
}
