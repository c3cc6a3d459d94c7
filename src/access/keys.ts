import { hash } from "node:crypto";
import { z } from "@hono/zod-openapi";
import { equals, sql, where } from "../platform/postgres/sql.ts";
import type { Queryable } from "../platform/postgres/statement.ts";
import type { Revised } from "../platform/refreshing-cache.ts";
import type { PageQuery } from "../platform/schema/paging.ts";
import * as shape from "../platform/schema/shapes.ts";
import { type Caller, type Credential, SCOPES } from "./caller.ts";

export const KEY_ROLES = ["desk", "counterparty", "ops"] as const;
export const ALL_SCOPES = [...SCOPES.desk, ...SCOPES.counterparty] as const;

export const KeySchema = z
  .object({
    id: shape.id,
    role: z.enum(KEY_ROLES),
    counterpartyId: shape.counterpartyId.nullable(),
    label: z.string().nullable(),
    scopes: z.array(z.enum(ALL_SCOPES)),
    createdAt: shape.time,
    createdBy: z.string().nullable().openapi({
      description:
        "The id of the key that made it, or `cli`. Null if that was not recorded. A counterparty sees `desk` unless it was one of its own keys.",
    }),
    expiresAt: shape.time.nullable(),
    revokedAt: shape.time.nullable(),
    lastUsedAt: shape.time.nullable().openapi({ description: "At most 15 seconds behind." }),
  })
  .openapi("Key");

export type Key = z.output<typeof KeySchema>;

/** A key has 256 random bits, so a fast hash is enough. */
export const hashKey = (secret: string) => hash("sha256", secret);

/** `readerId` is the counterparty that asks, or null for the desk and ops. */
const keysFor = (readerId: string | null) => sql`
  select id, role, counterparty_id as "counterpartyId", label, scopes, created_at as "createdAt",
    case when ${readerId}::text is null or exists (
      select from api_keys maker where maker.id::text = api_keys.created_by and maker.counterparty_id = ${readerId}
    ) then created_by else 'desk' end as "createdBy",
    expires_at as "expiresAt", revoked_at as "revokedAt",
    (select last_used_at from credential_uses uses where uses.credential_id = id::text) as "lastUsedAt"
  from api_keys left join revocations on credential_id = id::text`;

/** A condition for the keys that work. */
export const IS_LIVE_KEY = sql`(coalesce(api_keys.expires_at > now(), true)
  and not exists (select from revocations where credential_id = api_keys.id::text))`;

/** A counterparty finds only its own. */
export async function findKey(db: Queryable, id: string, readerId: string | null): Promise<Key | undefined> {
  return (
    await db.query<Key>(sql`${keysFor(readerId)} ${where(sql`id = ${id}`, equals("counterparty_id", readerId))}`)
  )[0];
}

export interface KeyFilter extends Partial<PageQuery> {
  counterpartyId?: string;
  onlyLive?: boolean;
}

export function listKeys(db: Queryable, filter: KeyFilter = {}, readerId: string | null = null): Promise<Key[]> {
  const { counterpartyId, onlyLive, after, limit } = filter;
  return db.query(sql`
    ${keysFor(readerId)}
    ${where(equals("counterparty_id", readerId), equals("counterparty_id", counterpartyId), onlyLive && IS_LIVE_KEY, after && sql`id > ${after}`)}
    order by id limit ${limit ? limit + 1 : null}`);
}

/** The keys that were made or revoked after a revision, by their hashes, in the order of those changes. */
export async function changedKeys(db: Queryable, after: number): Promise<Revised<Credential>[]> {
  const rows = await db.query<Caller & Omit<Credential, "holder"> & { hash: string; revision: number }>(sql`
    select hash, role, id as "credentialId", counterparty_id as "counterpartyId", scopes,
      1000 * date_part('epoch', expires_at) as "expiresAt", credential_id is not null as "isRevoked",
      greatest(api_keys.revision, revocations.revision)::float8 as revision
    from api_keys left join revocations on credential_id = id::text
    where api_keys.revision > ${after}
      or id::text = any(array(select credential_id from revocations where revision > ${after}))
    order by revision`);
  return rows.map(({ hash, expiresAt, isRevoked, revision, ...holder }) => ({
    name: hash,
    entry: { holder, expiresAt, isRevoked },
    revision,
  }));
}

export function describeKey(key: Key): string {
  const { id, role, counterpartyId, label, scopes, createdAt, expiresAt, revokedAt, lastUsedAt } = key;
  const facts = [
    role,
    counterpartyId,
    label && JSON.stringify(label),
    revokedAt ? `revoked ${revokedAt}` : `created ${createdAt}`,
    expiresAt && !revokedAt && `${Date.parse(expiresAt) > Date.now() ? "expires" : "expired"} ${expiresAt}`,
    lastUsedAt && `last used ${lastUsedAt}`,
    (role === "desk" || scopes.length > 0) && `scopes: ${scopes.join(" ") || "none"}`,
  ];
  return `${id} (${facts.filter(Boolean).join(", ")})`;
}
