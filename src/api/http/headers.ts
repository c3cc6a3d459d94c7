/** A value, then one or more copies of it after commas. Each may be in quotes. */
const COPIES = /^(("?)(.{1,600}?)\2)(?:\s*,\s*("?)\3\4)+$/;

/**
 * One copy of a header's value. A retry loop around a request builder adds its headers again on each try, and clients
 * and proxies join those with commas.
 */
export function withoutCopies(value: string): string {
  return (value.includes(",") && COPIES.exec(value)?.[1]) || value;
}
