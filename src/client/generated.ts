// Generated from the OpenAPI document by `npm run generate`. Do not edit: change the route's schema.

export interface Accept {
  /**
   * The quote's token. It is the accept's idempotency key.
   */
  token: string;
  /**
   * From the quote's `minQuantity` up to its `quantity`, or the accept is rejected. Left out, it is all. Null is all only of a quote that allows no part.
   */
  quantity?: string | number;
  /**
   * If it is not the quote's, the accept is rejected as `terms_mismatch`.
   */
  price?: string | number;
  /**
   * If it is not the quote's, the accept is rejected as `terms_mismatch`.
   */
  side?: "buy" | "sell";
  /**
   * Your own id for the trade.
   */
  reference?: string | null;
  /**
   * A flat object of up to 1 KiB, kept with the trade.
   */
  metadata?: {
    [k: string]: string | number | boolean | null;
  } | null;
}

export interface Accepted {
  quoteId: string;
  status: "accepted";
  reference: string | null;
  receivedAt: string;
  decidedAt: string;
  trade: Trade;
}

export interface AcceptError {
  status: "error";
  code: "invalid_request" | "unknown_token" | "backlog_full" | "unavailable";
  detail: string;
  errors?: {
    path: string;
    message: string;
  }[];
}

/**
 * At most 15 seconds behind.
 */
export interface Activity {
  counterpartyId: string;
  /**
   * Its last call, refused or not, by a key, link or relay.
   */
  lastSeenAt: string | null;
  lastTradeAt: string | null;
  /**
   * The calls and items of batches that got a 4xx in the last day, by code, the latest first.
   */
  refused: {
    code: string;
    count: number;
    lastAt: string;
  }[];
}

export interface Adjustment {
  id: string;
  symbol: string;
  quantity: string;
  reason: string;
  /**
   * After the adjustment.
   */
  position: string;
  createdAt: string;
}

export interface AdjustmentEvent {
  id: string;
  type: "position.adjusted";
  timestamp: string;
  /**
   * The subject, as it was then.
   */
  data: Adjustment;
  /**
   * For the desk and ops: the id of the credential that caused it, `link` for a link from release 0.2.0 or earlier, `cli`, or null for an expiry.
   */
  actor?: string | null;
}

export interface Alarm {
  name:
    | "books_rewound"
    | "postgres_down"
    | "redis_down"
    | "internal_errors"
    | "no_workers"
    | "accepts_stalled"
    | "failed_jobs"
    | "clock_skew"
    | "counterparty_failing"
    | "cadence_drop"
    | "counterparty_silent"
    | "webhook_failing";
  since: string;
  /**
   * What is wrong.
   */
  detail: string;
  /**
   * What to do about it.
   */
  action: string;
  /**
   * In `counterparty_failing` and `counterparty_silent`: up to 20, the latest first.
   */
  counterpartyIds?: string[];
}

export interface Balance {
  counterpartyId: string;
  currency: string;
  /**
   * How many are booked and not disputed. The sums are of these.
   */
  trades: number;
  /**
   * What the counterparty is to pay.
   */
  payable: string;
  /**
   * What it is to be paid.
   */
  receivable: string;
  /**
   * Above zero, what it owes the desk.
   */
  net: string;
  /**
   * How many more are booked and disputed, and so left out.
   */
  disputed: number;
  /**
   * What to pay: `net`, rounded half away from zero to the minor unit of a currency in ISO 4217.
   */
  amount: string;
}

export interface Counterparty {
  id: string;
  /**
   * How often a `PUT` has set it.
   */
  version: number;
  name: string;
  /**
   * By currency; one not listed has none. Null: no check.
   */
  creditLimits: {
    [k: string]: string;
  } | null;
  /**
   * At most so many of its accepts trade, in so many seconds from the first.
   */
  fillLimit:
    | {
        trades: number;
        seconds: number;
      }
    | "unlimited";
  suspended: boolean;
  /**
   * The notional of its booked trades, by currency.
   */
  exposure: {
    [k: string]: string;
  };
  /**
   * What its live quotes with `reserve` hold, by currency.
   */
  reserved: {
    [k: string]: string;
  };
  /**
   * Each limit less exposure and reserved, but not below zero. Null with no limits.
   */
  available: {
    [k: string]: string;
  } | null;
  /**
   * Only the desk and ops see it.
   */
  contact?: string | null;
  /**
   * Only the desk and ops see it.
   */
  metadata?: {
    [k: string]: string | number | boolean | null;
  } | null;
}

export interface CounterpartyEvent {
  id: string;
  type: "counterparty.changed";
  timestamp: string;
  /**
   * The subject, as it was then.
   */
  data: Counterparty;
  /**
   * For the desk and ops: the id of the credential that caused it, `link` for a link from release 0.2.0 or earlier, `cli`, or null for an expiry.
   */
  actor?: string | null;
}

export interface CounterpartySummary {
  id: string;
  name: string;
}

export interface Delivery {
  /**
   * Sent as `webhook-id`.
   */
  eventId: string;
  type:
    | "quote.issued"
    | "quote.cancelled"
    | "quote.replaced"
    | "quote.declined"
    | "quote.expired"
    | "accept.rejected"
    | "trade.booked"
    | "trade.amended"
    | "trade.allocated"
    | "trade.cancelled"
    | "trade.settled"
    | "trade.affirmed"
    | "trade.disputed"
    | "order.placed"
    | "order.matched"
    | "order.declined"
    | "order.cancelled"
    | "order.expired"
    | "request.placed"
    | "request.declined"
    | "request.cancelled"
    | "request.expired"
    | "books.pruned"
    | "counterparty.changed"
    | "instrument.changed"
    | "halt.started"
    | "halt.lifted"
    | "settlement.created"
    | "position.adjusted"
    | "key.created"
    | "key.revoked"
    | "link.created"
    | "link.opened"
    | "link.revoked"
    | "webhook.created"
    | "webhook.retried"
    | "webhook.deleted"
    | "relay.created"
    | "relay.changed"
    | "relay.deleted"
    | "books.restored";
  /**
   * `failed` means given up, after three days.
   */
  status: "pending" | "delivered" | "failed";
  attempts: number;
  lastAttemptAt: string | null;
  nextAttemptAt: string | null;
  /**
   * Of the last attempt.
   */
  responseStatus: number | null;
  /**
   * Why the last attempt failed.
   */
  error: string | null;
}

/**
 * A change. Its `type` says what its `data` is.
 */
export type FirmquoteEvent =
  | QuoteEvent
  | RejectedEvent
  | TradeEvent
  | OrderEvent
  | QuoteRequestEvent
  | PruneEvent
  | CounterpartyEvent
  | InstrumentEvent
  | HaltEvent
  | SettlementEvent
  | AdjustmentEvent
  | KeyEvent
  | LinkEvent
  | WebhookEvent
  | RelayEvent
  | RestoreEvent;

export interface Halt {
  id: string;
  /**
   * Null for all.
   */
  counterpartyId: string | null;
  /**
   * Null for all.
   */
  instrument: string | null;
  /**
   * Why the desk halted, if it said. Null for a counterparty.
   */
  reason: string | null;
  createdAt: string;
  liftedAt: string | null;
  /**
   * The quotes that it has cancelled. Null for a counterparty.
   */
  cancelled: number | null;
  /**
   * The quotes that an undecided accept had reached first. Null for a counterparty.
   */
  acceptedFirst: number | null;
}

export interface HaltEvent {
  id: string;
  type: "halt.started" | "halt.lifted";
  timestamp: string;
  /**
   * The subject, as it was then.
   */
  data: Halt;
  /**
   * For the desk and ops: the id of the credential that caused it, `link` for a link from release 0.2.0 or earlier, `cli`, or null for an expiry.
   */
  actor?: string | null;
}

export interface Ignored {
  status: "ignored";
}

export interface Instrument {
  symbol: string;
  /**
   * How often a `PUT` has set it.
   */
  version: number;
  /**
   * Bounds the position's size.
   */
  positionLimit: string | null;
  /**
   * The desk's net quantity. A `sell` to it raises this.
   */
  position: string;
  /**
   * How far the live quotes with `reserve` could raise the position, and how far lower it.
   */
  reserved: {
    long: string;
    short: string;
  };
  /**
   * The one currency in which it trades. Null for no bound.
   */
  currency: string | null;
  /**
   * The lowest price. Null for no bound.
   */
  minPrice: string | null;
  /**
   * The highest price. Null for no bound.
   */
  maxPrice: string | null;
  /**
   * The largest quantity of one deal. Null for no bound.
   */
  maxQuantity: string | null;
  /**
   * Every quantity is a multiple of this. Null for no bound.
   */
  quantityStep: string | null;
  /**
   * Every price is a multiple of this. Null for no bound.
   */
  priceStep: string | null;
}

export interface InstrumentEvent {
  id: string;
  type: "instrument.changed";
  timestamp: string;
  /**
   * The subject, as it was then.
   */
  data: Instrument;
  /**
   * For the desk and ops: the id of the credential that caused it, `link` for a link from release 0.2.0 or earlier, `cli`, or null for an expiry.
   */
  actor?: string | null;
}

export interface Key {
  id: string;
  role: "desk" | "counterparty" | "ops";
  counterpartyId: string | null;
  label: string | null;
  scopes: ("quote" | "links" | "trades" | "admin" | "manage")[];
  createdAt: string;
  /**
   * The id of the key that made it, or `cli`. Null if that was not recorded. A counterparty sees `desk` unless it was one of its own keys.
   */
  createdBy: string | null;
  expiresAt: string | null;
  revokedAt: string | null;
  /**
   * At most 15 seconds behind.
   */
  lastUsedAt: string | null;
}

export interface KeyEvent {
  id: string;
  type: "key.created" | "key.revoked";
  timestamp: string;
  /**
   * The subject, as it was then.
   */
  data: Key;
  /**
   * For the desk and ops: the id of the credential that caused it, `link` for a link from release 0.2.0 or earlier, `cli`, or null for an expiry.
   */
  actor?: string | null;
}

export interface Link {
  id: string;
  counterpartyId: string;
  /**
   * Null for a standing link.
   */
  quoteId: string | null;
  /**
   * Null for a counterparty.
   */
  label: string | null;
  /**
   * The id of the key that made it. A counterparty sees `desk`.
   */
  createdBy: string;
  createdAt: string;
  expiresAt: string | null;
  revokedAt: string | null;
  /**
   * At most 15 seconds behind.
   */
  lastUsedAt: string | null;
}

export interface LinkEvent {
  id: string;
  type: "link.created" | "link.opened" | "link.revoked";
  timestamp: string;
  /**
   * The subject, as it was then.
   */
  data: LinkSummary;
  /**
   * For the desk and ops: the id of the credential that caused it, `link` for a link from release 0.2.0 or earlier, `cli`, or null for an expiry.
   */
  actor?: string | null;
}

/**
 * A link. One from release 0.2.0 or earlier has only `counterpartyId` and `quoteId`.
 */
export interface LinkSummary {
  id?: string;
  counterpartyId: string;
  /**
   * Null for a standing link.
   */
  quoteId: string | null;
  /**
   * Null for a counterparty.
   */
  label?: string | null;
  /**
   * The id of the key that made it. A counterparty sees `desk`.
   */
  createdBy?: string;
  createdAt?: string;
  expiresAt?: string | null;
  revokedAt?: string | null;
  /**
   * At most 15 seconds behind.
   */
  lastUsedAt?: string | null;
}

export interface MassCancel {
  counterpartyId?: string;
  /**
   * A known one, or one that an order or a request waits in.
   */
  instrument?: string;
  all?: boolean;
}

export interface MassCancelled {
  cancelled: number;
  /**
   * Live quotes that an undecided accept had reached first.
   */
  acceptedFirst: number;
}

export interface NewHalt {
  counterpartyId?: string;
  /**
   * A known one, or one that an order or a request waits in.
   */
  instrument?: string;
  all?: boolean;
  reason?: string | null;
}

export type KeyWithSecret = Key & {
  secret: string | null;
};

export interface NewLink {
  counterpartyId: string;
  /**
   * For the desk and ops, such as whose phone it is on.
   */
  label?: string;
  /**
   * Left out, it lasts until it is revoked.
   */
  expiresAt?: string | Date;
}

export interface NewOrder {
  instrument: string;
  /**
   * The counterparty's side.
   */
  side: "buy" | "sell";
  /**
   * An exact decimal, best sent as a string.
   */
  quantity: string | number;
  /**
   * An exact decimal, best sent as a string.
   */
  price: string | number;
  currency: string;
  /**
   * Or give `expiresAt`.
   */
  ttlSeconds?: number;
  /**
   * At most 90 days ahead.
   */
  expiresAt?: string | Date;
  reference?: string | null;
  /**
   * A flat object of up to 1 KiB, kept with the trade.
   */
  metadata?: {
    [k: string]: string | number | boolean | null;
  } | null;
}

/**
 * With no side, it pulls the price.
 */
export interface NewPrice {
  counterpartyId: string;
  instrument: string;
  /**
   * Required with a bid or an offer.
   */
  currency?: string;
  bid?: {
    /**
     * An exact decimal, best sent as a string.
     */
    price: string | number;
    /**
     * An exact decimal, best sent as a string.
     */
    quantity: string | number;
    /**
     * With it, an accept may take from this much up to `quantity`. The rest lapses.
     */
    minQuantity?: string | number | null;
  } | null;
  offer?: {
    /**
     * An exact decimal, best sent as a string.
     */
    price: string | number;
    /**
     * An exact decimal, best sent as a string.
     */
    quantity: string | number;
    /**
     * With it, an accept may take from this much up to `quantity`. The rest lapses.
     */
    minQuantity?: string | number | null;
  } | null;
  /**
   * Takes its credit and position now, or is refused. Neither limit can then reject its accept. Default false.
   */
  reserve?: boolean | null;
  /**
   * What the quantity counts, for the accept page.
   */
  unit?: string | null;
  reference?: string | null;
  description?: string | null;
  /**
   * How long after its expiry an accept that came in time may still be decided. Default 60.
   */
  graceSeconds?: number;
}

export interface NewQuote {
  counterpartyId: string;
  instrument: string;
  /**
   * The counterparty's side.
   */
  side: "buy" | "sell";
  /**
   * An exact decimal, best sent as a string.
   */
  quantity: string | number;
  /**
   * An exact decimal, best sent as a string.
   */
  price: string | number;
  currency: string;
  /**
   * Or give `expiresAt`.
   */
  ttlSeconds?: number;
  /**
   * At most 90 days ahead.
   */
  expiresAt?: string | Date;
  /**
   * How long after its expiry an accept that came in time may still be decided. Default 60.
   */
  graceSeconds?: number;
  /**
   * What the quantity counts, for the accept page.
   */
  unit?: string | null;
  reference?: string | null;
  description?: string | null;
  /**
   * With it, an accept may take from this much up to `quantity`. The rest lapses.
   */
  minQuantity?: string | number | null;
  /**
   * Takes its credit and position now, or is refused. Neither limit can then reject its accept. Default false.
   */
  reserve?: boolean | null;
  /**
   * The request that it answers.
   */
  requestId?: string | null;
}

export interface NewQuoteRequest {
  instrument: string;
  /**
   * Your side. Leave it out to ask for both.
   */
  side?: "buy" | "sell";
  /**
   * An exact decimal, best sent as a string.
   */
  quantity: string | number;
  currency: string;
  /**
   * Or give `expiresAt`.
   */
  ttlSeconds?: number;
  /**
   * At most 90 days ahead.
   */
  expiresAt?: string | Date;
  reference?: string | null;
}

export interface NewRelay {
  counterpartyId: string;
  /**
   * What the relay signs with: `whsec_` and then base64. Left out, a new one is made.
   */
  secret?: string;
  /**
   * The one type that is an accept.
   */
  eventType?: string;
  /**
   * Null for a relay that carries nothing but accepts.
   */
  typePath?: string | null;
  tokenPath?: string;
  referencePath?: string | null;
  /**
   * By default the `quantity` beside the token. A quote that allows a part needs one there. Null reads none, and takes all.
   */
  quantityPath?: string | null;
  /**
   * By default none is read.
   */
  pricePath?: string | null;
  /**
   * By default none is read.
   */
  sidePath?: string | null;
}

export interface NewSettlement {
  counterpartyId: string;
  currency: string;
  trades: {
    id: string;
    /**
     * The version that you last saw.
     */
    version: number;
  }[];
  /**
   * Such as that of the payment. The counterparty sees it.
   */
  reference?: string | null;
}

export interface NewTrade {
  counterpartyId: string;
  instrument: string;
  /**
   * The counterparty's side.
   */
  side: "buy" | "sell";
  /**
   * An exact decimal, best sent as a string.
   */
  quantity: string | number;
  /**
   * An exact decimal, best sent as a string.
   */
  price: string | number;
  currency: string;
  /**
   * The counterparty sees it.
   */
  reason: string;
  deskReference?: string | null;
  /**
   * One of that counterparty's trades, which stays as it is.
   */
  corrects?: string | null;
  /**
   * Goes past a limit, a halt or a suspension. It needs the scope `admin` too. Default false.
   */
  override?: boolean | null;
}

export interface NewWebhook {
  /**
   * A user name and password in it are sent as HTTP Basic, and never shown.
   */
  url: string;
  /**
   * Sends this counterparty's events only, as it sees them: with the token in `quote.issued`.
   */
  counterpartyId?: string;
  types?: (
    | "quote.issued"
    | "quote.cancelled"
    | "quote.replaced"
    | "quote.declined"
    | "quote.expired"
    | "accept.rejected"
    | "trade.booked"
    | "trade.amended"
    | "trade.allocated"
    | "trade.cancelled"
    | "trade.settled"
    | "trade.affirmed"
    | "trade.disputed"
    | "order.placed"
    | "order.matched"
    | "order.declined"
    | "order.cancelled"
    | "order.expired"
    | "request.placed"
    | "request.declined"
    | "request.cancelled"
    | "request.expired"
    | "books.pruned"
    | "counterparty.changed"
    | "instrument.changed"
    | "halt.started"
    | "halt.lifted"
    | "settlement.created"
    | "position.adjusted"
    | "key.created"
    | "key.revoked"
    | "link.created"
    | "link.opened"
    | "link.revoked"
    | "webhook.created"
    | "webhook.retried"
    | "webhook.deleted"
    | "relay.created"
    | "relay.changed"
    | "relay.deleted"
    | "books.restored"
  )[];
  /**
   * Allows plain http, and addresses that are not public. Only the desk may set it.
   */
  allowPrivate?: boolean;
}

/**
 * A quote, as a page shows it.
 */
export interface Offer {
  id: string;
  /**
   * `closing`: expired or withdrawn, but an accept that came before that may still be in the queue.
   */
  status: "open" | "closing" | "accepted" | "rejected" | "cancelled" | "replaced" | "declined" | "expired";
  instrument: string;
  /**
   * The counterparty's side.
   */
  side: "buy" | "sell";
  quantity: string;
  price: string;
  currency: string;
  unit: string | null;
  description: string | null;
  reference: string | null;
  /**
   * An accept must arrive before this.
   */
  expiresAt: string;
  /**
   * Of the quotes that share it, at most one trades.
   */
  groupId: string | null;
  /**
   * The least that an accept may take. Null: all.
   */
  minQuantity: string | null;
  /**
   * A part must be a multiple of this.
   */
  quantityStep: string | null;
  /**
   * Of the tick that issued it, if it is a side of a price.
   */
  asOf: string | null;
  /**
   * While it is live.
   */
  token?: string;
  /**
   * Only for a link from release 0.2.0 or earlier: the secret under which to accept this sibling.
   */
  secret?: string;
}

/**
 * What each route takes, and what it answers when it succeeds.
 */
export interface Operations {
  /**
   * Accept a quote
   */
  accept: {
    body: Accept;
    answer: Outcome | Pending;
  };
  /**
   * List outcomes, or undecided accepts, oldest first
   */
  listAccepts: {
    query: {
      /**
       * `pending` lists the undecided accepts in place of outcomes.
       */
      status?: "accepted" | "rejected" | "pending";
      reason?:
        | "expired"
        | "timed_out"
        | "cancelled"
        | "replaced"
        | "declined"
        | "group_taken"
        | "terms_mismatch"
        | "counterparty_suspended"
        | "fill_limit"
        | "credit_limit"
        | "position_limit";
      counterpartyId?: string;
      /**
       * Decided at or after this.
       */
      from?: string | Date;
      /**
       * Decided before this.
       */
      to?: string | Date;
      /**
       * `desc` for newest first.
       */
      order?: "asc" | "desc";
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: (Accepted | Rejected | UndecidedAccept)[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * Accept up to 1,000 quotes
   */
  acceptBatch: {
    body: {
      accepts: Accept[];
    };
    answer: {
      results: (Accepted | Rejected | Pending | AcceptError)[];
    };
  };
  /**
   * Poll for an outcome
   */
  getAccept: {
    answer: Outcome | Pending;
  };
  /**
   * Issue a quote
   */
  issueQuote: {
    body: NewQuote;
    answer: Quote;
  };
  /**
   * List quotes, oldest first
   */
  listQuotes: {
    query: {
      status?: "open" | "closing" | "accepted" | "rejected" | "cancelled" | "replaced" | "declined" | "expired";
      counterpartyId?: string;
      instrument?: string;
      reference?: string;
      groupId?: string;
      /**
       * `tick`: only the sides of prices. `issue`: all others. It needs the status `open` or `closing`.
       */
      origin?: "issue" | "tick";
      /**
       * Issued at or after this.
       */
      from?: string | Date;
      /**
       * Issued before this.
       */
      to?: string | Date;
      /**
       * `desc` for newest first.
       */
      order?: "asc" | "desc";
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: Quote[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * Issue up to 1,000 quotes, all or none
   */
  issueQuotes: {
    body: {
      quotes: NewQuote[];
      /**
       * Makes 2 to 100 quotes a group, of which at most one trades.
       */
      exclusive?: boolean | null;
      /**
       * Issues none if a request that they answer has an open quote, as when a colleague was first.
       */
      unlessQuoted?: boolean | null;
    };
    answer: {
      quotes: Quote[];
    };
  };
  /**
   * Cancel a quote
   */
  cancelQuote: {
    body: {};
    answer: Quote;
  };
  /**
   * Replace a quote with a new one
   */
  replaceQuote: {
    body: {
      counterpartyId?: string;
      instrument?: string;
      /**
       * The counterparty's side.
       */
      side?: "buy" | "sell";
      /**
       * An exact decimal, best sent as a string.
       */
      quantity?: string | number;
      /**
       * An exact decimal, best sent as a string.
       */
      price?: string | number;
      currency?: string;
      /**
       * Or give `expiresAt`.
       */
      ttlSeconds?: number;
      /**
       * At most 90 days ahead.
       */
      expiresAt?: string | Date;
      /**
       * How long after its expiry an accept that came in time may still be decided. Default 60.
       */
      graceSeconds?: number;
      /**
       * With it, an accept may take from this much up to `quantity`. The rest lapses.
       */
      minQuantity?: string | number | null;
      /**
       * Takes its credit and position now, or is refused. Neither limit can then reject its accept. Default false.
       */
      reserve?: boolean | null;
      /**
       * It cannot change.
       */
      requestId?: string | null;
      /**
       * What the quantity counts, for the accept page.
       */
      unit?: string | null;
      reference?: string | null;
      description?: string | null;
    };
    answer: Quote;
  };
  /**
   * Replace up to 1,000 quotes
   */
  replaceQuotes: {
    body: {
      replacements: Replacement[];
    };
    answer: {
      results: (Quote | ReplaceError)[];
    };
  };
  /**
   * Decline a quote
   */
  declineQuote: {
    body: {
      /**
       * The other side sees it.
       */
      reason?: string | null;
    };
    answer: Quote;
  };
  /**
   * Decline a request
   */
  declineRequest: {
    body: {
      /**
       * The other side sees it.
       */
      reason?: string | null;
    };
    answer: QuoteRequest;
  };
  /**
   * Cancel your request
   */
  cancelRequest: {
    body: {
      /**
       * The other side sees it.
       */
      reason?: string | null;
    };
    answer: QuoteRequest;
  };
  /**
   * Cancel all live quotes, or those of a counterparty or an instrument
   */
  cancelQuotes: {
    body: MassCancel;
    answer: MassCancelled;
  };
  /**
   * Halt trading
   */
  startHalt: {
    body: NewHalt;
    answer: Halt;
  };
  /**
   * List the halts in force
   */
  listHalts: {
    query: {
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: Halt[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * List the withdrawals that are recorded and not done, oldest first
   */
  listWithdrawals: {
    query: {
      /**
       * Only those that are pending are kept.
       */
      status?: "pending";
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: PendingWithdrawal[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * Set up to 1,000 prices
   */
  setPrices: {
    body: {
      /**
       * When the desk made these prices. It orders ticks, and is their key.
       */
      asOf: string | Date;
      /**
       * The prices expire this long after `asOf`.
       */
      ttlSeconds: number;
      prices: NewPrice[];
    };
    answer: {
      results: PriceResult[];
      /**
       * By the clock that judges `asOf`, when the tick was carried out.
       */
      serverTime: string;
    };
  };
  /**
   * List the prices that have an open side
   */
  listPrices: {
    query: {
      counterpartyId?: string;
      instrument?: string;
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: Price[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * List the prices that are used up or were refused
   */
  listStoppedPrices: {
    query: {
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: StoppedPrice[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * Lift a halt
   */
  liftHalt: {
    body: {};
    answer: Halt;
  };
  /**
   * Read a quote
   */
  getQuote: {
    answer: Quote;
  };
  /**
   * Ask for a quote
   */
  placeRequest: {
    body: NewQuoteRequest;
    answer: QuoteRequest;
  };
  /**
   * List requests, oldest first
   */
  listRequests: {
    query: {
      status?: "open" | "quoted" | "traded" | "declined" | "cancelled" | "expired";
      counterpartyId?: string;
      /**
       * `desc` for newest first.
       */
      order?: "asc" | "desc";
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: QuoteRequest[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * Read a request, with its live quotes
   */
  getRequest: {
    answer: QuoteRequest;
  };
  /**
   * Make a standing link
   */
  createLink: {
    body: NewLink;
    answer: StandingLink;
  };
  /**
   * List links, oldest first
   */
  listLinks: {
    query: {
      counterpartyId?: string;
      /**
       * The quote that it was made for.
       */
      quoteId?: string;
      /**
       * Only standing links, or with false only those to quotes.
       */
      standing?: boolean;
      /**
       * `desc` for newest first.
       */
      order?: "asc" | "desc";
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: Link[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * Make a link to a quote
   */
  linkQuote: {
    body: {};
    answer: QuoteLink;
  };
  /**
   * Revoke every link to a quote's group
   */
  unlinkQuote: {
    body: {};
    answer: {
      revoked: Link[];
    };
  };
  /**
   * Read a link, without its URL
   */
  getLink: {
    answer: Link;
  };
  /**
   * Revoke a link
   */
  revokeLink: {
    body: {};
    answer: Link;
  };
  /**
   * Read all that a link's page shows
   */
  getPage: {
    query: {
      /**
       * The ids of quotes to include even if they have ended, separated by commas.
       */
      tapped?: string;
      /**
       * For a standing link: a trade to include, however old.
       */
      trade?: string;
    };
    answer: Page;
  };
  /**
   * List the other quotes of a link's group
   */
  listSiblings: {
    answer: {
      data: {
        quote: Quote;
        secret: string;
      }[];
    };
  };
  /**
   * List trades, oldest first
   */
  listTrades: {
    query: {
      counterpartyId?: string;
      quoteId?: string;
      instrument?: string;
      currency?: string;
      status?: "booked" | "cancelled" | "settled";
      /**
       * Any of these, with commas between them.
       */
      agreement?: string;
      counterpartyReference?: string;
      deskReference?: string;
      settlementId?: string;
      /**
       * The trade that they were booked to correct.
       */
      corrects?: string;
      /**
       * Booked at or after this.
       */
      from?: string | Date;
      /**
       * Booked before this.
       */
      to?: string | Date;
      /**
       * Booked or changed at or after this.
       */
      updatedFrom?: string | Date;
      /**
       * `desc` for newest first.
       */
      order?: "asc" | "desc";
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: Trade[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * Book a trade, or a correction, on the desk's word
   */
  bookTrade: {
    body: NewTrade;
    answer: Trade;
  };
  /**
   * Read a trade as it is now
   */
  getTrade: {
    answer: Trade | TradeSummary;
  };
  /**
   * List every version of a trade, oldest first
   */
  listTradeVersions: {
    query: {
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: (TradeVersion | TradeVersionSummary)[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * Amend a trade
   */
  amendTrade: {
    body: {
      /**
       * The version that you last saw.
       */
      version: number;
      /**
       * An exact decimal, best sent as a string.
       */
      quantity?: string | number;
      /**
       * An exact decimal, best sent as a string.
       */
      price?: string | number;
      allocations?: {
        account: string;
        /**
         * An exact decimal, best sent as a string.
         */
        quantity: string | number;
      }[];
      reason: string;
      /**
       * Goes past a limit, a halt or a suspension. It needs the scope `admin` too. Default false.
       */
      override?: boolean | null;
    };
    answer: Trade;
  };
  /**
   * Split a trade over accounts
   */
  allocateTrade: {
    body: {
      /**
       * The version that you last saw.
       */
      version: number;
      allocations: {
        account: string;
        /**
         * An exact decimal, best sent as a string.
         */
        quantity: string | number;
      }[];
    };
    answer: Trade;
  };
  /**
   * Cancel a trade
   */
  cancelTrade: {
    body: {
      reason: string;
      /**
       * If given, it must be the present version.
       */
      version?: number | null;
    };
    answer: Trade;
  };
  /**
   * Settle a trade
   */
  settleTrade: {
    body: {
      /**
       * If given, it must be the present version.
       */
      version?: number | null;
    };
    answer: Trade;
  };
  /**
   * Agree to what the desk booked or changed
   */
  affirmTrade: {
    body: {
      /**
       * The version that you last saw.
       */
      version: number;
      reason?: string | null;
    };
    answer: Trade | TradeSummary;
  };
  /**
   * Object to what the desk booked or changed
   */
  disputeTrade: {
    body: {
      /**
       * The version that you last saw.
       */
      version: number;
      reason?: string | null;
    };
    answer: Trade | TradeSummary;
  };
  /**
   * Get a signed receipt for a trade
   */
  getReceipt: {
    query: {
      /**
       * By default, the latest.
       */
      version?: number;
    };
    answer: {
      /**
       * A compact JWS of a `ReceiptPayload`, signed with Ed25519.
       */
      receipt: string;
    };
  };
  /**
   * Get every public key that has signed receipts
   */
  getReceiptKeys: {
    answer: ReceiptKeys;
  };
  /**
   * Who owes what
   */
  listBalances: {
    query: {
      counterpartyId?: string;
      /**
       * Only trades that were booked before this, as they are now.
       */
      to?: string | Date;
    };
    answer: {
      data: Balance[];
    };
  };
  /**
   * Settle up to 10,000 trades, all or none
   */
  createSettlement: {
    body: NewSettlement;
    answer: Settlement;
  };
  /**
   * List settlements, oldest first
   */
  listSettlements: {
    query: {
      counterpartyId?: string;
      currency?: string;
      /**
       * Made at or after this.
       */
      from?: string | Date;
      /**
       * Made before this.
       */
      to?: string | Date;
      /**
       * `desc` for newest first.
       */
      order?: "asc" | "desc";
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: Settlement[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * Read a settlement
   */
  getSettlement: {
    answer: Settlement;
  };
  /**
   * Place an order
   */
  placeOrder: {
    body: NewOrder;
    answer: Order;
  };
  /**
   * List orders, oldest first
   */
  listOrders: {
    query: {
      status?: "pending" | "matched" | "declined" | "cancelled" | "expired";
      counterpartyId?: string;
      /**
       * `desc` for newest first.
       */
      order?: "asc" | "desc";
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: Order[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * Read an order
   */
  getOrder: {
    answer: Order;
  };
  /**
   * Match an order, which books its trade
   */
  matchOrder: {
    body: {
      /**
       * An exact decimal, best sent as a string.
       */
      price?: string | number;
    };
    answer: Order;
  };
  /**
   * Decline an order
   */
  declineOrder: {
    body: {};
    answer: Order;
  };
  /**
   * Cancel your order
   */
  cancelOrder: {
    body: {};
    answer: Order;
  };
  /**
   * Create or change a counterparty
   */
  putCounterparty: {
    body: {
      /**
       * The version that you saw, or 0 to create it. If it is at another, nothing changes.
       */
      version?: number | null;
      /**
       * Required for a new one.
       */
      name?: string;
      /**
       * Required for a new one. By currency, or `unlimited` for no check.
       */
      creditLimits?:
        | {
            /**
             * An exact decimal, best sent as a string.
             */
            [k: string]: string | number;
          }
        | "unlimited";
      /**
       * Accepts past it are rejected as `fill_limit`. `unlimited` for none, which is the default.
       */
      fillLimit?:
        | {
            /**
             * The most accepts that trade in one window.
             */
            trades: number;
            /**
             * A window lasts this long from the arrival of the accept that opened it.
             */
            seconds: number;
          }
        | "unlimited"
        | null;
      suspended?: boolean;
      /**
       * For the desk and ops. Null clears it.
       */
      contact?: string | null;
      /**
       * A flat object of up to 1 KiB, for the desk and ops. Null clears it.
       */
      metadata?: {
        [k: string]: string | number | boolean | null;
      } | null;
    };
    answer: Counterparty;
  };
  /**
   * Read a counterparty
   */
  getCounterparty: {
    answer: Counterparty | CounterpartySummary;
  };
  /**
   * List counterparties
   */
  listCounterparties: {
    query: {
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: Counterparty[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * Whose key this is
   */
  getMe: {
    answer: {
      role: "desk" | "ops" | "counterparty";
      keyId: string;
      scopes: ("quote" | "links" | "trades" | "admin" | "manage")[];
      counterparty: Counterparty | null;
    };
  };
  /**
   * When a counterparty last called and traded, and what was refused
   */
  getActivity: {
    answer: Activity;
  };
  /**
   * List the activity of every counterparty
   */
  listActivity: {
    query: {
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: Activity[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * Create an instrument, or set its position limit and bounds
   */
  putInstrument: {
    body: {
      /**
       * The version that you saw, or 0 to create it. If it is at another, nothing changes.
       */
      version?: number | null;
      /**
       * `unlimited` for none.
       */
      positionLimit?: (string | number) | "unlimited";
      /**
       * The one that it trades in, or `any`.
       */
      currency?: string;
      /**
       * `unlimited` for no bound.
       */
      minPrice?: (string | number) | "unlimited" | null;
      /**
       * `unlimited` for no bound.
       */
      maxPrice?: (string | number) | "unlimited" | null;
      /**
       * `unlimited` for no bound.
       */
      maxQuantity?: (string | number) | "unlimited" | null;
      /**
       * `unlimited` for no bound.
       */
      quantityStep?: (string | number) | "unlimited" | null;
      /**
       * `unlimited` for no bound.
       */
      priceStep?: (string | number) | "unlimited" | null;
    };
    answer: Instrument;
  };
  /**
   * Read a position
   */
  getInstrument: {
    answer: Instrument;
  };
  /**
   * Record what the desk bought or sold elsewhere
   */
  adjustPosition: {
    body: {
      /**
       * Above zero for a purchase, below for a sale.
       */
      quantity: string | number;
      reason: string;
    };
    answer: Instrument;
  };
  /**
   * List positions
   */
  listInstruments: {
    query: {
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: Instrument[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * Create an API key
   */
  createKey: {
    body: {
      role: "desk" | "counterparty" | "ops";
      counterpartyId?: string;
      /**
       * A counterparty sees the labels of its keys.
       */
      label?: string;
      /**
       * Left out, a desk key has all four of the desk's, and any other has none. A desk key with none only reads.
       */
      scopes?: ("quote" | "links" | "trades" | "admin" | "manage")[] | null;
      /**
       * Left out, it lasts until it is revoked.
       */
      expiresAt?: string | Date;
    };
    answer: KeyWithSecret;
  };
  /**
   * List API keys
   */
  listKeys: {
    query: {
      counterpartyId?: string;
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: Key[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * Read an API key, without its secret
   */
  getKey: {
    answer: Key;
  };
  /**
   * Revoke an API key
   */
  revokeKey: {
    body: {};
    query: {
      /**
       * Also ends all that `created` lists.
       */
      cascade?: boolean;
    };
    answer: RevokedKey;
  };
  /**
   * Follow the event feed, or search it
   */
  listEvents: {
    query: {
      /**
       * The last `next`, or `now` to start at the present. Leave it out to start at the start.
       */
      after?: string;
      /**
       * Only events of these types, with commas between them.
       */
      types?: string;
      /**
       * Only events about these instruments (up to 100, with commas between them), halts of all instruments, and restores.
       */
      instrument?: string;
      limit?: number;
      /**
       * The id of what the event is about, or an instrument's symbol.
       */
      subjectId?: string;
      /**
       * A key's or a link's id, a relay's `credentialId`, `link` or `cli`. A counterparty may name only its own keys.
       */
      actor?: string;
      /**
       * At or after this.
       */
      from?: string | Date;
      /**
       * Before this.
       */
      to?: string | Date;
      /**
       * `desc` for newest first.
       */
      order?: "asc" | "desc";
    };
    answer: {
      data: FirmquoteEvent[];
      /**
       * Null only at the end of a search.
       */
      next: string | null;
    };
  };
  /**
   * Create a relay
   */
  createRelay: {
    body: NewRelay;
    answer: RelayWithSecret;
  };
  /**
   * List relays
   */
  listRelays: {
    query: {
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: Relay[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * Read a relay, without its secret
   */
  getRelay: {
    answer: Relay;
  };
  /**
   * Give a relay a new secret
   */
  putRelay: {
    body: RelayChanges;
    answer: RelayWithSecret;
  };
  /**
   * Delete a relay
   */
  deleteRelay: {
    body: {};
    answer: Relay;
  };
  /**
   * Deliver an accept
   */
  acceptByRelay: {
    body: RelayEnvelope;
    answer: Accepted | Rejected | Ignored;
  };
  /**
   * Create a webhook
   */
  createWebhook: {
    body: NewWebhook;
    answer: WebhookWithSecret;
  };
  /**
   * List webhooks
   */
  listWebhooks: {
    query: {
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: Webhook[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * Read a webhook, without its secret
   */
  getWebhook: {
    answer: Webhook;
  };
  /**
   * Delete a webhook
   */
  deleteWebhook: {
    body: {};
    answer: Webhook;
  };
  /**
   * List a webhook's deliveries, oldest first
   */
  listDeliveries: {
    query: {
      status?: "pending" | "delivered" | "failed";
      /**
       * The `next` of the page before.
       */
      after?: string;
      limit?: number;
    };
    answer: {
      data: Delivery[];
      /**
       * Pass it as `after` for the next page. Null at the end.
       */
      next: string | null;
    };
  };
  /**
   * Enable a webhook, and send what is outstanding now
   */
  retryWebhook: {
    body: {};
    answer: Webhook;
  };
  /**
   * List the alarms that are raised
   */
  listAlarms: {
    answer: {
      data: Alarm[];
    };
  };
  /**
   * Whether the process lives
   */
  getHealth: {
    answer: {
      status: "ok";
    };
  };
  /**
   * Which stores work
   */
  getReadiness: {
    answer: {
      postgres: boolean;
      redis: boolean;
    };
  };
  /**
   * Metrics for Prometheus
   */
  getMetrics: {
    answer: never;
  };
}

export interface Order {
  id: string;
  status: "pending" | "matched" | "declined" | "cancelled" | "expired";
  counterpartyId: string;
  instrument: string;
  /**
   * The counterparty's side.
   */
  side: "buy" | "sell";
  quantity: string;
  price: string;
  currency: string;
  reference: string | null;
  metadata: {
    [k: string]: string | number | boolean | null;
  } | null;
  createdAt: string;
  expiresAt: string;
  /**
   * Once it is matched.
   */
  trade: Trade | null;
}

export interface OrderEvent {
  id: string;
  type: "order.placed" | "order.matched" | "order.declined" | "order.cancelled" | "order.expired";
  timestamp: string;
  /**
   * The subject, as it was then.
   */
  data: Order;
  /**
   * For the desk and ops: the id of the credential that caused it, `link` for a link from release 0.2.0 or earlier, `cli`, or null for an expiry.
   */
  actor?: string | null;
}

/**
 * Final. Every repeat gets these same bytes, with the trade as it was booked.
 */
export type Outcome = Accepted | Rejected;

export interface Page {
  counterpartyId: string;
  /**
   * The counterparty's name.
   */
  account: string;
  standing: boolean;
  /**
   * The link's quote, or its latest successor.
   */
  quoteId: string | null;
  /**
   * The live quotes that the link reaches, and those that `quoteId` and `tapped` name. They are read first.
   */
  offers: Offer[];
  /**
   * Whether instruments are left out, because too many quotes are live.
   */
  incomplete: boolean;
  /**
   * The undecided accepts of those quotes, earliest first. They are read next. A null quantity is not known.
   */
  pending: {
    quoteId: string;
    quantity: string | null;
  }[];
  /**
   * Of those quotes, and the latest of the past day. Newest first. These and the trades are read last.
   */
  rejections: {
    offer: Offer;
    reason:
      | "expired"
      | "timed_out"
      | "cancelled"
      | "replaced"
      | "declined"
      | "group_taken"
      | "terms_mismatch"
      | "counterparty_suspended"
      | "fill_limit"
      | "credit_limit"
      | "position_limit";
    decidedAt: string;
  }[];
  /**
   * Of those quotes. A standing link also gets the latest, the latest that are unconfirmed or disputed, and the one that `trade` names. Newest first.
   */
  trades: PageTrade[];
  /**
   * No trade from this id on is left out. Null if none is.
   */
  listedFrom: string | null;
  /**
   * Whether older unconfirmed trades may be left out.
   */
  moreUnconfirmed: boolean;
  /**
   * For a standing link.
   */
  balances: Balance[];
}

export interface PageTrade {
  id: string;
  /**
   * Starts at 1; each change adds one.
   */
  version: number;
  status: "booked" | "cancelled" | "settled";
  agreement: "agreed" | "unconfirmed" | "disputed";
  quoteId: string | null;
  /**
   * Of the quotes that share it, at most one trades.
   */
  groupId: string | null;
  instrument: string;
  /**
   * The counterparty's side.
   */
  side: "buy" | "sell";
  quantity: string;
  price: string;
  currency: string;
  unit: string | null;
  reference: string | null;
  bookedAt: string;
  updatedAt: string;
  /**
   * Its quote's quantity.
   */
  offered: string | null;
  /**
   * Its first terms.
   */
  booked: {
    quantity: string;
    price: string;
  };
  /**
   * While it is not agreed.
   */
  change?: {
    /**
     * The terms that were last agreed, if any were.
     */
    agreed: {
      /**
       * Starts at 1; each change adds one.
       */
      version: number;
      quantity: string;
      price: string;
    } | null;
    /**
     * The desk's, for its latest five changes since. Newest first.
     */
    reasons: string[];
    corrects: string | null;
    /**
     * The reason for a dispute.
     */
    objection: string | null;
  };
}

export interface Pending {
  quoteId: string;
  status: "pending";
}

export interface PendingWithdrawal {
  /**
   * Of its record in Redis.
   */
  id: string;
  status: "pending";
  /**
   * The route that it came by.
   */
  operation: string | null;
  /**
   * The credential that sent it.
   */
  actor: string | null;
  /**
   * Null for all.
   */
  counterpartyId: string | null;
  /**
   * Null for all.
   */
  instrument: string | null;
  /**
   * If it covers only these.
   */
  quoteIds: string[] | null;
  /**
   * If it covers only the answers to this.
   */
  requestId: string | null;
  /**
   * If it is a tick, and covers only these.
   */
  prices:
    | {
        counterpartyId: string;
        instrument: string;
      }[]
    | null;
  receivedAt: string;
  ageSeconds: number;
  /**
   * Why a worker last failed to carry it out.
   */
  lastError: string | null;
}

export interface Price {
  counterpartyId: string;
  instrument: string;
  /**
   * Of its latest tick.
   */
  asOf: string;
  /**
   * The desk buys: the quote with the side `sell`.
   */
  bid: Quote | null;
  /**
   * The desk sells: the quote with the side `buy`.
   */
  offer: Quote | null;
}

/**
 * The price is pulled, if its counterparty and instrument can be read.
 */
export interface PriceError {
  status: "error";
  code:
    | "invalid_request"
    | "idempotency_key_required"
    | "unauthorized"
    | "forbidden"
    | "not_found"
    | "unknown_token"
    | "not_received"
    | "not_acceptable"
    | "wrong_state"
    | "version_conflict"
    | "halted"
    | "expired"
    | "credit_limit"
    | "position_limit"
    | "out_of_bounds"
    | "crossed"
    | "quota_exceeded"
    | "pruned"
    | "too_large"
    | "unsupported_encoding"
    | "idempotency_key_reused"
    | "backlog_full"
    | "too_many_requests"
    | "internal"
    | "unavailable";
  detail: string;
  errors?: {
    path: string;
    message: string;
  }[];
  counterpartyId: string | null;
  instrument: string | null;
  /**
   * Of its latest tick.
   */
  asOf: string | null;
  bid: null;
  offer: null;
  /**
   * Whether an accept of the last tick has traded, or arrived first and is being decided.
   */
  acceptedFirst: boolean;
}

/**
 * Its latest tick was refused, so it has no side.
 */
export interface PriceRefused {
  status: "error";
  code:
    | "invalid_request"
    | "idempotency_key_required"
    | "unauthorized"
    | "forbidden"
    | "not_found"
    | "unknown_token"
    | "not_received"
    | "not_acceptable"
    | "wrong_state"
    | "version_conflict"
    | "halted"
    | "expired"
    | "credit_limit"
    | "position_limit"
    | "out_of_bounds"
    | "crossed"
    | "quota_exceeded"
    | "pruned"
    | "too_large"
    | "unsupported_encoding"
    | "idempotency_key_reused"
    | "backlog_full"
    | "too_many_requests"
    | "internal"
    | "unavailable";
  detail: string;
  errors?: {
    path: string;
    message: string;
  }[];
  counterpartyId: string;
  instrument: string;
  /**
   * Of its latest tick.
   */
  asOf: string;
  /**
   * The desk buys: the quote with the side `sell`.
   */
  bid: Quote | null;
  /**
   * The desk sells: the quote with the side `buy`.
   */
  offer: Quote | null;
}

export type PriceResult = PriceSet | PriceSuperseded | PriceError;

/**
 * With this tick's quotes, as they are now.
 */
export interface PriceSet {
  status: "set";
  counterpartyId: string;
  instrument: string;
  /**
   * Of its latest tick.
   */
  asOf: string;
  /**
   * The desk buys: the quote with the side `sell`.
   */
  bid: Quote | null;
  /**
   * The desk sells: the quote with the side `buy`.
   */
  offer: Quote | null;
  /**
   * Whether an accept of the last tick has traded, or arrived first and is being decided.
   */
  acceptedFirst: boolean;
}

/**
 * A later tick, mass cancel or halt came first. With the price's open sides, which are unchanged.
 */
export interface PriceSuperseded {
  status: "superseded";
  counterpartyId: string;
  instrument: string;
  /**
   * Of its latest tick.
   */
  asOf: string | null;
  /**
   * The desk buys: the quote with the side `sell`.
   */
  bid: Quote | null;
  /**
   * The desk sells: the quote with the side `buy`.
   */
  offer: Quote | null;
  /**
   * Whether an accept of the last tick has traded, or arrived first and is being decided.
   */
  acceptedFirst: boolean;
}

/**
 * An accept traded or was rejected. With the tick's quotes as they are now, less any that the desk cancelled.
 */
export interface PriceUsedUp {
  status: "used_up";
  counterpartyId: string;
  instrument: string;
  /**
   * Of its latest tick.
   */
  asOf: string;
  /**
   * The desk buys: the quote with the side `sell`.
   */
  bid: Quote | null;
  /**
   * The desk sells: the quote with the side `buy`.
   */
  offer: Quote | null;
}

/**
 * An error (RFC 9457). A 409 also holds the present state of the `quote`, `trade`, `order`, `request`, `counterparty` or `instrument`.
 */
export interface Problem {
  type: string;
  title: string;
  status: number;
  code:
    | "invalid_request"
    | "idempotency_key_required"
    | "unauthorized"
    | "forbidden"
    | "not_found"
    | "unknown_token"
    | "not_received"
    | "not_acceptable"
    | "wrong_state"
    | "version_conflict"
    | "halted"
    | "expired"
    | "credit_limit"
    | "position_limit"
    | "out_of_bounds"
    | "crossed"
    | "quota_exceeded"
    | "pruned"
    | "too_large"
    | "unsupported_encoding"
    | "idempotency_key_reused"
    | "backlog_full"
    | "too_many_requests"
    | "internal"
    | "unavailable";
  detail: string;
  errors?: {
    path: string;
    message: string;
  }[];
  /**
   * In a 404 whose path is no route of this API.
   */
  missing?: "route";
  /**
   * In a 503 to a withdrawal that will still take effect.
   */
  recorded?: true;
  quote?: Quote;
  trade?: Trade | TradeSummary;
  order?: Order;
  request?: QuoteRequest;
  counterparty?: Counterparty | StoredCounterparty;
  instrument?: Instrument;
  /**
   * In a 409 to a settlement: the trades that stopped it, as they are now.
   */
  trades?: {
    id: string;
    version: number;
    status: string;
    agreement?: string;
  }[];
  /**
   * In a 409 for a limit, which only the desk gets. `used` counts what is reserved. A short position is below zero.
   */
  usage?: {
    limit: string;
    used: string;
    change: string;
  };
}

/**
 * A run of `firmquote prune`, for quotes that ended before then with no accept.
 */
export interface Prune {
  id: string;
  before: string;
}

export interface PruneEvent {
  id: string;
  type: "books.pruned";
  timestamp: string;
  /**
   * The subject, as it was then.
   */
  data: Prune;
  /**
   * For the desk and ops: the id of the credential that caused it, `link` for a link from release 0.2.0 or earlier, `cli`, or null for an expiry.
   */
  actor?: string | null;
}

export interface Quote {
  id: string;
  /**
   * `closing`: expired or withdrawn, but an accept that came before that may still be in the queue.
   */
  status: "open" | "closing" | "accepted" | "rejected" | "cancelled" | "replaced" | "declined" | "expired";
  counterpartyId: string;
  instrument: string;
  /**
   * The counterparty's side.
   */
  side: "buy" | "sell";
  quantity: string;
  price: string;
  currency: string;
  notional: string;
  unit: string | null;
  reference: string | null;
  description: string | null;
  graceSeconds: number;
  createdAt: string;
  /**
   * An accept must arrive before this.
   */
  expiresAt: string;
  /**
   * And be decided before this.
   */
  finalAt: string;
  tradeId: string | null;
  replacedBy: string | null;
  /**
   * Of the quotes that share it, at most one trades.
   */
  groupId: string | null;
  /**
   * The request that it answers.
   */
  requestId: string | null;
  /**
   * The least that an accept may take. Null: all.
   */
  minQuantity: string | null;
  /**
   * Whether it holds its credit and position while it is live.
   */
  reserve: boolean;
  declineReason: string | null;
  /**
   * A part must be a multiple of this.
   */
  quantityStep: string | null;
  /**
   * Of the tick that issued it, if it is a side of a price.
   */
  asOf: string | null;
  /**
   * What an accept sends. Not shown to ops, or in a 409.
   */
  token?: string;
}

export interface QuoteEvent {
  id: string;
  type: "quote.issued" | "quote.cancelled" | "quote.replaced" | "quote.declined" | "quote.expired";
  timestamp: string;
  /**
   * The subject, as it was then.
   */
  data: Quote;
  /**
   * For the desk and ops: the id of the credential that caused it, `link` for a link from release 0.2.0 or earlier, `cli`, or null for an expiry.
   */
  actor?: string | null;
}

export interface QuoteLink {
  id: string;
  counterpartyId: string;
  /**
   * Null for a standing link.
   */
  quoteId: string | null;
  /**
   * Null for a counterparty.
   */
  label: string | null;
  /**
   * The id of the key that made it. A counterparty sees `desk`.
   */
  createdBy: string;
  createdAt: string;
  expiresAt: string | null;
  revokedAt: string | null;
  /**
   * At most 15 seconds behind.
   */
  lastUsedAt: string | null;
  url: string;
}

export interface QuoteRequest {
  id: string;
  /**
   * `quoted` while it has a live quote, and then `open` again.
   */
  status: "open" | "quoted" | "traded" | "declined" | "cancelled" | "expired";
  counterpartyId: string;
  instrument: string;
  /**
   * The counterparty's side. Null asks for both.
   */
  side: "buy" | "sell" | null;
  quantity: string;
  currency: string;
  reference: string | null;
  createdAt: string;
  /**
   * It expires then, or once no quote of it is live.
   */
  expiresAt: string;
  tradeId: string | null;
  /**
   * Why it was declined or cancelled.
   */
  reason: string | null;
  /**
   * Its live quotes.
   */
  quotes: Quote[];
}

export interface QuoteRequestEvent {
  id: string;
  type: "request.placed" | "request.declined" | "request.cancelled" | "request.expired";
  timestamp: string;
  /**
   * The subject, as it was then.
   */
  data: QuoteRequest;
  /**
   * For the desk and ops: the id of the credential that caused it, `link` for a link from release 0.2.0 or earlier, `cli`, or null for an expiry.
   */
  actor?: string | null;
}

/**
 * A JWK set (RFC 7517), oldest first.
 */
export interface ReceiptKeys {
  keys: {
    kty: "OKP";
    crv: "Ed25519";
    /**
     * The public key, in base64url.
     */
    x: string;
    /**
     * Its thumbprint (RFC 7638), by which a receipt names it.
     */
    kid: string;
    alg: "EdDSA";
    use: "sig";
  }[];
}

/**
 * What a receipt says.
 */
export interface ReceiptPayload {
  /**
   * The desk's URL.
   */
  iss: string;
  /**
   * When it was signed, in seconds since 1970.
   */
  iat: number;
  deskName: string;
  counterpartyName: string;
  /**
   * A link to a quote gets the summary.
   */
  trade: Trade | TradeSummary;
  /**
   * As it was offered, with no token.
   */
  quote: Quote | null;
}

export interface Rejected {
  quoteId: string;
  status: "rejected";
  reference: string | null;
  receivedAt: string;
  decidedAt: string;
  reason:
    | "expired"
    | "timed_out"
    | "cancelled"
    | "replaced"
    | "declined"
    | "group_taken"
    | "terms_mismatch"
    | "counterparty_suspended"
    | "fill_limit"
    | "credit_limit"
    | "position_limit";
}

export interface RejectedEvent {
  id: string;
  type: "accept.rejected";
  timestamp: string;
  /**
   * The subject, as it was then.
   */
  data: Rejected;
  /**
   * For the desk and ops: the id of the credential that caused it, `link` for a link from release 0.2.0 or earlier, `cli`, or null for an expiry.
   */
  actor?: string | null;
}

export interface Relay {
  id: string;
  /**
   * Where the relay is to deliver.
   */
  url: string;
  counterpartyId: string;
  /**
   * The `actor` of accepts that are signed with the present secret.
   */
  credentialId: string;
  eventType: string;
  typePath: string | null;
  tokenPath: string;
  referencePath: string | null;
  quantityPath: string | null;
  pricePath: string | null;
  sidePath: string | null;
  createdAt: string;
  deletedAt: string | null;
}

export interface RelayChanges {
  /**
   * It cannot change.
   */
  counterpartyId?: string;
  /**
   * What the relay signs with: `whsec_` and then base64. Left out, a new one is made.
   */
  secret?: string;
  /**
   * The one type that is an accept.
   */
  eventType?: string;
  /**
   * Null for a relay that carries nothing but accepts.
   */
  typePath?: string | null;
  tokenPath?: string;
  referencePath?: string | null;
  /**
   * By default the `quantity` beside the token. A quote that allows a part needs one there. Null reads none, and takes all.
   */
  quantityPath?: string | null;
  /**
   * By default none is read.
   */
  pricePath?: string | null;
  /**
   * By default none is read.
   */
  sidePath?: string | null;
}

/**
 * The default layout. A relay's paths can name another.
 */
export interface RelayEnvelope {
  type: string;
  data: {
    /**
     * The quote's token. It is the accept's idempotency key.
     */
    token: string;
    /**
     * Required for a quote that allows a part.
     */
    quantity?: string | number;
    reference?: string;
  };
}

export interface RelayEvent {
  id: string;
  type: "relay.created" | "relay.changed" | "relay.deleted";
  timestamp: string;
  /**
   * The subject, as it was then.
   */
  data: RelaySummary;
  /**
   * For the desk and ops: the id of the credential that caused it, `link` for a link from release 0.2.0 or earlier, `cli`, or null for an expiry.
   */
  actor?: string | null;
}

/**
 * A relay, without its URL or its secret.
 */
export interface RelaySummary {
  id: string;
  counterpartyId: string;
  /**
   * The `actor` of accepts that are signed with the present secret.
   */
  credentialId: string;
  eventType: string;
  typePath: string | null;
  tokenPath: string;
  referencePath: string | null;
  quantityPath: string | null;
  pricePath: string | null;
  sidePath: string | null;
  createdAt: string;
  deletedAt: string | null;
}

export type RelayWithSecret = Relay & {
  /**
   * Null in a repeat, once this secret is no longer in use.
   */
  secret: string | null;
};

export interface ReplaceError {
  code:
    | "invalid_request"
    | "idempotency_key_required"
    | "unauthorized"
    | "forbidden"
    | "not_found"
    | "unknown_token"
    | "not_received"
    | "not_acceptable"
    | "wrong_state"
    | "version_conflict"
    | "halted"
    | "expired"
    | "credit_limit"
    | "position_limit"
    | "out_of_bounds"
    | "crossed"
    | "quota_exceeded"
    | "pruned"
    | "too_large"
    | "unsupported_encoding"
    | "idempotency_key_reused"
    | "backlog_full"
    | "too_many_requests"
    | "internal"
    | "unavailable";
  detail: string;
  errors?: {
    path: string;
    message: string;
  }[];
  quote?: Quote;
  status: "error";
}

export interface Replacement {
  id: string;
  counterpartyId?: string;
  instrument?: string;
  /**
   * The counterparty's side.
   */
  side?: "buy" | "sell";
  /**
   * An exact decimal, best sent as a string.
   */
  quantity?: string | number;
  /**
   * An exact decimal, best sent as a string.
   */
  price?: string | number;
  currency?: string;
  /**
   * Or give `expiresAt`.
   */
  ttlSeconds?: number;
  /**
   * At most 90 days ahead.
   */
  expiresAt?: string | Date;
  /**
   * How long after its expiry an accept that came in time may still be decided. Default 60.
   */
  graceSeconds?: number;
  /**
   * With it, an accept may take from this much up to `quantity`. The rest lapses.
   */
  minQuantity?: string | number | null;
  /**
   * Takes its credit and position now, or is refused. Neither limit can then reject its accept. Default false.
   */
  reserve?: boolean | null;
  /**
   * It cannot change.
   */
  requestId?: string | null;
  /**
   * What the quantity counts, for the accept page.
   */
  unit?: string | null;
  reference?: string | null;
  description?: string | null;
}

/**
 * The subject, as it was then.
 */
export interface Restore {
  /**
   * Changes from this time on may be lost: reconcile from here.
   */
  since: string;
}

export interface RestoreEvent {
  id: string;
  type: "books.restored";
  timestamp: string;
  data: Restore;
  /**
   * For the desk and ops: the id of the credential that caused it, `link` for a link from release 0.2.0 or earlier, `cli`, or null for an expiry.
   */
  actor?: string | null;
}

export interface RevokedKey {
  id: string;
  role: "desk" | "counterparty" | "ops";
  counterpartyId: string | null;
  label: string | null;
  scopes: ("quote" | "links" | "trades" | "admin" | "manage")[];
  createdAt: string;
  /**
   * The id of the key that made it, or `cli`. Null if that was not recorded. A counterparty sees `desk` unless it was one of its own keys.
   */
  createdBy: string | null;
  expiresAt: string | null;
  revokedAt: string | null;
  /**
   * At most 15 seconds behind.
   */
  lastUsedAt: string | null;
  /**
   * The live keys, links and webhooks that it made, itself or through other keys. They go on working, unless `cascade` has now ended them.
   */
  created: {
    keys: string[];
    links: string[];
    webhooks: string[];
  };
}

export interface Settlement {
  id: string;
  counterpartyId: string;
  currency: string;
  tradeCount: number;
  /**
   * Above zero, what the counterparty pays the desk.
   */
  net: string;
  reference: string | null;
  createdAt: string;
  /**
   * What to pay: `net`, rounded half away from zero to the minor unit of a currency in ISO 4217. Events and repeated answers from release 0.2.0 lack it.
   */
  amount?: string;
}

export interface SettlementEvent {
  id: string;
  type: "settlement.created";
  timestamp: string;
  /**
   * The subject, as it was then.
   */
  data: Settlement;
  /**
   * For the desk and ops: the id of the credential that caused it, `link` for a link from release 0.2.0 or earlier, `cli`, or null for an expiry.
   */
  actor?: string | null;
}

export interface StandingLink {
  id: string;
  counterpartyId: string;
  /**
   * Null for a standing link.
   */
  quoteId: string | null;
  /**
   * Null for a counterparty.
   */
  label: string | null;
  /**
   * The id of the key that made it. A counterparty sees `desk`.
   */
  createdBy: string;
  createdAt: string;
  expiresAt: string | null;
  revokedAt: string | null;
  /**
   * At most 15 seconds behind.
   */
  lastUsedAt: string | null;
  url: string | null;
}

export type StoppedPrice = PriceUsedUp | PriceRefused;

/**
 * A counterparty, without the sums of what is reserved, or the desk's notes.
 */
export interface StoredCounterparty {
  id: string;
  /**
   * How often a `PUT` has set it.
   */
  version: number;
  name: string;
  /**
   * By currency; one not listed has none. Null: no check.
   */
  creditLimits: {
    [k: string]: string;
  } | null;
  /**
   * At most so many of its accepts trade, in so many seconds from the first.
   */
  fillLimit:
    | {
        trades: number;
        seconds: number;
      }
    | "unlimited";
  suspended: boolean;
  /**
   * The notional of its booked trades, by currency.
   */
  exposure: {
    [k: string]: string;
  };
}

export interface Trade {
  id: string;
  /**
   * Starts at 1; each change adds one.
   */
  version: number;
  status: "booked" | "cancelled" | "settled";
  quoteId: string | null;
  orderId: string | null;
  counterpartyId: string;
  instrument: string;
  /**
   * The counterparty's side.
   */
  side: "buy" | "sell";
  quantity: string;
  price: string;
  currency: string;
  notional: string;
  allocations: {
    account: string;
    quantity: string;
  }[];
  via: "api" | "relay" | "link" | "order" | "desk";
  deskReference: string | null;
  counterpartyReference: string | null;
  metadata: {
    [k: string]: string | number | boolean | null;
  } | null;
  bookedAt: string;
  updatedAt: string;
  changeReason: string | null;
  /**
   * The settlement that settled it. Outcomes and events from before there were settlements lack it.
   */
  settlementId?: string | null;
  /**
   * `unconfirmed`: the desk booked, amended or cancelled it, and the counterparty has not answered. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  agreement?: "agreed" | "unconfirmed" | "disputed";
  /**
   * What the counterparty said when it affirmed or disputed these terms. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  agreementReason?: string | null;
  /**
   * The terms that were last agreed. Null while it is agreed, and if it never was. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  lastAgreed?: {
    quantity: string;
    price: string;
  } | null;
  /**
   * The trade that the desk booked this one to correct. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  corrects?: string | null;
  /**
   * Whether this version went past a limit, a halt or a suspension. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  override?: boolean;
}

export interface TradeEvent {
  id: string;
  type:
    | "trade.booked"
    | "trade.amended"
    | "trade.allocated"
    | "trade.cancelled"
    | "trade.settled"
    | "trade.affirmed"
    | "trade.disputed";
  timestamp: string;
  /**
   * The subject, as it was then.
   */
  data: Trade;
  /**
   * For the desk and ops: the id of the credential that caused it, `link` for a link from release 0.2.0 or earlier, `cli`, or null for an expiry.
   */
  actor?: string | null;
}

export interface TradeSummary {
  id: string;
  /**
   * Starts at 1; each change adds one.
   */
  version: number;
  status: "booked" | "cancelled" | "settled";
  quoteId: string | null;
  orderId: string | null;
  counterpartyId: string;
  instrument: string;
  /**
   * The counterparty's side.
   */
  side: "buy" | "sell";
  quantity: string;
  price: string;
  currency: string;
  notional: string;
  via: "api" | "relay" | "link" | "order" | "desk";
  bookedAt: string;
  updatedAt: string;
  changeReason: string | null;
  /**
   * `unconfirmed`: the desk booked, amended or cancelled it, and the counterparty has not answered. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  agreement?: "agreed" | "unconfirmed" | "disputed";
  /**
   * What the counterparty said when it affirmed or disputed these terms. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  agreementReason?: string | null;
  /**
   * The terms that were last agreed. Null while it is agreed, and if it never was. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  lastAgreed?: {
    quantity: string;
    price: string;
  } | null;
  /**
   * The trade that the desk booked this one to correct. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  corrects?: string | null;
  /**
   * Whether this version went past a limit, a halt or a suspension. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  override?: boolean;
}

export interface TradeVersion {
  id: string;
  /**
   * Starts at 1; each change adds one.
   */
  version: number;
  status: "booked" | "cancelled" | "settled";
  quoteId: string | null;
  orderId: string | null;
  counterpartyId: string;
  instrument: string;
  /**
   * The counterparty's side.
   */
  side: "buy" | "sell";
  quantity: string;
  price: string;
  currency: string;
  notional: string;
  allocations: {
    account: string;
    quantity: string;
  }[];
  via: "api" | "relay" | "link" | "order" | "desk";
  deskReference: string | null;
  counterpartyReference: string | null;
  metadata: {
    [k: string]: string | number | boolean | null;
  } | null;
  bookedAt: string;
  updatedAt: string;
  changeReason: string | null;
  /**
   * The settlement that settled it. Outcomes and events from before there were settlements lack it.
   */
  settlementId?: string | null;
  /**
   * `unconfirmed`: the desk booked, amended or cancelled it, and the counterparty has not answered. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  agreement?: "agreed" | "unconfirmed" | "disputed";
  /**
   * What the counterparty said when it affirmed or disputed these terms. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  agreementReason?: string | null;
  /**
   * The terms that were last agreed. Null while it is agreed, and if it never was. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  lastAgreed?: {
    quantity: string;
    price: string;
  } | null;
  /**
   * The trade that the desk booked this one to correct. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  corrects?: string | null;
  /**
   * Whether this version went past a limit, a halt or a suspension. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  override?: boolean;
  /**
   * When this version was made. An affirm or a dispute moves `updatedAt`.
   */
  changedAt: string;
  /**
   * For the desk and ops: who made this version.
   */
  actor?: string | null;
}

export interface TradeVersionSummary {
  id: string;
  /**
   * Starts at 1; each change adds one.
   */
  version: number;
  status: "booked" | "cancelled" | "settled";
  quoteId: string | null;
  orderId: string | null;
  counterpartyId: string;
  instrument: string;
  /**
   * The counterparty's side.
   */
  side: "buy" | "sell";
  quantity: string;
  price: string;
  currency: string;
  notional: string;
  via: "api" | "relay" | "link" | "order" | "desk";
  bookedAt: string;
  updatedAt: string;
  changeReason: string | null;
  /**
   * `unconfirmed`: the desk booked, amended or cancelled it, and the counterparty has not answered. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  agreement?: "agreed" | "unconfirmed" | "disputed";
  /**
   * What the counterparty said when it affirmed or disputed these terms. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  agreementReason?: string | null;
  /**
   * The terms that were last agreed. Null while it is agreed, and if it never was. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  lastAgreed?: {
    quantity: string;
    price: string;
  } | null;
  /**
   * The trade that the desk booked this one to correct. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  corrects?: string | null;
  /**
   * Whether this version went past a limit, a halt or a suspension. Outcomes, events and repeated answers from release 0.2.0 or earlier lack it.
   */
  override?: boolean;
  /**
   * When this version was made. An affirm or a dispute moves `updatedAt`.
   */
  changedAt: string;
}

export interface UndecidedAccept {
  quoteId: string;
  counterpartyId: string;
  status: "pending";
  reference: string | null;
  receivedAt: string;
}

export interface Webhook {
  id: string;
  url: string;
  counterpartyId: string | null;
  /**
   * Null for all.
   */
  types:
    | (
        | "quote.issued"
        | "quote.cancelled"
        | "quote.replaced"
        | "quote.declined"
        | "quote.expired"
        | "accept.rejected"
        | "trade.booked"
        | "trade.amended"
        | "trade.allocated"
        | "trade.cancelled"
        | "trade.settled"
        | "trade.affirmed"
        | "trade.disputed"
        | "order.placed"
        | "order.matched"
        | "order.declined"
        | "order.cancelled"
        | "order.expired"
        | "request.placed"
        | "request.declined"
        | "request.cancelled"
        | "request.expired"
        | "books.pruned"
        | "counterparty.changed"
        | "instrument.changed"
        | "halt.started"
        | "halt.lifted"
        | "settlement.created"
        | "position.adjusted"
        | "key.created"
        | "key.revoked"
        | "link.created"
        | "link.opened"
        | "link.revoked"
        | "webhook.created"
        | "webhook.retried"
        | "webhook.deleted"
        | "relay.created"
        | "relay.changed"
        | "relay.deleted"
        | "books.restored"
      )[]
    | null;
  allowPrivate: boolean;
  status: "active" | "disabled";
  /**
   * Every attempt since then has failed.
   */
  failingSince: string | null;
  createdAt: string;
  deletedAt: string | null;
}

export interface WebhookEvent {
  id: string;
  type: "webhook.created" | "webhook.retried" | "webhook.deleted";
  timestamp: string;
  /**
   * The subject, as it was then.
   */
  data: WebhookSummary;
  /**
   * For the desk and ops: the id of the credential that caused it, `link` for a link from release 0.2.0 or earlier, `cli`, or null for an expiry.
   */
  actor?: string | null;
}

/**
 * A webhook with only the origin of its URL: a path can be a secret.
 */
export interface WebhookSummary {
  id: string;
  counterpartyId: string | null;
  /**
   * Null for all.
   */
  types:
    | (
        | "quote.issued"
        | "quote.cancelled"
        | "quote.replaced"
        | "quote.declined"
        | "quote.expired"
        | "accept.rejected"
        | "trade.booked"
        | "trade.amended"
        | "trade.allocated"
        | "trade.cancelled"
        | "trade.settled"
        | "trade.affirmed"
        | "trade.disputed"
        | "order.placed"
        | "order.matched"
        | "order.declined"
        | "order.cancelled"
        | "order.expired"
        | "request.placed"
        | "request.declined"
        | "request.cancelled"
        | "request.expired"
        | "books.pruned"
        | "counterparty.changed"
        | "instrument.changed"
        | "halt.started"
        | "halt.lifted"
        | "settlement.created"
        | "position.adjusted"
        | "key.created"
        | "key.revoked"
        | "link.created"
        | "link.opened"
        | "link.revoked"
        | "webhook.created"
        | "webhook.retried"
        | "webhook.deleted"
        | "relay.created"
        | "relay.changed"
        | "relay.deleted"
        | "books.restored"
      )[]
    | null;
  allowPrivate: boolean;
  status: "active" | "disabled";
  /**
   * Every attempt since then has failed.
   */
  failingSince: string | null;
  createdAt: string;
  deletedAt: string | null;
  origin: string;
}

export type WebhookWithSecret = Webhook & {
  /**
   * Null in a repeat after the webhook was deleted.
   */
  secret: string | null;
};
