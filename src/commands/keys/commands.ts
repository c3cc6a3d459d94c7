import { findKey } from "../../access/keys.ts";
import { MANAGING } from "../../access/makers.ts";
import { found } from "../../platform/refusal.ts";
import { flag, object, uuid } from "../../platform/schema/fields.ts";
import { always, command } from "../command.ts";
import * as create from "./create.ts";
import * as revoke from "./revoke.ts";

export const createKey = command(
  { name: "createKey", ...MANAGING, idempotencyKey: "required", body: create.NewKeyRequest },
  {
    run: (tx, { body, caller }) => create.createKey(tx, body, caller),
    toStored: (key) => key.id,
    async replay(tx, id, { caller }) {
      return { ...(await findKey(tx, id, caller.counterpartyId)), lastUsedAt: null, secret: null };
    },
  },
);

export const revokeKey = command(
  {
    name: "revokeKey",
    ...MANAGING,
    idempotencyKey: "honoured",
    params: object({ id: uuid }),
    query: object({ cascade: flag.optional().openapi({ description: "Also ends all that `created` lists." }) }),
  },
  {
    isBrake: always,
    async run(tx, { params, query: { cascade }, caller }) {
      const revocation = { actor: caller.credentialId, readerId: caller.counterpartyId, cascade };
      return found(await revoke.revokeKey(tx, params.id, revocation), "key");
    },
  },
);
