import { type Caller, isLink } from "../access/caller.ts";
import { isLegacy } from "../access/link-secret.ts";
import { assertDefined } from "../platform/errors.ts";
import { sql } from "../platform/postgres/sql.ts";
import type { Transaction } from "../platform/postgres/transaction.ts";
import { Refusal } from "../platform/refusal.ts";

export interface IdempotencyKey {
  key: string;
  /** If the header was sent more than once, its whole value, such as `k, k`. Early releases stored answers under that. */
  joined: string | null;
}

export interface Claim extends IdempotencyKey {
  owner: string;
  /** In hex. */
  fingerprint: string;
}

export interface StoredAnswer {
  refused: boolean;
  answer: string;
}

/** The values of the column `status`. Any other that is stored means done. */
const [DONE, REFUSED] = [200, 409];

/** A key belongs to the desk or to a counterparty, so it outlives the API key that first sent it. */
function ownerOf(caller: Caller): string {
  if (isLink(caller))
    return `link:${caller.role === "link" && isLegacy(caller) ? caller.quoteId : caller.credentialId}`;
  return caller.counterpartyId === null ? caller.role : `counterparty:${caller.counterpartyId}`;
}

export const claimOf = (caller: Caller, key: IdempotencyKey, fingerprint: string): Claim => ({
  owner: ownerOf(caller),
  ...key,
  fingerprint,
});

/**
 * Takes the key for this transaction, or gives the answer that is stored under it. If another transaction holds it,
 * the insert waits for that one to end, which is what gives simultaneous duplicates the same answer.
 */
export async function claim(tx: Transaction, { owner, key, joined, fingerprint }: Claim): Promise<StoredAnswer | null> {
  const taken = await tx.query(sql`
    insert into idempotency_keys (owner, key, fingerprint) values (${owner}, ${key}, decode(${fingerprint}, 'hex'))
    on conflict do nothing returning true`);
  if (taken.length > 0) return null;

  // Databases of format 1 hold answers under joined copies too, and each must go on being given.
  const [row] = await tx.query<StoredAnswer & { fingerprint: Buffer }>(sql`
    select fingerprint, status = ${REFUSED} as refused, answer from idempotency_keys where owner = ${owner} and key in (${key}, ${joined})
    order by length(key) desc limit 1`);
  const stored = assertDefined(row, "stored answer");
  if (stored.fingerprint.toString("hex") === fingerprint) return stored;
  throw new Refusal(
    "idempotency_key_reused",
    "This key was first sent to another route or with other terms, and that request was answered. Send it unchanged to see its answer.",
  );
}

export const storeAnswer = ({ owner, key }: Claim, { refused, answer }: StoredAnswer) =>
  sql`update idempotency_keys set status = ${refused ? REFUSED : DONE}, answer = ${answer} where owner = ${owner} and key = ${key}`;
