// What the API answers with. These are written out, so that the client's types need none of the server's.

/** An exact amount, with no exponent and no trailing zeros. */
export type Decimal = string;
/** RFC 3339, in UTC with milliseconds. */
export type Time = string;
/** Always the counterparty's side. */
export type Side = "buy" | "sell";
export type Role = "desk" | "counterparty" | "ops";
export type Metadata = Record<string, string | number | boolean | null>;

export interface Terms {
  counterpartyId: string;
  instrument: string;
  side: Side;
  quantity: Decimal;
  price: Decimal;
  currency: string;
}

export interface Quote extends Terms {
  id: string;
  status: "open" | "closing" | "accepted" | "rejected" | "cancelled" | "replaced" | "expired";
  notional: Decimal;
  unit: string | null;
  reference: string | null;
  description: string | null;
  graceSeconds: number;
  createdAt: Time;
  expiresAt: Time;
  finalAt: Time;
  tradeId: string | null;
  replacedBy: string | null;
  /** Not shown to ops. */
  token?: string;
}

export interface IssuedQuote extends Quote {
  token: string;
}

/** What the holder of an accept link sees of its trade. */
export interface TradeSummary extends Terms {
  id: string;
  version: number;
  status: "booked" | "cancelled" | "settled";
  quoteId: string | null;
  orderId: string | null;
  notional: Decimal;
  via: "api" | "relay" | "link" | "order";
  bookedAt: Time;
  updatedAt: Time;
}

export interface Trade extends TradeSummary {
  allocations: { account: string; quantity: Decimal }[];
  deskReference: string | null;
  counterpartyReference: string | null;
  metadata: Metadata | null;
  changeReason: string | null;
}

export type Reason =
  "expired" | "timed_out" | "cancelled" | "replaced" | "counterparty_suspended" | "credit_limit" | "position_limit";

interface Decided {
  quoteId: string;
  reference: string | null;
  receivedAt: Time;
  decidedAt: Time;
}

export interface Accepted extends Decided {
  status: "accepted";
  /** As it was booked. */
  trade: Trade;
}

export interface Rejected extends Decided {
  status: "rejected";
  reason: Reason;
}

/** Final: every repeat gets the same. */
export type Outcome = Accepted | Rejected;

export interface Pending {
  quoteId: string;
  status: "pending";
}

export interface Order extends Terms {
  id: string;
  status: "pending" | "matched" | "declined" | "cancelled" | "expired";
  reference: string | null;
  metadata: Metadata | null;
  createdAt: Time;
  expiresAt: Time;
  trade: Trade | null;
}

export interface Counterparty {
  id: string;
  name: string;
  /** Null for no check. */
  creditLimits: Record<string, Decimal> | null;
  suspended: boolean;
  exposure: Record<string, Decimal>;
}

export interface Me {
  role: Role;
  counterparty: Counterparty | null;
}

export interface Instrument {
  symbol: string;
  positionLimit: Decimal | null;
  position: Decimal;
}

export interface Key {
  id: string;
  role: Role;
  counterpartyId: string | null;
  label: string | null;
  createdAt: Time;
  revokedAt: Time | null;
}

interface EventOf<Type, Subject> {
  id: string;
  type: Type;
  timestamp: Time;
  /** The subject, as it was then. */
  data: Subject;
  /** Shown to the desk and ops. */
  actor?: string | null;
}

export type FirmquoteEvent =
  | EventOf<`quote.${"issued" | "cancelled" | "replaced" | "expired"}`, Quote>
  | EventOf<"accept.rejected", Rejected>
  | EventOf<`trade.${"booked" | "amended" | "allocated" | "cancelled" | "settled"}`, Trade>
  | EventOf<`order.${"placed" | "matched" | "declined" | "cancelled" | "expired"}`, Order>
  | EventOf<"counterparty.changed", Counterparty>
  | EventOf<"instrument.changed", Instrument>;

export type ProblemCode =
  | "invalid_request"
  | "idempotency_key_required"
  | "unauthorized"
  | "forbidden"
  | "not_found"
  | "unknown_token"
  | "not_received"
  | "wrong_state"
  | "version_conflict"
  | "credit_limit"
  | "position_limit"
  | "too_large"
  | "unsupported_encoding"
  | "idempotency_key_reused"
  | "backlog_full"
  | "internal"
  | "unavailable";

export interface Problem {
  code: ProblemCode;
  detail: string;
  errors?: { path: string; message: string }[];
  /** In a 404 whose path is no route of the API. */
  missing?: "route";
  /** A conflict holds the present state of its subject. */
  quote?: Quote;
  trade?: Trade;
  order?: Order;
}
