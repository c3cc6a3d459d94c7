// The API's types are generated. Here are short names for parts of them, and the client's own options.
import type * as Api from "./generated.ts";

export type * from "./generated.ts";

type OperationWith<Part extends string> = {
  [Name in keyof Api.Operations]: Part extends keyof Api.Operations[Name] ? Name : never;
}[keyof Api.Operations];

/** These take the name that a route has in the API reference, as in `BodyOf<"amendTrade">`. */
export type BodyOf<Name extends OperationWith<"body">> = Api.Operations[Name]["body"];
export type QueryOf<Name extends OperationWith<"query">> = Api.Operations[Name]["query"];
export type AnswerOf<Name extends keyof Api.Operations> = Api.Operations[Name]["answer"];
/** The query of a list, without the cursor: the client follows that itself. */
export type FilterOf<Name extends OperationWith<"query">> = Omit<QueryOf<Name>, "after" | "limit"> & Paging;

// Answers

/** An exact amount, with no exponent and no trailing zeros. */
export type Decimal = string;
/** RFC 3339, in UTC with milliseconds. */
export type Time = string;
/** Always the counterparty's side. */
export type Side = Api.Quote["side"];
export type Role = Api.Key["role"];
export type Scope = Api.Key["scopes"][number];
export type Reason = Api.Rejected["reason"];
export type Metadata = NonNullable<Api.Trade["metadata"]>;
export type Terms = Pick<Api.Trade, "counterpartyId" | "instrument" | "side" | "quantity" | "price" | "currency">;
export type IssuedQuote = Api.Quote & { token: string };
export type Me = AnswerOf<"getMe">;
/** `secret` is null where the answer is to a repeat and the secret can no longer be shown. */
export type WithSecret<Thing> = Thing & { secret: string | null };
/** What a refused request and a refused item of a batch both have. */
export type Problem = Omit<Api.Problem, "type" | "title" | "status">;
export type ProblemCode = Problem["code"];

// Requests

/** Best a string. A number may have up to 15 significant digits. */
export type DecimalInput = string | number;
export type TimeInput = string | Date;
export type Accept = { [Field in keyof Api.Accept]: Api.Accept[Field] | (Field extends "token" ? never : undefined) };
/** One of the two. */
export type Lifetime = Pick<Api.NewOrder, "ttlSeconds" | "expiresAt">;
export type Allocations = BodyOf<"allocateTrade">;
export type Amendment = BodyOf<"amendTrade">;
export type CounterpartyChanges = BodyOf<"putCounterparty">;
export type NewKey = BodyOf<"createKey">;
export type AcceptFilter = FilterOf<"listAccepts"> & { status?: Api.Outcome["status"] };
export type UndecidedFilter = Pick<FilterOf<"listAccepts">, "counterpartyId" | "limit"> & { status: "pending" };
export type QuoteFilter = FilterOf<"listQuotes">;
export type Agreement = NonNullable<Api.Trade["agreement"]>;
export type TradeFilter = Omit<FilterOf<"listTrades">, "agreement"> & { agreement?: Agreement | readonly Agreement[] };
export type OrderFilter = FilterOf<"listOrders">;
export type PriceFilter = FilterOf<"listPrices">;
export type StoppedPriceFilter = FilterOf<"listStoppedPrices">;
export type EventFilter = Omit<FilterOf<"listEvents">, "instrument"> & Pick<StreamOptions, "instrument">;
/** The lists that can be exported, and the filters of each. */
export interface ExportFilters {
  quotes: Omit<QuoteFilter, "limit">;
  orders: Omit<OrderFilter, "limit">;
  trades: Omit<TradeFilter, "limit">;
  settlements: Omit<FilterOf<"listSettlements">, "limit">;
  accepts: Omit<AcceptFilter, "limit">;
  balances: QueryOf<"listBalances">;
  events: Omit<EventFilter, "limit">;
}
export type DeliveryFilter = FilterOf<"listDeliveries">;

// Options

export interface CallOptions {
  /** Ends the waiting. It does not take back what was sent. */
  signal?: AbortSignal | undefined;
}

export interface ChangeOptions extends CallOptions {
  /** For a caller that keeps keys of its own. By default each call is a new decision, with a new key. */
  idempotencyKey?: string | undefined;
}

export interface TickOptions extends CallOptions {
  /** The prices expire this long after `asOf`. */
  ttlSeconds: number;
  /** By default, now by the server's clock. Give your own to repeat a tick later. A number is as from `serverTime()`. */
  asOf?: TimeInput | number | undefined;
}

export interface Waiting {
  waitSeconds?: number | undefined;
}

export interface Paging {
  /** How many to fetch at a time. The iterator goes on to the end whatever it is. */
  limit?: number;
}

export interface StreamOptions extends CallOptions {
  /** The `cursor` of the last event that you handled, or `now`. Without it, the feed starts at its start. */
  after?: string | undefined;
  /** Only events of these types. */
  types?: readonly Api.FirmquoteEvent["type"][] | undefined;
  /** Only events about these instruments, halts of all instruments, and restores. */
  instrument?: string | readonly string[] | undefined;
  /** Hears when a connection is made or lost. From the first `connected` on, `after: "now"` misses nothing. */
  onState?: ((state: "connected" | "reconnecting") => void) | undefined;
}

export interface FeedOptions extends Paging, Omit<StreamOptions, "onState"> {
  /** With false it ends once it has caught up. By default it waits for more. */
  follow?: boolean;
}
