/** A token, a link to a quote, or a legacy link's secret. Each has its quote's id. */
const QUOTE_SECRET = /(?:fq[tl]_|\/accept\/)([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/i;
/** An API key, any other link, or a token whose id is damaged. */
const OTHER_SECRET = /fq[ktl]_.{20}|fql[a-z0-9]{20}/is;
/** Longer than any reference, and short enough for a URL. */
const MAX_LENGTH = 600;

/** What is searched for, given what was typed. It is fit to be shown and put in a URL, since it holds no secret. */
export function searchText(typed: string): string {
  const quoteId = QUOTE_SECRET.exec(typed)?.[1];
  return quoteId ?? (OTHER_SECRET.test(typed) ? "(secret removed)" : typed.slice(0, MAX_LENGTH));
}
