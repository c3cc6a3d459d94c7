import { createHash } from "node:crypto";
import { stringify } from "safe-stable-stringify";
import { certain } from "../lib/errors.ts";
import type { Transaction } from "../lib/postgres.ts";
import { sql } from "../lib/sql.ts";
import type { Caller } from "./caller.ts";
import { invalid, Problem } from "./problem.ts";

export interface Claim {
  owner: string;
  key: string;
  fingerprint: Buffer;
}

export interface StoredAnswer {
  status: number;
  answer: string;
}

export function parseIdempotencyKey(header: string): string {
  const quoted = /^"((?:[^"\\]|\\["\\])*)"$/.exec(header)?.[1];
  const key = quoted?.replace(/\\(.)/g, "$1") ?? header;
  if (/^[\x20-\x7e]{1,255}$/.test(key)) return key;
  throw invalid({ path: "Idempotency-Key", message: "must be 1 to 255 printable ASCII characters" });
}

/** A key belongs to the desk or to a counterparty, so it outlives the API key that first sent it. */
export function claimOf(caller: Caller, key: string, terms: object): Claim {
  const owner = caller.counterpartyId === null ? caller.role : `counterparty:${caller.counterpartyId}`;
  return { owner, key, fingerprint: createHash("sha256").update(stringify(terms)).digest() };
}

/**
 * Takes the key for this transaction, or gives the answer that is stored under it. If another transaction holds it,
 * the insert waits for that one to end, which is what gives simultaneous duplicates the same answer.
 */
export async function claim(tx: Transaction, { owner, key, fingerprint }: Claim): Promise<StoredAnswer | null> {
  const taken = await tx.query(sql`
    insert into idempotency_keys (owner, key, fingerprint) values (${owner}, ${key}, ${fingerprint})
    on conflict do nothing returning true`);
  if (taken.length > 0) return null;

  const [row] = await tx.query<StoredAnswer & { fingerprint: Buffer }>(sql`
    select fingerprint, status, answer from idempotency_keys where owner = ${owner} and key = ${key}`);
  const stored = certain(row, "stored answer");
  if (stored.fingerprint.equals(fingerprint)) return stored;
  throw new Problem(
    "idempotency_key_reused",
    "This key was first sent to another route or with other terms, and that request was answered. Send it unchanged to see its answer.",
  );
}

export const storeAnswer = ({ owner, key }: Claim, { status, answer }: StoredAnswer) =>
  sql`update idempotency_keys set status = ${status}, answer = ${answer} where owner = ${owner} and key = ${key}`;
