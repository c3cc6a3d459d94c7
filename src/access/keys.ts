import { hash } from "node:crypto";
import { z } from "@hono/zod-openapi";
import { equals, sql, where } from "../platform/postgres/sql.ts";
import type { Queryable } from "../platform/postgres/statement.ts";
import type { Revised } from "../platform/refreshing-cache.ts";
import type { PageQuery } from "../platform/schema/paging.ts";
import * as shape from "../platform/schema/shapes.ts";
import { type Caller, SCOPES } from "./caller.ts";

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
    revokedAt: shape.time.nullable(),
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
    revoked_at as "revokedAt"
  from api_keys left join revocations on credential_id = id::text`;

/** A counterparty finds only its own. */
export async function findKey(db: Queryable, id: string, readerId: string | null): Promise<Key | undefined> {
  return (
    await db.query<Key>(sql`${keysFor(readerId)} ${where(sql`id = ${id}`, equals("counterparty_id", readerId))}`)
  )[0];
}

export interface KeyFilter extends Partial<PageQuery> {
  counterpartyId?: string;
}

export function listKeys(db: Queryable, filter: KeyFilter = {}, readerId: string | null = null): Promise<Key[]> {
  const { counterpartyId, after, limit } = filter;
  return db.query(sql`
    ${keysFor(readerId)}
    ${where(equals("counterparty_id", readerId), equals("counterparty_id", counterpartyId), after && sql`id > ${after}`)}
    order by id limit ${limit ? limit + 1 : null}`);
}

/** The holders of the keys that were made or revoked after a revision, by the key's hash. */
export async function changedKeys(db: Queryable, after: number): Promise<Revised<Caller>[]> {
  const rows = await db.query<Caller & { hash: string; revoked: boolean; revision: number }>(sql`
    select hash, role, id as "credentialId", counterparty_id as "counterpartyId", scopes,
      credential_id is not null as revoked, greatest(api_keys.revision, revocations.revision)::float8 as revision
    from api_keys left join revocations on credential_id = id::text
    where api_keys.revision > ${after}
      or id::text = any(array(select credential_id from revocations where revision > ${after}))`);
  return rows.map(({ hash, revoked, revision, ...caller }) => ({
    name: hash,
    entry: revoked ? undefined : caller,
    revision,
  }));
}

export function describeKey({ id, role, counterpartyId, label, scopes, createdAt, revokedAt }: Key): string {
  const state = revokedAt ? `revoked ${revokedAt}` : `created ${createdAt}`;
  const may = (role === "desk" || scopes.length > 0) && `scopes: ${scopes.join(" ") || "none"}`;
  return `${id} (${[role, counterpartyId, label && JSON.stringify(label), state, may].filter(Boolean).join(", ")})`;
}
