import type { OutgoingHttpHeaders } from "node:http";
import { fieldsOf } from "./facts.ts";

// The answers that the proxy makes up.

export interface Answer {
  status: number;
  headers: OutgoingHttpHeaders;
  body: string;
}

export function json(status: number, body: object, headers?: OutgoingHttpHeaders): Answer {
  const type = status < 400 ? "application/json" : "application/problem+json";
  return {
    status,
    headers: { "content-type": type, "cache-control": "no-store", "firmquote-api": "1", ...headers },
    body: JSON.stringify(body),
  };
}

function problem(status: number, code: string, title: string, headers?: OutgoingHttpHeaders) {
  return (detail: string) =>
    json(status, { type: `urn:firmquote:problem:${code}`, title, status, code, detail }, headers);
}

export const invalidRequest = problem(400, "invalid_request", "The request is not valid");
export const unauthorized = problem(401, "unauthorized", "No valid credential", { "www-authenticate": "Bearer" });
export const notFound = problem(404, "not_found", "Not found");
const tooManyRequests = problem(429, "too_many_requests", "Too many calls at once");
const unavailable = problem(503, "unavailable", "Not known: send it again");

export const BUSY = tooManyRequests("You have too many calls in flight. Send this one again shortly.");
export const UNAVAILABLE = unavailable("The outcome is not known. Send the same request again.");

const page = (status: number, title: string, headers?: OutgoingHttpHeaders): Answer => ({
  status,
  headers: { "content-type": "text/html", ...headers },
  body: `<!doctype html><title>${title}</title><h1>${title}</h1>\n`,
});

export const GATEWAY = page(504, "504 Gateway Time-out", { "retry-after": "1" });
export const PORTAL = page(200, "Sign in to use this network");

/** The edge's answer to an accept or a batch, as if no worker had got to it yet. */
export function asPending({ body }: Answer): Answer {
  const { quoteId, results } = fieldsOf(body);
  if (!Array.isArray(results)) return json(202, { quoteId, status: "pending" }, { location: `/v1/accepts/${quoteId}` });
  const pending = results.map((item) =>
    item.status === "error" ? item : { quoteId: item.quoteId, status: "pending" },
  );
  return json(200, { results: pending });
}

/** Whether the edge has made, or is bound to decide, a trade or an order. */
export function isCommitted({ status, body }: Answer): boolean {
  const answer = fieldsOf(body);
  const items = Array.isArray(answer.results) ? answer.results : [answer];
  return status < 300 && items.some((item) => item.status !== "rejected" && item.status !== "error");
}
