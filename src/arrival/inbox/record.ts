import { assertDefined } from "../../platform/errors.ts";
import type { Metadata } from "../../platform/schema/fields.ts";
import type { Terms } from "../../platform/schema/shapes.ts";
import type { Correlation } from "../../platform/tracing.ts";
import { formatOf } from "../format.ts";

/** Who sends an accept, and by which route. */
export interface Sender {
  counterpartyId: string;
  credentialId: string;
  via: "api" | "relay" | "link";
}

/** The terms on which an accept believes that it trades. Those that it leaves out are the quote's. */
export interface Stated extends Partial<Pick<Terms, "price" | "side">> {
  /** Null where the sender had a place for a quantity, and nothing was in it. */
  quantity?: Terms["quantity"] | null;
}

/** What an accept says beside its token. It is no part of the key: the attempt that is decided supplies it. */
export interface Details extends Stated {
  reference: string | null;
  metadata: Metadata | null;
}

/** One arrival of an accept. */
export interface Attempt extends Sender, Details {
  /** See format.ts. Attempts of formats 1 and 2 have none. */
  v?: number;
  /** Its place in the order of arrival. See clock.ts. */
  stamp: number;
  /** When its edge had read it, in milliseconds since the epoch. This judges only expiry. */
  receivedAt: number;
  /** Its request's id, under a short name since every attempt has one. No decision rests on this or on `traceparent`. */
  rid?: string;
  /** Of the edge's span, if that was recorded. */
  traceparent?: string;
}

/** From `since`, by the clock of `receivedAt`, an accept waited for this reason, until its next wait or its decision. */
export interface Wait {
  since: number;
  reason: string;
}

export type AcceptRef = Pick<PendingAccept, "quoteId" | "counterpartyId">;

/** An undecided accept, as its record in Redis has it. */
export interface PendingAccept {
  quoteId: string;
  counterpartyId: string;
  /** Oldest first, and one for each credential: a later one counts only if the earlier ones were revoked. */
  attempts: Attempt[];
  /** The record itself, by which Redis can tell whether it has changed since it was read. */
  record: string;
  /** What has held it up so far, if anything has. Oldest first. */
  waits?: Wait[];
}

/** All of an attempt but its stamp and time, which Redis adds. It names each field, so a token is never recorded. */
export function attemptJson(
  { counterpartyId, credentialId, via }: Sender,
  details: Details,
  call?: Correlation,
): string {
  const { reference, metadata, quantity, price, side } = details;
  const fields: Record<"v" | "rid" | "traceparent" | keyof Sender | keyof Details, unknown> = {
    v: formatOf("accept", details),
    counterpartyId,
    credentialId,
    via,
    // Before the metadata, which may have a field of the same name: Lua takes the first.
    rid: call?.requestId,
    traceparent: call?.traceparent,
    reference,
    metadata,
    quantity,
    price,
    side,
  };
  return JSON.stringify(fields);
}

/** A record has a line of JSON for each attempt. It throws if one cannot be read. */
export function parseRecord(quoteId: string, record: string): PendingAccept {
  const attempts = record.split("\n").map((line): Attempt => JSON.parse(line));
  if (!attempts.every(({ stamp, receivedAt }) => stamp > 0 && receivedAt > 0))
    throw new Error("An attempt has no time.");
  return { quoteId, counterpartyId: assertDefined(attempts[0]?.counterpartyId, "counterparty"), attempts, record };
}
