import { z } from "@hono/zod-openapi";
import { findKey, IS_LIVE_KEY, KeySchema } from "../../access/keys.ts";
import { IS_LIVE_LINK } from "../../access/links.ts";
import { lockKeysOf } from "../../access/makers.ts";
import { revoke } from "../../access/revocations.ts";
import { eventOf, recordEvent } from "../../books/events/append.ts";
import { removeWebhook } from "../../delivery/webhooks/manage.ts";
import { assertDefined } from "../../platform/errors.ts";
import { sql } from "../../platform/postgres/sql.ts";
import { firstRow, reading } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import * as shape from "../../platform/schema/shapes.ts";
import { revokeLinks } from "../links/revoke.ts";

export const RevokedKeySchema = z
  .object({
    ...KeySchema.shape,
    created: z.object({ keys: z.array(shape.id), links: z.array(shape.id), webhooks: z.array(shape.id) }).openapi({
      description:
        "The live keys, links and webhooks that it made, itself or through other keys. They go on working, unless `cascade` has now ended them.",
    }),
  })
  .openapi("RevokedKey");

type RevokedKey = z.output<typeof RevokedKeySchema>;

interface Revocation {
  actor: string;
  /** The counterparty that asks, which can revoke only its own. */
  readerId?: string | null;
  /** Whether to end all that the key made, too. */
  cascade?: boolean | undefined;
}

/** Revoking a key again is no error, and can add the cascade. */
export async function revokeKey(
  tx: Transaction,
  id: string,
  { actor, readerId = null, cascade }: Revocation,
): Promise<RevokedKey | undefined> {
  const owner = (await findKey(tx, id, readerId))?.counterpartyId;
  if (owner === undefined) return undefined;
  await tx.query(lockKeysOf(owner));
  if (cascade) await tx.pipeline(...(await tx.run(managersAmong(id))).map((manager) => lockKeysOf(manager)));
  await revokeOne(tx, id, actor);
  const created = assertDefined((await tx.pipeline(BY_INDEX, madeBy(id)))[1]);
  if (cascade) {
    for (const key of created.keys) await revokeOne(tx, key, actor);
    await revokeLinks(tx, created.links, actor);
    for (const webhook of created.webhooks)
      await removeWebhook(tx, webhook, { counterpartyId: null, credentialId: actor });
  }
  return { ...assertDefined(await findKey(tx, id, readerId)), created };
}

async function revokeOne(tx: Transaction, id: string, actor: string): Promise<void> {
  if ((await tx.query(sql`${revoke(id)} returning true`)).length === 0) return;
  const { counterpartyId } = assertDefined(await findKey(tx, id, null));
  // Its event holds it as its owner may see it.
  await recordEvent(tx, eventOf("key.revoked", assertDefined(await findKey(tx, id, counterpartyId)), actor));
}

/** It follows revoked keys too, or whoever stole a key could hide behind one made and revoked for the purpose. */
const withLineOf = (id: string) => sql`
  with recursive line (id) as (
    select ${id}::text union select api_keys.id::text from api_keys join line on created_by = line.id
  )`;

/** The counterparties that a key gave a key with which they could be making more just now. */
const managersAmong = (id: string) =>
  reading(
    sql`${withLineOf(id)} select distinct counterparty_id as id from api_keys
      where id::text in (table line) and 'manage' = any(scopes) order by 1`,
    (rows: { id: string }[]) => rows.map((row) => row.id),
  );

/** Where one key has made nearly all links, Postgres would read them all to find another key's. */
const BY_INDEX = sql`select set_config('enable_seqscan', 'off', true)`;

const madeBy = (id: string) =>
  firstRow<RevokedKey["created"]>(sql`${withLineOf(id)} select
    array(select id::text from api_keys where id::text = any(array(table line)) and ${IS_LIVE_KEY} order by id) as keys,
    array(select id::text from (select * from links where created_by = any(array(table line)) offset 0) links
      where ${IS_LIVE_LINK} order by id) as links,
    array(select id::text from webhooks where created_by in (table line) and deleted_at is null order by id) as webhooks`);
