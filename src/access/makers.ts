import { advisoryLock, type Sql, sql } from "../platform/postgres/sql.ts";
import type { Transaction } from "../platform/postgres/transaction.ts";
import { Refusal } from "../platform/refusal.ts";
import type { Caller } from "./caller.ts";

// What holds for a key that makes another key, a link or a webhook.

/** Who may call the routes that change keys and webhooks, and those that read them. */
export const MANAGING = { roles: ["desk", "counterparty"], scopes: { desk: "admin", counterparty: "manage" } } as const;
export const INSPECTING = { roles: ["desk", "ops", "counterparty"], scopes: { counterparty: "manage" } } as const;

/** Of live keys, and of webhooks. The desk can give a counterparty more. */
export const QUOTA = 20;

/** Held while a party's key makes something, and while one is revoked. Makers with no quota to count share it. */
export const lockKeysOf = (counterpartyId: string | null, mode?: "shared") =>
  advisoryLock(`keys of ${counterpartyId ?? "the desk"}`, mode);

/**
 * Refuses a key that is revoked, although this edge may not have heard yet: what a revocation listed as made by that key
 * must be all that it ever made. `owned` selects what counts against a counterparty's quota.
 */
export async function admitMaker(tx: Transaction, maker: Caller, quota?: { of: string; owned: Sql }): Promise<void> {
  const [, revoked, overQuota = []] = await tx.pipeline(
    lockKeysOf(maker.counterpartyId, quota ? undefined : "shared"),
    sql`select from revocations where credential_id = ${maker.credentialId}`,
    ...(quota ? [sql`${quota.owned} offset ${QUOTA - 1} limit 1`] : []),
  );
  if (revoked.length > 0) throw new Refusal("unauthorized", "This key was revoked.");
  if (overQuota.length > 0)
    throw new Refusal("quota_exceeded", `You may have ${QUOTA} ${quota?.of}. Remove one first.`);
}

/** A counterparty makes things for itself alone, and need not name itself. */
export function ownerFor({ counterpartyId: own }: Caller, named: string | null): string | null {
  if (own === null || named === null || named === own) return own ?? named;
  throw new Refusal("forbidden", `counterpartyId must be your own, ${own}, or be left out.`);
}
