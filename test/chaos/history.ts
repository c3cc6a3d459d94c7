/** What the clients asked and what they were told. Times are milliseconds since the epoch. It holds no token. */
export class History {
  /** By id: each quote that the desk was given, and what was heard of its accept. */
  quotes = new Map();
  /** `{quoteId, status}`, for each answer to a cancel or a replace that showed a quote's final status. */
  endings = [];
  /** `{quoteId, sentAt, answeredAt}`, for each cancel, replace or decline. A refused replace is a cancel too. */
  withdrawals = [];
  /** The quotes whose one decline got a 429. */
  refusedDeclines = new Set();
  /** `{quoteId, startedAt, leadMs, withdrawalSentAt, withdrawalAnsweredAt}`: an accept, and a withdrawal `leadMs` later. */
  headStarts = [];
  /** `{lane, from, to}`, for each fault that landed. */
  faults = [];
  /** The time up to which `prune` has been told to delete. */
  prunedBefore = 0;
  /** `{filter, sentAt, answeredAt}`, and for a halt `liftSentAt`. */
  massCancels = [];
  /**
   * `{asOf, ttlSeconds, prices, sentAt, recordedAt, answeredAt, hadTrouble}`, with the first time for each. A tick had
   * trouble if a copy may have been left to the workers.
   */
  ticks = [];
  /** The results of ticks, by status or code. */
  tickResults = {};
  /** Whether Redis fails over, which may lose a recorded withdrawal. */
  failsOver = false;
  /** The quotes whose 202 an edge gave with Postgres out of its reach. */
  restedOnRedis = new Set();
  /** By id: `{terms, status, matchSent}`, with the last final status that an answer showed. */
  orders = new Map();
  /** Each trade that a match, a booking by the desk or a change of a trade answered with. */
  trades = [];
  /** By id: `{terms, override}`, as the desk asked for each trade that it booked. */
  deskTrades = new Map();
  /** `{id, version, action, agreement}`, for each affirm and dispute. The agreement is the answer's, or null for a 409. */
  answers = [];
  /** Each as a compact JWS. */
  receipts = [];
  /** `{what, answers}`, for each change that was sent more than once under one Idempotency-Key. */
  repeats = [];
  /** `{name, counterpartyId, events}`: what each reader of the feed saw. The first is the desk. */
  readers = [];
  /** `{at, lost}`: when Redis was emptied, and the set of quotes whose accepts it then held. */
  emptyings = [];
  /** `{rule, text}`, for what is wrong on sight, such as a 500 or a process that exits. */
  incidents = [];
  /** Tokens sent that an edge answered, by route. */
  attempts = {};
  /** Tokens sent that met a dead or frozen edge. */
  unanswered = 0;
  /** Calls that got a 429. */
  refused = 0;

  issued(quote, at) {
    this.quotes.set(quote.id, {
      terms: termsOf(quote),
      groupId: quote.groupId ?? null,
      reserve: quote.reserve ?? false,
      /** Of its tick, if it is a side of a price. */
      asOf: quote.asOf ? Date.parse(quote.asOf) : null,
      /** By reference, the quantity that each copy of a partial accept stated. */
      quantities: {},
      issuedAt: at,
      createdAt: Date.parse(quote.createdAt),
      expiresAt: Date.parse(quote.expiresAt),
      finalAt: Date.parse(quote.finalAt),
      firstSentAt: null,
      /** The attempts that may have arrived, which are all but those that got a 429. */
      mayHaveArrived: 0,
      /** Whether an attempt was told that its token is unknown. */
      unknown: false,
      /** Each different outcome, as text. */
      answers: [],
      firstAnswerAt: null,
      /** When the first 202 came, and when the last request that got one was sent. */
      firstPendingAt: null,
      lastPendingSentAt: null,
      lastNotReceivedSentAt: null,
    });
  }

  /** Copies of a tick and readers of the feed all tell of a price's quotes. */
  sideSeen(quote, at) {
    if (!this.quotes.has(quote.id)) this.issued(quote, at);
  }

  sent(quoteId, at) {
    const quote = this.quotes.get(quoteId);
    quote.firstSentAt ??= at;
    quote.mayHaveArrived++;
  }

  notArrived(quoteId) {
    this.quotes.get(quoteId).mayHaveArrived--;
  }

  decided(quoteId, text, { answeredAt }) {
    const quote = this.quotes.get(quoteId);
    quote.firstAnswerAt ??= answeredAt;
    if (!quote.answers.includes(text)) quote.answers.push(text);
  }

  pending(quoteId, { sentAt, answeredAt }) {
    const quote = this.quotes.get(quoteId);
    quote.firstPendingAt ??= answeredAt;
    quote.lastPendingSentAt = Math.max(quote.lastPendingSentAt, sentAt);
  }

  notReceived(quoteId, { sentAt }) {
    const quote = this.quotes.get(quoteId);
    quote.lastNotReceivedSentAt = Math.max(quote.lastNotReceivedSentAt, sentAt);
  }

  incident(rule, text) {
    this.incidents.push({ rule, text });
  }
}

export function termsOf({ counterpartyId, instrument, side, quantity, price, currency }) {
  return { counterpartyId, instrument, side, quantity, price, currency };
}
