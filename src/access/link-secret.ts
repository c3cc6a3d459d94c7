import type { Signer } from "../platform/signer.ts";
import type { Caller } from "./caller.ts";

// A link's secret names its quote and counterparty and carries a MAC over both, so, like a token, it is stored nowhere.

const SECRET = /^fql_(.{36})_([\w-]{22})_([a-z0-9_-]+)$/;

const signed = (quoteId: string, counterpartyId: string) => `link ${quoteId} ${counterpartyId}`;

export const linkSecret = (signer: Signer, quoteId: string, counterpartyId: string) =>
  `fql_${quoteId}_${signer.sign(signed(quoteId, counterpartyId))}_${counterpartyId}`;

export function linkHolder(signer: Signer, secret: string): Caller | undefined {
  const [, quoteId, mac, counterpartyId] = SECRET.exec(secret) ?? [];
  if (!quoteId || !mac || !counterpartyId || !signer.verify(signed(quoteId, counterpartyId), mac)) return undefined;
  return { role: "link", credentialId: "link", scopes: [], counterpartyId, quoteId };
}
