import type { Metadata, Order, Outcome, Quote, Reason, Role, Side, Trade } from "./answers.ts";

/** Best a string. A number may have up to 15 significant digits. */
export type DecimalInput = string | number;
export type TimeInput = string | Date;

export interface CallOptions {
  /** Ends the waiting. It does not take back what was sent. */
  signal?: AbortSignal | undefined;
}

export interface ChangeOptions extends CallOptions {
  /** For a caller that keeps keys of its own. By default each call is a new decision, with a new key. */
  idempotencyKey?: string | undefined;
}

export interface Accept {
  token: string;
  /** Your own id for the trade. */
  reference?: string | null | undefined;
  metadata?: Metadata | null | undefined;
}

/** One of the two. */
export interface Lifetime {
  ttlSeconds?: number;
  expiresAt?: TimeInput;
}

interface NewTerms extends Lifetime {
  instrument: string;
  side: Side;
  quantity: DecimalInput;
  price: DecimalInput;
  currency: string;
  reference?: string | null;
}

export interface NewQuote extends NewTerms {
  counterpartyId: string;
  graceSeconds?: number;
  unit?: string | null;
  description?: string | null;
}

export interface NewOrder extends NewTerms {
  metadata?: Metadata | null;
}

export type MassCancel = { counterpartyId?: string; instrument?: string } | { all: true };

export interface Allocations {
  /** The version that you last saw. */
  version: number;
  allocations: { account: string; quantity: DecimalInput }[];
}

export interface Amendment {
  version: number;
  quantity?: DecimalInput;
  price?: DecimalInput;
  allocations?: Allocations["allocations"];
  reason: string;
}

export interface CounterpartyChanges {
  name?: string;
  /** Required for a new counterparty. */
  creditLimits?: Record<string, DecimalInput> | "unlimited";
  suspended?: boolean;
}

export interface NewKey {
  role: Role;
  counterpartyId?: string;
  label?: string;
}

export interface Paging {
  /** How many to fetch at a time. The iterator goes on to the end whatever it is. */
  limit?: number;
}

export interface QuoteFilter extends Paging {
  status?: Quote["status"];
  counterpartyId?: string;
  instrument?: string;
  reference?: string;
}

export interface AcceptFilter extends Paging {
  status?: Outcome["status"];
  reason?: Reason;
  counterpartyId?: string;
  from?: TimeInput;
  to?: TimeInput;
}

export interface TradeFilter extends Paging {
  counterpartyId?: string;
  quoteId?: string;
  instrument?: string;
  status?: Trade["status"];
  counterpartyReference?: string;
  from?: TimeInput;
  to?: TimeInput;
  updatedFrom?: TimeInput;
}

export interface OrderFilter extends Paging {
  status?: Order["status"];
  counterpartyId?: string;
}

export interface FeedOptions extends Paging, CallOptions {
  /** The `cursor` of the last event that you handled. Without it, the feed starts at its start. */
  after?: string | undefined;
  /** With false it ends once it has caught up. By default it waits for more. */
  follow?: boolean;
}
