import { v7 } from "uuid";
import { revoke } from "../../access/revocations.ts";
import type { Cipher } from "../../platform/cipher.ts";
import { assertDefined } from "../../platform/errors.ts";
import { sql, where } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import type { Revised } from "../../platform/refreshing-cache.ts";
import { found, invalid } from "../../platform/refusal.ts";
import { withChanges } from "../../platform/schema/fields.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import { newSecret } from "../webhooks/signature.ts";
import { type LiveRelay, type NewRelay, quantityBeside, type Relay, type RelayChange } from "./relay.ts";

const COLUMNS = sql`
  id, counterparty_id as "counterpartyId", credential_id as "credentialId", event_type as "eventType",
  type_path as "typePath", token_path as "tokenPath", reference_path as "referencePath",
  quantity_path as "quantityPath", price_path as "pricePath", side_path as "sidePath", created_at as "createdAt",
  deleted_at as "deletedAt"`;

/** A relay with its secret in the clear. */
type WithSecret = Relay & { secret: string };

export async function createRelay(db: Queryable, cipher: Cipher, request: NewRelay): Promise<WithSecret> {
  const { counterpartyId, eventType, typePath, tokenPath, referencePath } = request;
  const { quantityPath = quantityBeside(tokenPath), pricePath = null, sidePath = null } = request;
  const [id, secret] = [v7(), request.secret ?? newSecret()];
  const [relay] = await db.query<Relay>(sql`
    insert into relays (id, counterparty_id, secret, credential_id, event_type, type_path, token_path, reference_path,
      quantity_path, price_path, side_path)
    select ${id}::uuid, id, ${cipher.encrypt(secret, id)}, ${v7()}::uuid, ${eventType}, ${typePath}, ${tokenPath},
      ${referencePath}, ${quantityPath}, ${pricePath}, ${sidePath}
    from counterparties where id = ${counterpartyId}
    returning ${COLUMNS}`);
  if (relay) return { ...relay, secret };
  throw invalid({ path: "counterpartyId", message: "names no counterparty" });
}

/** Sets the secret, and whatever else is given. A secret that is replaced is revoked, as a key would be. */
export async function changeRelay(
  tx: Transaction,
  cipher: Cipher,
  id: string,
  change: RelayChange,
): Promise<WithSecret> {
  const [row] = await tx.query<LiveRelay>(sql`
    select ${COLUMNS}, secret from relays where id = ${id} and deleted_at is null for no key update`);
  const old = found(row, "relay");
  const next = withChanges(old, { ...change, secret: change.secret ?? newSecret() });
  if (next.counterpartyId !== old.counterpartyId) {
    throw invalid({ path: "counterpartyId", message: "cannot change: create another relay" });
  }
  if (change.quantityPath === undefined && old.quantityPath === quantityBeside(old.tokenPath)) {
    next.quantityPath = quantityBeside(next.tokenPath);
  }
  if (next.secret !== cipher.decrypt(old.secret, old.id)) {
    await tx.query(revoke(old.credentialId));
    next.credentialId = v7();
  }
  const stored = cipher.encrypt(next.secret, old.id);
  const [relay] = await tx.query<Relay>(sql`
    update relays set secret = ${stored}, credential_id = ${next.credentialId}, event_type = ${next.eventType},
      type_path = ${next.typePath}, token_path = ${next.tokenPath}, reference_path = ${next.referencePath},
      quantity_path = ${next.quantityPath}, price_path = ${next.pricePath}, side_path = ${next.sidePath},
      revision = default
    where id = ${id} returning ${COLUMNS}`);
  return { ...assertDefined(relay), secret: next.secret };
}

/** Says whether there is such a relay that is not deleted. */
export async function lockLiveRelay(tx: Transaction, id: string): Promise<boolean> {
  return (await tx.query(sql`select from relays where id = ${id} and deleted_at is null for no key update`)).length > 0;
}

export async function deleteRelay(tx: Transaction, id: string): Promise<Relay | undefined> {
  await tx.query(sql`
    update relays set deleted_at = now(), secret = null, revision = default where id = ${id} and deleted_at is null`);
  const [relay] = await tx.query<Relay>(sql`select ${COLUMNS} from relays where id = ${id}`);
  if (relay) await tx.query(revoke(relay.credentialId));
  return relay;
}

/** A relay as it is now, deleted or not, with its secret only if that is still the given credential. */
export async function replayRelay(
  db: Queryable,
  cipher: Cipher,
  { id, credentialId }: Pick<Relay, "id" | "credentialId">,
) {
  const [relay] = await db.query<Relay & { secret: string | null }>(sql`
    select ${COLUMNS}, case when credential_id = ${credentialId} then secret end as secret from relays where id = ${id}`);
  const { secret, ...rest } = assertDefined(relay, "relay");
  return { ...rest, secret: secret && cipher.decrypt(secret, rest.id) };
}

export async function findRelay(db: Queryable, id: string): Promise<Relay | undefined> {
  return (await db.query<Relay>(sql`select ${COLUMNS} from relays where id = ${id} and deleted_at is null`))[0];
}

export function listRelays(db: Queryable, { after, limit }: PageQuery): Promise<Relay[]> {
  return db.query(sql`
    select ${COLUMNS} from relays ${where(sql`deleted_at is null`, after && sql`id > ${after}`)}
    order by id limit ${limit + 1}`);
}

export async function changedRelays(db: Queryable, after: number): Promise<Revised<LiveRelay>[]> {
  const rows = await db.query<LiveRelay & { revision: number }>(
    sql`select ${COLUMNS}, secret, revision::float8 from relays where revision > ${after}`,
  );
  return rows.map(({ revision, ...relay }) => ({
    name: relay.id,
    entry: relay.deletedAt ? undefined : relay,
    revision,
  }));
}
