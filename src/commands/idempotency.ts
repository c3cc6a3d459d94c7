import type { Caller } from "../access/caller.ts";
import { withoutCopies } from "../api/http/headers.ts";
import { assertDefined } from "../platform/errors.ts";
import { sql, table } from "../platform/postgres/sql.ts";
import { reading } from "../platform/postgres/statement.ts";
import type { Transaction } from "../platform/postgres/transaction.ts";
import { invalid, Refusal } from "../platform/refusal.ts";

export interface Claim {
  owner: string;
  key: string;
  /** The header as it came, where that held copies of the key. */
  joined: string | null;
  /** In hex. */
  fingerprint: string;
}

export interface StoredAnswer {
  status: number;
  answer: string;
}

const PATH = "Idempotency-Key";

/** The key in the lines of an Idempotency-Key header. Equal copies are one key, however they were joined. */
export function parseIdempotencyKey(...lines: string[]): string {
  const [key = "", ...others] = lines.map((line) => unquote(withoutCopies(line)));
  if (others.some((other) => other !== key)) throw invalid({ path: PATH, message: "is given twice, with two values" });
  if (/^[\x20-\x7e]{1,255}$/.test(key)) return key;
  throw invalid({ path: PATH, message: "must be 1 to 255 printable ASCII characters" });
}

const unquote = (text: string) => /^"((?:[^"\\]|\\["\\])*)"$/.exec(text)?.[1]?.replace(/\\(.)/g, "$1") ?? text;

/** A key belongs to the desk or to a counterparty, so it outlives the API key that first sent it. */
function ownerOf(caller: Caller): string {
  if (caller.role === "link") return `link:${caller.quoteId}`;
  return caller.counterpartyId === null ? caller.role : `counterparty:${caller.counterpartyId}`;
}

export function claimOf(caller: Caller, lines: string[], fingerprint: string): Claim {
  const [key, header] = [parseIdempotencyKey(...lines), lines.join(", ")];
  return { owner: ownerOf(caller), key, joined: unquote(header) === key ? null : header, fingerprint };
}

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
    select fingerprint, status, answer from idempotency_keys where owner = ${owner} and key in (${key}, ${joined})
    order by length(key) desc limit 1`);
  const stored = assertDefined(row, "stored answer");
  if (stored.fingerprint.toString("hex") === fingerprint) return stored;
  throw new Refusal(
    "idempotency_key_reused",
    "This key was first sent to another route or with other terms, and that request was answered. Send it unchanged to see its answer.",
  );
}

export const storeAnswer = ({ owner, key }: Claim, { status, answer }: StoredAnswer) =>
  sql`update idempotency_keys set status = ${status}, answer = ${answer} where owner = ${owner} and key = ${key}`;

// The same for many keys at once.

const claimTable = table<Claim & Partial<StoredAnswer>>("claim", {
  owner: ["text", ({ owner }) => owner],
  key: ["text", ({ key }) => key],
  fingerprint: ["text", ({ fingerprint }) => fingerprint],
  status: ["smallint", ({ status }) => (status ? String(status) : null)],
  answer: ["document", ({ answer }) => answer ?? "null"],
});

const IS_CLAIMED = sql`idempotency_keys.owner = claim.owner and idempotency_keys.key = claim.key`;

/** Takes those keys that are free, and says for each claim whether it has its key. Of copies, only one does. */
export const claimAll = (claims: Claim[]) =>
  reading(
    sql`insert into idempotency_keys (owner, key, fingerprint)
      select distinct on (owner, key) owner, key, decode(fingerprint, 'hex') from ${claimTable(claims)}
      order by owner, key on conflict do nothing returning concat_ws(' ', owner, key, encode(fingerprint, 'hex')) as name`,
    (rows: { name: string }[]) => {
      const taken = new Set(rows.map(({ name }) => name));
      return claims.map(({ owner, key, fingerprint }) => taken.delete(`${owner} ${key} ${fingerprint}`));
    },
  );

export const storeAnswers = (answers: (Claim & StoredAnswer)[]) =>
  sql`update idempotency_keys set status = claim.status, answer = claim.answer from ${claimTable(answers)} where ${IS_CLAIMED}`;

/** For requests that were refused as invalid, whose keys stay unused. */
export const releaseAll = (claims: Claim[]) =>
  sql`delete from idempotency_keys using ${claimTable(claims)} where ${IS_CLAIMED}`;
