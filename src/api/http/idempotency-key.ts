import type { Context } from "hono";
import type { IdempotencyKey } from "../../commands/idempotency.ts";
import { invalid, Refusal } from "../../platform/refusal.ts";
import { withoutCopies } from "./headers.ts";
import type { HttpEnv } from "./route.ts";

const PATH = "Idempotency-Key";

/** The key in the lines of an Idempotency-Key header. Equal copies are one key, however they were joined. */
export function parseIdempotencyKey(...lines: string[]): string {
  const [key = "", ...others] = lines.map((line) => unquote(withoutCopies(line)));
  if (others.some((other) => other !== key)) throw invalid({ path: PATH, message: "is given twice, with two values" });
  if (/^[\x20-\x7e]{1,255}$/.test(key)) return key;
  throw invalid({ path: PATH, message: "must be 1 to 255 printable ASCII characters" });
}

const unquote = (text: string) => /^"((?:[^"\\]|\\["\\])*)"$/.exec(text)?.[1]?.replace(/\\(.)/g, "$1") ?? text;

/** Null if the request has none. */
export function readIdempotencyKey(c: Context<HttpEnv>, required: boolean): IdempotencyKey | null {
  const lines = c.env.incoming.headersDistinct["idempotency-key"];
  if (required && !lines?.some(Boolean)) {
    throw new Refusal(
      "idempotency_key_required",
      "Send an Idempotency-Key header: a new random value for each decision, and the same one for its retries.",
    );
  }
  if (!lines) return null;
  const [key, header] = [parseIdempotencyKey(...lines), lines.join(", ")];
  return { key, joined: unquote(header) === key ? null : header };
}
