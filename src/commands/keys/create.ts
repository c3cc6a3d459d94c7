import { randomBytes } from "node:crypto";
import type { z } from "@hono/zod-openapi";
import { v7 } from "uuid";
import { type Caller, COMMAND_LINE, type KeyScope, SCOPES } from "../../access/caller.ts";
import { ALL_SCOPES, findKey, hashKey, IS_LIVE_KEY, KEY_ROLES } from "../../access/keys.ts";
import { admitMaker, ownerFor } from "../../access/makers.ts";
import { eventOf, recordEvent } from "../../books/events/append.ts";
import { assertDefined } from "../../platform/errors.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { array, sql } from "../../platform/postgres/sql.ts";
import { NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { invalid, Refusal } from "../../platform/refusal.ts";
import { changeable, counterpartyId, list, object, optional, text, time, word } from "../../platform/schema/fields.ts";

export const NewKeyRequest = object({
  role: word(KEY_ROLES),
  counterpartyId: optional(counterpartyId),
  label: optional(text()).openapi({ description: "A counterparty sees the labels of its keys." }),
  scopes: changeable(
    list(word(ALL_SCOPES), 20, 0).transform((given) => ALL_SCOPES.filter((scope) => given.includes(scope))),
  ).openapi({
    description:
      "Left out, a desk key has all four of the desk's, and any other has none. A desk key with none only reads.",
  }),
  expiresAt: optional(time).openapi({ description: "Left out, it lasts until it is revoked." }),
});

type Request = z.output<typeof NewKeyRequest>;
export type NewKey = Pick<Request, "role"> & Partial<Request>;

/** No key makes one that could do what it cannot, except that the desk's `admin` makes keys of the other roles. */
export async function createKey(tx: Transaction, request: Request, maker: Caller) {
  if (maker.role === "counterparty" && request.role !== "counterparty") {
    throw new Refusal("forbidden", "A counterparty can make only keys with the role counterparty.");
  }
  const counterpartyId = ownerFor(maker, request.counterpartyId);
  const lacking = scopesOf(request).filter((scope) => request.role === maker.role && !maker.scopes.includes(scope));
  if (lacking.length > 0) {
    const detail = `Your key cannot give a scope that it lacks: ${lacking.join(", ")}. Name the new key's scopes.`;
    throw new Refusal("forbidden", detail);
  }
  if (counterpartyId === maker.counterpartyId) await refuseToOutlive(tx, maker, request);
  const live = sql`select from api_keys where counterparty_id = ${maker.counterpartyId} and ${IS_LIVE_KEY}`;
  await admitMaker(tx, maker, { of: "live keys", owned: live });
  const { id, secret } = await insertKey(tx, { ...request, counterpartyId }, maker.credentialId);
  return { ...assertDefined(await findKey(tx, id, maker.counterpartyId)), secret };
}

/** Otherwise a key could renew itself. What the desk gives a counterparty is that counterparty's, and outlives its maker. */
async function refuseToOutlive(tx: Transaction, maker: Caller, { expiresAt }: Request): Promise<void> {
  const latest = (await findKey(tx, maker.credentialId, null))?.expiresAt;
  if (!latest || (expiresAt && expiresAt <= latest)) return;
  const detail = `Your key cannot make one that outlives it. Give the new key an expiresAt no later than ${latest}.`;
  throw new Refusal("forbidden", detail);
}

/** Whoever can run the command has the database, and so may make any key. */
export function createKeyByCommand(postgres: Postgres, request: NewKey) {
  return postgres.transaction(async (tx) => {
    const { id, secret } = await insertKey(tx, request, COMMAND_LINE);
    return { ...assertDefined(await findKey(tx, id, null)), secret };
  });
}

function scopesOf({ role, scopes }: NewKey): readonly KeyScope[] {
  const ofRole: readonly KeyScope[] = SCOPES[role];
  const unfit = scopes?.find((scope) => !ofRole.includes(scope));
  if (!unfit) return scopes ?? (role === "desk" ? ofRole : []);
  throw invalid({
    path: "scopes",
    message: `cannot hold ${unfit}: the role ${role} has ${ofRole.join(", ") || "none"}`,
  });
}

/** Only the hash is stored: this is the one time that the secret is known. */
async function insertKey(tx: Transaction, request: NewKey, actor: string) {
  const { role, counterpartyId = null, label = null, expiresAt = null } = request;
  const refuse = (message: string) => invalid({ path: "counterpartyId", message });
  if (role === "counterparty" && counterpartyId === null) throw refuse("is required for the role counterparty");
  if (role !== "counterparty" && counterpartyId !== null) throw refuse("is only for the role counterparty");
  const now = expiresAt && (await tx.run(NOW));
  if (now && expiresAt <= now) throw invalid({ path: "expiresAt", message: `is in the past (it is now ${now})` });
  const id = v7();
  const secret = `fqk_${randomBytes(32).toString("base64url")}`;
  await tx.query(sql`
    insert into api_keys (id, hash, role, counterparty_id, label, scopes, created_by, expires_at)
    select ${id}::uuid, ${hashKey(secret)}, ${role}, ${counterpartyId}, ${label}, ${array("text", scopesOf(request))},
      ${actor}, ${expiresAt}::timestamptz
    where ${counterpartyId}::text is null or exists (select from counterparties where id = ${counterpartyId})`);
  // Its event holds it as its owner may see it.
  const key = await findKey(tx, id, counterpartyId);
  if (!key) throw refuse("names no counterparty: create it first with PUT /v1/counterparties/{id}");
  await recordEvent(tx, eventOf("key.created", key, actor));
  return { id, secret };
}
