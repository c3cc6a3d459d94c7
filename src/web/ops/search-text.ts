/** A token, or the secret in an accept link. Both start with their quote's id. */
const QUOTE_SECRET = /fq[tl]_([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/i;
/** An API key, or a token or link whose id is damaged. */
const OTHER_SECRET = /fq[ktl]_.{20}/is;
/** Longer than any reference, and short enough for a URL. */
const MAX_LENGTH = 600;

/** What is searched for, given what was typed. It is fit to be shown and put in a URL, since it holds no secret. */
export function searchText(typed: string): string {
  const quoteId = QUOTE_SECRET.exec(typed)?.[1];
  return quoteId ?? (OTHER_SECRET.test(typed) ? "(secret removed)" : typed.slice(0, MAX_LENGTH));
}
