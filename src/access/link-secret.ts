import type { Signer } from "../platform/signer.ts";
import type { QuoteLinkHolder } from "./caller.ts";

// The links of releases up to 0.2.0. Such a secret names its quote and counterparty and carries a MAC over both, so it is
// stored nowhere. It reaches that quote alone, and its holder can ask for the secrets of that quote's siblings.

/** They all act under this one id. */
export const LEGACY_LINK = "link";

export const isLegacy = ({ credentialId }: { credentialId: string }) => credentialId === LEGACY_LINK;

/** The name under which a credential that acts on this quote is revoked. */
export const revocationIdOf = (credentialId: string, quoteId: string) =>
  isLegacy({ credentialId }) ? `${LEGACY_LINK}:${quoteId}` : credentialId;

const SECRET = /^fql_(.{36})_([\w-]{22})_([a-z0-9_-]+)$/;

const signed = (quoteId: string, counterpartyId: string) => `link ${quoteId} ${counterpartyId}`;

export const linkSecret = (signer: Signer, quoteId: string, counterpartyId: string) =>
  `fql_${quoteId}_${signer.sign(signed(quoteId, counterpartyId))}_${counterpartyId}`;

export function linkHolder(signer: Signer, secret: string): QuoteLinkHolder | undefined {
  const [, quoteId, mac, counterpartyId] = SECRET.exec(secret) ?? [];
  if (!quoteId || !mac || !counterpartyId || !signer.verify(signed(quoteId, counterpartyId), mac)) return undefined;
  return { role: "link", credentialId: LEGACY_LINK, scopes: [], counterpartyId, quoteId };
}
