import { parse as parseCsv } from "csv-parse/sync";
import { quoteIdOf } from "../../books/quotes/token.ts";
import type { Decision } from "./record.ts";

// Reads what the partner sends and is given. A fact is a string, and is the same by whichever route it comes:
// - the id of a trade or an order that exists, or of a quote whose outcome is final;
// - `amendment(…)`, for a version of a trade;
// - `refusal(…)`, for a decision that an attempt failed to make.

export const amendment = (tradeId: string, version: number) => `amendment ${tradeId} ${version}`;
export const isAmendment = (fact: string) => fact.startsWith("amendment ");
export const refusal = ({ id }: Decision) => `refusal ${id}`;

/** Nothing that the partner sends, however damaged, may stop the sandbox. */
export function fieldsOf(json: unknown): Record<string, unknown> {
  try {
    return Object(typeof json === "string" ? JSON.parse(json.trim()) : json);
  } catch {
    return {};
  }
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** A batch's are in its order, with null for an item that names no quote. */
export function decisionsIn(route: string, body: string, idempotencyKey = ""): (Decision | null)[] {
  function decision(kind: Decision["kind"], json: unknown): Decision | null {
    const { token, reference } = fieldsOf(json);
    const id = kind === "order" ? idempotencyKey : quoteIdOf(String(token).trim());
    return id ? { kind, id, reference: typeof reference === "string" ? reference : undefined } : null;
  }
  if (route === "POST /v1/orders") return [decision("order", body)];
  if (route === "POST /v1/accepts") return [decision("accept", body)];
  if (route === "POST /v1/accepts/batch") return listOf(fieldsOf(body).accepts).map((item) => decision("accept", item));
  return [];
}

/** The refusals in the edge's answer to these decisions. */
export function refusalsIn(decisions: (Decision | null)[], status: number, body: string): string[] {
  const isFinal = status >= 400 && status < 500 && status !== 429;
  const results = decisions.length > 0 ? listOf(fieldsOf(body).results) : [];
  const isRefused = (item: unknown) => ["invalid_request", "unknown_token"].includes(String(fieldsOf(item).code));
  return decisions.flatMap((decision, i) => (decision && (isFinal || isRefused(results[i])) ? refusal(decision) : []));
}

/** The facts in an answer, an event or an export. */
export function factsIn(body: string, contentType = ""): string[] {
  if (!contentType.startsWith("text/csv")) return factsOf(fieldsOf(body));
  const rows = parseCsv<Record<string, string>>(body, { bom: true, columns: true, skipRecordsWithError: true });
  // An export of events has each event's subject as JSON.
  return rows.flatMap((row) => factsOf(row.data ? fieldsOf(row.data) : row));
}

function factsOf(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  const { id, status, quoteId, orderId, tradeId, bookedAt, version, receipt } = fieldsOf(value);
  if (typeof receipt === "string") return factsIn(Buffer.from(receipt.split(".")[1] ?? "", "base64url").toString());

  // An open or closing quote may yet trade. A pending order has been placed, but a pending accept is undecided.
  const isFinal = typeof status === "string" && status !== "open" && status !== "closing";
  const ids = isFinal ? [id, orderId, tradeId, status !== "pending" && quoteId] : [];
  // A version supersedes the amendments before it.
  const amendments = Array.from({ length: bookedAt ? Number(version) - 1 : 0 }, (_, i) => amendment(`${id}`, i + 2));
  return [
    ...ids.filter((each): each is string => typeof each === "string" && each !== ""),
    ...amendments,
    ...Object.values(value).flatMap(factsOf),
  ];
}
