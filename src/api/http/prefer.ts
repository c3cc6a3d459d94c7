const MAX_WAIT_SECONDS = 30;

/**
 * How long a request asks us to wait (RFC 7240), in milliseconds. As that standard says, a preference that we do not
 * understand is ignored, and of two of a kind the first counts.
 */
export function preferredWaitMs(header: string | undefined, defaultMs: number): number {
  if (!header) return defaultMs;
  const preferences = header.toLowerCase().match(/(?:[^,"]|"(?:[^"\\]|\\.?)*"?)+/g) ?? [];
  const heads = preferences.map((preference) => preference.replace(/;.*/, "").trim());
  const seconds = heads.map((head) => /^wait\s*=\s*("?)(\d+(?:\.\d+)?)\1$/.exec(head)?.[2]).find(Boolean);
  if (seconds) return Math.min(Number(seconds), MAX_WAIT_SECONDS) * 1000;
  return heads.includes("respond-async") ? 0 : defaultMs;
}
