import { type Sql, sql } from "../platform/postgres/sql.ts";
import { reading } from "../platform/postgres/statement.ts";
import type { Instant } from "../platform/time.ts";

/** Edges hear of a revocation within this time, unless they are cut off from Postgres. */
export const NOTICE = sql`interval '5 seconds'`;

export const revoke = (credentialId: string) =>
  sql`insert into revocations (credential_id) values (${credentialId}) on conflict do nothing`;

/** For each credential of an SQL array that is revoked, the last time (in ms) at which what arrives under it counts. */
export const goodUntil = (credentialIds: Sql) =>
  reading(
    sql`select credential_id as id, revoked_at + ${NOTICE} as until
      from revocations where credential_id = any(${credentialIds})`,
    (rows: { id: string; until: Instant }[]) => new Map(rows.map(({ id, until }) => [id, Date.parse(until)])),
  );
