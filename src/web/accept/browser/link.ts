import { v5 } from "uuid";

/** What a link names. */
export interface Link {
  /** The API's base, with any path prefix that the page is served under. */
  apiUrl: string;
  secret: string;
  /** The quote in its path, if it has one. */
  quoteId: string | undefined;
}

const UUID = "[\\da-f]{8}-[\\da-f-]{27}";
/** A prefix can have `/accept/` in it too. */
const PATH = new RegExp(`^(.*?)/accept/((?:${UUID}|%|fql|$).*)`, "i");
const SECRET = /fql[a-z\d]{28}/i;
/** Of a link from release 0.2.0 or earlier. A chat app may have taken its underscores for italics. */
const LEGACY_SECRET = new RegExp(`fql_?(${UUID})_?([\\w-]{22})_?([a-z\\d][\\w-]*)`);

/** Finds the secret wherever it has ended up: mail filters and chat apps escape, drop and add marks. */
export function parseLink(href: string): Link | undefined {
  const { origin, pathname, search, hash } = new URL(href);
  const [, prefix, path = ""] = PATH.exec(`${pathname}/`.replace(/\/+/g, "/")) ?? [];
  const text = (path + search + hash)
    .replace(/%(?:25)*([\da-f]{2})/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)))
    .replace(/\\|[^!-~]/g, "");
  const legacy = LEGACY_SECRET.exec(text)?.slice(1);
  const secret = legacy ? `fql_${legacy.join("_")}` : SECRET.exec(text)?.[0].toLowerCase();
  if (prefix === undefined || !secret) return undefined;
  return { apiUrl: origin + prefix, secret, quoteId: new RegExp(UUID).exec(text.toLowerCase())?.[0] };
}

const LINKS = "6d1f0c3e-52b7-4c0a-8e6d-93a4b7f1c258";

/** Tells links apart in storage. The secret cannot be had from it. */
export const fingerprintOf = ({ secret }: Link) => v5(secret, LINKS);
