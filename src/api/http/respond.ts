import type { Refusal } from "../../platform/refusal.ts";
import { problemOf } from "./problem.ts";

export const API_HEADERS = {
  // Answers hold tokens, and a cached "pending" would never end.
  "cache-control": "no-store",
  // Tells a client that this answer is ours, and not one that a gateway or a captive portal made up.
  "firmquote-api": "1",
};

/** An answer whose body is already JSON, so that a stored one goes out byte for byte. */
export function respond(
  status: number,
  json: string | Uint8Array<ArrayBuffer>,
  extra?: Record<string, string>,
): Response {
  const headers: Record<string, string> = {
    "content-type": status < 400 ? "application/json" : "application/problem+json",
    ...API_HEADERS,
    ...extra,
  };
  if (status === 401) headers["www-authenticate"] = "Bearer";
  if (status === 429 || status === 503) headers["retry-after"] = "1";
  return new Response(json, { status, headers });
}

export function refuse(refusal: Refusal): Response {
  const problem = problemOf(refusal.toJSON());
  return respond(problem.status, JSON.stringify(problem));
}
