import { z } from "@hono/zod-openapi";
import { findKey, KeySchema } from "../../access/keys.ts";
import { lockKeysOf } from "../../access/makers.ts";
import { revoke } from "../../access/revocations.ts";
import { eventOf, recordEvent } from "../../books/events/append.ts";
import { assertDefined } from "../../platform/errors.ts";
import { sql } from "../../platform/postgres/sql.ts";
import { firstRow } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import * as shape from "../../platform/schema/shapes.ts";

export const RevokedKeySchema = z
  .object({
    ...KeySchema.shape,
    created: z.object({ keys: z.array(shape.id), webhooks: z.array(shape.id) }).openapi({
      description: "The live keys and webhooks that it made, itself or through other keys. They go on working.",
    }),
  })
  .openapi("RevokedKey");

type RevokedKey = z.output<typeof RevokedKeySchema>;

/** `readerId` is the counterparty that asks, which can revoke only its own. Revoking a key again is no error. */
export async function revokeKey(
  tx: Transaction,
  id: string,
  actor: string,
  readerId: string | null = null,
): Promise<RevokedKey | undefined> {
  const owner = (await findKey(tx, id, readerId))?.counterpartyId;
  if (owner === undefined) return undefined;
  const [, revokedNow, created] = await tx.pipeline(lockKeysOf(owner), sql`${revoke(id)} returning true`, madeBy(id));
  if (revokedNow.length > 0) {
    await recordEvent(tx, eventOf("key.revoked", assertDefined(await findKey(tx, id, owner)), actor));
  }
  return { ...assertDefined(await findKey(tx, id, readerId)), created: assertDefined(created) };
}

/** It follows revoked keys too, or whoever stole a key could hide behind one made and revoked for the purpose. */
const madeBy = (id: string) =>
  firstRow<RevokedKey["created"]>(sql`
    with recursive line (id) as (
      select ${id}::text union select api_keys.id::text from api_keys join line on created_by = line.id
    )
    select
      array(select id from line where not exists (select from revocations where credential_id = id) order by id) as keys,
      array(select id::text from webhooks where created_by in (table line) and deleted_at is null order by id) as webhooks`);
