/** What an accept link names. */
export interface Link {
  /** The API's base, with any path prefix that the page is served under. */
  apiUrl: string;
  quoteId: string;
  secret: string;
}

/** Gives nothing for a link that lacks a part. Stray slashes and extra segments do no harm. */
export function parseLink({ origin, pathname, hash }: Location): Link | undefined {
  const [, prefix, quoteId] = /^(.*?)\/accept\/([\da-f-]{36})(?:\/|$)/i.exec(pathname.replace(/\/+/g, "/")) ?? [];
  // A link in a message often takes the full stop or bracket after it along.
  const secret = /^#\/*(fql_[\w-]+)/.exec(hash)?.[1];
  return quoteId && secret ? { apiUrl: origin + prefix, quoteId, secret } : undefined;
}
