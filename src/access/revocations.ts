import { type Sql, sql } from "../platform/postgres/sql.ts";
import { reading } from "../platform/postgres/statement.ts";
import type { Instant } from "../platform/time.ts";

/** Edges hear of a revocation within this time, unless they are cut off from Postgres. */
export const NOTICE = sql`interval '5 seconds'`;

export const revoke = (credentialId: string) =>
  sql`insert into revocations (credential_id) values (${credentialId}) on conflict do nothing`;

/** Whether what an edge received under a credential at this time (in ms) came too long after its revocation to count. */
export type CameTooLate = (credentialId: string, receivedAt: number) => boolean;

/** Gives that test for the credentials of an SQL array. Expiry needs none, since an edge that is cut off knows of it. */
export const checkRevocations = (credentialIds: Sql) =>
  reading(
    sql`select credential_id as id, revoked_at + ${NOTICE} as until
      from revocations where credential_id = any(${credentialIds})`,
    (rows: { id: string; until: Instant }[]): CameTooLate => {
      const goodUntil = new Map(rows.map(({ id, until }) => [id, Date.parse(until)]));
      return (credentialId, receivedAt) => receivedAt > (goodUntil.get(credentialId) ?? Infinity);
    },
  );
