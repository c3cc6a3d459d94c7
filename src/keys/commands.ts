import { uuid } from "../http/fields.ts";
import { Problem } from "../http/problem.ts";
import { validate } from "../http/validate.ts";
import { SetupError } from "../lib/errors.ts";
import type { Queryable } from "../lib/postgres.ts";
import { createKey, type Key, listKeys, NewKeyRequest, revokeKey } from "./store.ts";

export interface CreateOptions {
  role: string;
  counterparty?: string;
  label?: string;
  json?: boolean;
}

export async function createKeyCommand(db: Queryable, { role, counterparty, label, json }: CreateOptions) {
  try {
    const key = await createKey(db, validate(NewKeyRequest, { role, counterpartyId: counterparty, label }));
    const shown = { id: key.id, role: key.role, counterpartyId: key.counterpartyId, secret: key.secret };
    console.log(
      json ? JSON.stringify(shown) : `Created ${describeKey(key)}. Its secret is shown only now:\n${key.secret}`,
    );
  } catch (error) {
    if (error instanceof Problem) throw new SetupError(`--${error.message.replace(/^counterpartyId/, "counterparty")}`);
    throw error;
  }
}

export async function listKeysCommand(db: Queryable, { json }: { json?: boolean }) {
  const keys = await listKeys(db);
  if (json) console.log(JSON.stringify(keys));
  else console.log(keys.map(describeKey).join("\n") || "There are no keys.");
}

export async function revokeKeyCommand(db: Queryable, id: string) {
  const parsed = uuid.safeParse(id);
  const key = parsed.success ? await revokeKey(db, parsed.data) : undefined;
  if (!key) throw new SetupError("No key has that id. `firmquote keys list` shows the ids.");
  console.log(`Revoked ${describeKey(key)}. It stops working within 5 seconds.`);
}

export function describeKey({ id, role, counterpartyId, label, createdAt, revokedAt }: Key): string {
  const state = revokedAt ? `revoked ${revokedAt}` : `created ${createdAt}`;
  return `${id} (${[role, counterpartyId, label && JSON.stringify(label), state].filter(Boolean).join(", ")})`;
}
