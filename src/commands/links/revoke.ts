import { LEGACY_LINK } from "../../access/link-secret.ts";
import { findLinks, type Link } from "../../access/links.ts";
import { lockKeysOf } from "../../access/makers.ts";
import { appendEvents, eventOf, recordEvent } from "../../books/events/append.ts";
import { withSiblings } from "../../books/quotes/groups.ts";
import type { Quote } from "../../books/quotes/quote.ts";
import { assertDefined } from "../../platform/errors.ts";
import { timeOf } from "../../platform/ids.ts";
import { array, sql } from "../../platform/postgres/sql.ts";
import { allRows, firstRow, NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";

/** Revoking a link again changes nothing. */
export async function revokeLinks(tx: Transaction, ids: string[], actor: string): Promise<void> {
  const rows = await tx.query<{ id: string }>(sql`
    with revoked as (
      insert into revocations (credential_id) select id::text from links where id = any(${array("uuid", ids)})
      on conflict do nothing returning credential_id::uuid
    )
    update links set revision = default where id = any(array(table revoked)) returning id`);
  const [links, now] = await tx.pipeline(findLinks(rows.map(({ id }) => id)), NOW);
  tx.write(
    ...appendEvents(
      now,
      links.map((link) => eventOf("link.revoked", link, actor)),
    ),
  );
}

/** Ends every link that reaches this quote's group, whoever's it is. Standing links stay. */
export async function revokeLinksTo(tx: Transaction, quote: Quote, actor: string): Promise<Link[]> {
  const [, reaching] = await tx.pipeline(
    lockKeysOf(null),
    allRows<{ id: string }>(sql`select link_id as id from link_reach where group_id = ${quote.groupId ?? quote.id}`),
  );
  await revokeLegacyLinksTo(tx, quote, actor);
  const ids = reaching.map(({ id }) => id);
  await revokeLinks(tx, ids, actor);
  return tx.run(findLinks(ids));
}

/** Any quote of an old group may have a legacy link. A later group is spared the rows for its history, which may be long. */
async function revokeLegacyLinksTo(tx: Transaction, { id, groupId, counterpartyId }: Quote, actor: string) {
  const { isOld } = assertDefined(
    await tx.run(
      firstRow<{ isOld: boolean }>(sql`select ${timeOf(groupId ?? id)} < links_since as "isOld" from deployment`),
    ),
  );
  const revoked = await tx.query(sql`
    insert into revocations (credential_id) select ${`${LEGACY_LINK}:`} || id from quotes
    where id = any(${withSiblings([id])}) or group_id = ${isOld ? groupId : null}
    on conflict do nothing returning true`);
  if (!isOld || revoked.length === 0) return;
  const data = JSON.stringify({ quoteId: id, counterpartyId });
  await recordEvent(tx, { type: "link.revoked", subjectId: id, counterpartyId, actor, data });
}
