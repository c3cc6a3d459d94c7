import { COMMAND_LINE } from "../access/caller.ts";
import { describeKey, listKeys } from "../access/keys.ts";
import { createKeyByCommand, NewKeyRequest } from "../commands/keys/create.ts";
import { revokeKey } from "../commands/keys/revoke.ts";
import { SetupError } from "../platform/errors.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { Refusal } from "../platform/refusal.ts";
import { uuid } from "../platform/schema/fields.ts";
import { validate } from "../platform/schema/validate.ts";

export interface CreateOptions {
  role: string;
  counterparty?: string;
  label?: string;
  /** Separated by commas. */
  scopes?: string;
  expiresAt?: string;
  json?: boolean;
}

export async function createKeyCommand(db: Postgres, { counterparty, scopes, json, ...others }: CreateOptions) {
  try {
    const request = { ...others, counterpartyId: counterparty, scopes: scopes?.split(",").filter(Boolean) };
    const key = await createKeyByCommand(db, validate(NewKeyRequest, request));
    const shown = { id: key.id, role: key.role, counterpartyId: key.counterpartyId, secret: key.secret };
    console.log(
      json ? JSON.stringify(shown) : `Created ${describeKey(key)}. Its secret is shown only now:\n${key.secret}`,
    );
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    throw new SetupError(
      `--${error.message.replace(/^counterpartyId/, "counterparty").replace(/^expiresAt/, "expires-at")}`,
    );
  }
}

export async function listKeysCommand(db: Postgres, { json }: { json?: boolean }) {
  const keys = await listKeys(db);
  if (json) console.log(JSON.stringify(keys));
  else console.log(keys.map(describeKey).join("\n") || "There are no keys.");
}

export async function revokeKeyCommand(db: Postgres, id: string, { cascade }: { cascade?: boolean }) {
  const parsed = uuid.safeParse(id);
  const key = parsed.success
    ? await db.transaction((tx) => revokeKey(tx, parsed.data, { actor: COMMAND_LINE, cascade }))
    : undefined;
  if (!key) throw new SetupError("No key has that id. `firmquote keys list` shows the ids.");
  console.log(`Revoked ${describeKey(key)}. It stops working within 5 seconds.`);
  for (const [kind, ids] of Object.entries(key.created)) {
    if (ids.length > 0)
      console.log([`It made these ${kind}, which ${cascade ? "are ended too" : "still work"}:`, ...ids].join("\n  "));
  }
}
