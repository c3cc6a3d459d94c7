import { UUID } from "../../platform/ids.ts";
import type { Signer } from "../../platform/signer.ts";
import type { Quote } from "./quote.ts";

// A token is a quote's id and a MAC over that id and its counterparty's. It is computed when a quote is shown and is
// stored nowhere, and an edge can check it without Postgres.

type Owned = Pick<Quote, "id" | "counterpartyId">;

const MAC_LENGTH = 22;
const TOKEN = new RegExp(`^fqt_(.{36})_[\\w-]{${MAC_LENGTH}}$`);
const ANY_TOKEN = new RegExp(`fqt_[0-9a-f-]{36}_[\\w-]{${MAC_LENGTH}}`, "g");

const signed = (quoteId: string, counterpartyId: string) => `token ${quoteId} ${counterpartyId}`;

export const tokenOf = (signer: Signer, { id, counterpartyId }: Owned) =>
  `fqt_${id}_${signer.sign(signed(id, counterpartyId))}`;

export const withToken = <Q extends Owned>(signer: Signer, quote: Q) => ({ ...quote, token: tokenOf(signer, quote) });

/** The quote that a token names, whether or not it is genuine. */
export function quoteIdOf(token: string): string | null {
  const quoteId = TOKEN.exec(token)?.[1] ?? "";
  return UUID.test(quoteId) ? quoteId : null;
}

/** The quote that a token names, and whether we made that token for this counterparty under a present secret. */
export function readToken(signer: Signer, token: string, counterpartyId: string) {
  const quoteId = quoteIdOf(token);
  if (!quoteId) return null;
  return { quoteId, genuine: signer.verify(signed(quoteId, counterpartyId), token.slice(-MAC_LENGTH)) };
}

/** The first of the tokens in a text that need be no valid request. */
export function tokensIn(text: string, most: number): string[] {
  const tokens: string[] = [];
  for (const [token] of text.matchAll(ANY_TOKEN)) if (tokens.push(token) >= most) break;
  return tokens;
}
