import { createKey, describeKey, listKeys, NewKeyRequest, revokeKey } from "../access/keys.ts";
import { SetupError } from "../platform/errors.ts";
import type { Queryable } from "../platform/postgres/statement.ts";
import { Refusal } from "../platform/refusal.ts";
import { uuid } from "../platform/schema/fields.ts";
import { validate } from "../platform/schema/validate.ts";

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
    if (error instanceof Refusal) throw new SetupError(`--${error.message.replace(/^counterpartyId/, "counterparty")}`);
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
