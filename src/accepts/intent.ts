import type { Metadata } from "../http/fields.ts";

/** Who sends an accept, and by which way. */
export interface Sender {
  counterpartyId: string;
  credentialId: string;
  via: "api" | "relay" | "link";
}

/** What an accept says beside its token. It is no part of the key: the attempt that is applied supplies it. */
export interface Details {
  reference: string | null;
  metadata: Metadata | null;
}

export interface Attempt extends Sender, Details {
  /** When Redis recorded it, by Redis's clock, in milliseconds since the epoch. */
  receivedAt: number;
}

/** An undecided accept. */
export interface Intent {
  quoteId: string;
  counterpartyId: string;
  /** Oldest first, and one for each credential: a later one counts only if the earlier ones were revoked. */
  attempts: Attempt[];
}
