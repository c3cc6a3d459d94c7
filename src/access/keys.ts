import { hash, randomBytes } from "node:crypto";
import { z } from "@hono/zod-openapi";
import { v7 } from "uuid";
import type { Caller } from "../platform/caller.ts";
import { assertDefined } from "../platform/errors.ts";
import { sql, where } from "../platform/postgres/sql.ts";
import type { Queryable } from "../platform/postgres/statement.ts";
import type { Revised } from "../platform/refreshing-cache.ts";
import { invalid } from "../platform/refusal.ts";
import { counterpartyId, object, optional, text, word } from "../platform/schema/fields.ts";
import type { PageQuery } from "../platform/schema/paging.ts";
import * as shape from "../platform/schema/shapes.ts";
import { revoke } from "./revocations.ts";

const KEY_ROLES = ["desk", "counterparty", "ops"] as const;

export const KeySchema = z
  .object({
    id: shape.id,
    role: z.enum(KEY_ROLES),
    counterpartyId: shape.counterpartyId.nullable(),
    label: z.string().nullable(),
    createdAt: shape.time,
    revokedAt: shape.time.nullable(),
  })
  .openapi("Key");

export const NewKeyRequest = object({
  role: word(KEY_ROLES),
  counterpartyId: optional(counterpartyId),
  label: optional(text()),
});

export type Key = z.output<typeof KeySchema>;
export type NewKey = Pick<Key, "role"> & Partial<Pick<Key, "counterpartyId" | "label">>;

/** A key has 256 random bits, so a fast hash is enough. */
export const hashKey = (secret: string) => hash("sha256", secret);

const KEYS = sql`
  select id, role, counterparty_id as "counterpartyId", label, created_at as "createdAt", revoked_at as "revokedAt"
  from api_keys left join revocations on credential_id = id::text`;

/** Only the hash is stored: this is the one time that the secret is known. */
export async function createKey(db: Queryable, { role, counterpartyId = null, label = null }: NewKey) {
  const refuse = (message: string) => invalid({ path: "counterpartyId", message });
  if (role === "counterparty" && counterpartyId === null) throw refuse("is required for the role counterparty");
  if (role !== "counterparty" && counterpartyId !== null) throw refuse("is only for the role counterparty");
  const id = v7();
  const secret = `fqk_${randomBytes(32).toString("base64url")}`;
  const created = await db.query(sql`
    insert into api_keys (id, hash, role, counterparty_id, label)
    select ${id}::uuid, ${hashKey(secret)}, ${role}, ${counterpartyId}, ${label}
    where ${counterpartyId}::text is null or exists (select from counterparties where id = ${counterpartyId})
    returning true`);
  if (created.length === 0) throw refuse("names no counterparty: create it first with PUT /v1/counterparties/{id}");
  return { ...assertDefined(await findKey(db, id)), secret };
}

export async function findKey(db: Queryable, id: string): Promise<Key | undefined> {
  return (await db.query<Key>(sql`${KEYS} where id = ${id}`))[0];
}

export function listKeys(db: Queryable, query?: PageQuery): Promise<Key[]> {
  return db.query(sql`
    ${KEYS} ${where(query?.after && sql`id > ${query.after}`)} order by id limit ${query ? query.limit + 1 : null}`);
}

export async function revokeKey(db: Queryable, id: string): Promise<Key | undefined> {
  if (!(await findKey(db, id))) return undefined;
  await db.query(revoke(id));
  return findKey(db, id);
}

/** The holders of the keys that were made or revoked after a revision, by the key's hash. */
export async function changedKeys(db: Queryable, after: number): Promise<Revised<Caller>[]> {
  const rows = await db.query<Caller & { hash: string; revoked: boolean; revision: number }>(sql`
    select hash, role, id as "credentialId", counterparty_id as "counterpartyId", credential_id is not null as revoked,
      greatest(api_keys.revision, revocations.revision)::float8 as revision
    from api_keys left join revocations on credential_id = id::text
    where api_keys.revision > ${after}
      or id::text = any(array(select credential_id from revocations where revision > ${after}))`);
  return rows.map(({ hash, revoked, revision, ...caller }) => ({
    name: hash,
    entry: revoked ? undefined : caller,
    revision,
  }));
}

export function describeKey({ id, role, counterpartyId, label, createdAt, revokedAt }: Key): string {
  const state = revokedAt ? `revoked ${revokedAt}` : `created ${createdAt}`;
  return `${id} (${[role, counterpartyId, label && JSON.stringify(label), state].filter(Boolean).join(", ")})`;
}
