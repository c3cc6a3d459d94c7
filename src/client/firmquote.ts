import { BaseClient } from "./base.ts";
import { path, withQuery } from "./encode.ts";
import { RefusedError } from "./errors.ts";
import type * as Api from "./types.ts";
import type { AnswerOf, BodyOf, CallOptions, ChangeOptions, FilterOf, Paging, QueryOf, Waiting } from "./types.ts";

/** A method for each route, under the name that it has in the API reference. */
export class Firmquote extends BaseClient {
  getMe(options?: CallOptions) {
    return this.read<Api.Me>("/v1/me", options);
  }

  // Accepts

  /** `not_received` is no rejection: a copy may still be on its way. */
  async getAccept(quoteId: string, options?: CallOptions): Promise<AnswerOf<"getAccept"> | { status: "not_received" }> {
    try {
      return await this.read<AnswerOf<"getAccept">>(path`/v1/accepts/${quoteId}`, options);
    } catch (error) {
      if (error instanceof RefusedError && error.code === "not_received") return { status: error.code };
      throw error;
    }
  }
  /** Outcomes, or with the status `pending` the accepts that are yet to be decided. */
  listAccepts(filter: Api.UndecidedFilter, options?: CallOptions): AsyncGenerator<Api.UndecidedAccept, void>;
  listAccepts(filter?: Api.AcceptFilter, options?: CallOptions): AsyncGenerator<Api.Outcome, void>;
  listAccepts(filter?: object, options?: CallOptions) {
    return this.list<Api.Outcome | Api.UndecidedAccept>("/v1/accepts", filter, options);
  }

  // Quotes

  async issueQuote(quote: Api.NewQuote, options?: ChangeOptions) {
    const [body = quote] = await this.withExpiries([quote], options);
    return this.change<Api.IssuedQuote>("POST", "/v1/quotes", body, options);
  }
  /** Up to 1,000, all or none. With `exclusive` they are a group, of which at most one trades. */
  async issueQuotes(quotes: Api.NewQuote[], options?: ChangeOptions & { exclusive?: boolean; unlessQuoted?: boolean }) {
    const { exclusive, unlessQuoted } = options ?? {};
    const body = { quotes: await this.withExpiries(quotes, options), exclusive, unlessQuoted };
    return (await this.change<{ quotes: Api.IssuedQuote[] }>("POST", "/v1/quotes/batch", body, options)).quotes;
  }
  async replaceQuote(id: string, terms: BodyOf<"replaceQuote">, options?: ChangeOptions) {
    const [body = terms] = await this.withExpiries([terms], options);
    return this.change<Api.IssuedQuote>("POST", path`/v1/quotes/${id}/replace`, body, options);
  }
  /** Up to 1,000. Each result is the new quote, or has the status `error`, and then its old quote is cancelled. */
  async replaceQuotes(replacements: Api.Replacement[], options?: ChangeOptions) {
    if (replacements.length === 0) return [];
    const body = { replacements: await this.withExpiries(replacements, options, true) };
    type Answer = { results: (Api.IssuedQuote | Api.ReplaceError)[] };
    return (await this.change<Answer>("POST", "/v1/quotes/replace", body, options)).results;
  }
  async declineQuote(id: string, why: BodyOf<"declineQuote"> = {}, options?: ChangeOptions) {
    return this.change<Api.Quote>("POST", path`/v1/quotes/${id}/decline`, why, options);
  }
  async cancelQuote(id: string, options?: ChangeOptions) {
    return this.change<Api.Quote>("POST", path`/v1/quotes/${id}/cancel`, {}, options);
  }
  cancelQuotes(which: Api.MassCancel, options?: ChangeOptions) {
    return this.change<AnswerOf<"cancelQuotes">>("POST", "/v1/quotes/cancel", which, options);
  }
  async getQuote(id: string, options?: CallOptions) {
    return this.read<Api.Quote>(path`/v1/quotes/${id}`, options);
  }
  listQuotes(filter?: Api.QuoteFilter, options?: CallOptions) {
    return this.list<Api.Quote>("/v1/quotes", filter, options);
  }

  // Links

  /** A standing link. Its `url` is null only in the answer to a repeat, if it has been revoked since. */
  createLink(link: Api.NewLink, options?: ChangeOptions) {
    return this.secretChange<Api.StandingLink>("POST", "/v1/links", link, options);
  }
  async linkQuote(id: string, options?: ChangeOptions) {
    return this.secretChange<Api.QuoteLink>("POST", path`/v1/quotes/${id}/link`, {}, options);
  }
  async revokeLink(id: string, options?: ChangeOptions) {
    return this.change<Api.Link>("DELETE", path`/v1/links/${id}`, {}, options);
  }
  /** Revokes every link to the quote's group, and gives those that it can list. */
  async unlinkQuote(id: string, options?: ChangeOptions) {
    return (await this.change<AnswerOf<"unlinkQuote">>("DELETE", path`/v1/quotes/${id}/link`, {}, options)).revoked;
  }
  async getLink(id: string, options?: CallOptions) {
    return this.read<Api.Link>(path`/v1/links/${id}`, options);
  }
  listLinks(filter?: FilterOf<"listLinks">, options?: CallOptions) {
    return this.list<Api.Link>("/v1/links", filter, options);
  }
  /** For the holder of a link. */
  getPage(query: QueryOf<"getPage"> = {}, options?: CallOptions) {
    return this.read<Api.Page>(withQuery("/v1/page", query), options);
  }
  /** For the holder of a link to a quote. */
  async listSiblings(id: string, options?: CallOptions) {
    return (await this.read<AnswerOf<"listSiblings">>(path`/v1/quotes/${id}/siblings`, options)).data;
  }

  // Prices. They are set with `setPrices`.

  /** Those that have an open side. */
  listPrices(filter?: Api.PriceFilter, options?: CallOptions) {
    return this.list<Api.Price>("/v1/prices", filter, options);
  }
  /** Those that are used up, or whose latest tick was refused. */
  listStoppedPrices(filter?: Api.StoppedPriceFilter, options?: CallOptions) {
    return this.list<Api.StoppedPrice>("/v1/prices/stopped", filter, options);
  }

  // Requests for a quote

  /** With `waitSeconds` it waits that long (at most 30) for the desk's answer. */
  async placeRequest(request: Api.NewQuoteRequest, options?: ChangeOptions & Waiting) {
    const [body = request] = await this.withExpiries([request], options);
    return this.change<Api.QuoteRequest>("POST", "/v1/requests", body, options, options?.waitSeconds);
  }
  /** With `waitSeconds` it waits that long (at most 30) while the request is `open`. */
  async getRequest(id: string, options?: CallOptions & Waiting) {
    return this.read<Api.QuoteRequest>(path`/v1/requests/${id}`, options, options?.waitSeconds);
  }
  listRequests(filter?: Api.FilterOf<"listRequests">, options?: CallOptions) {
    return this.list<Api.QuoteRequest>("/v1/requests", filter, options);
  }
  async declineRequest(id: string, why: BodyOf<"declineRequest"> = {}, options?: ChangeOptions) {
    return this.change<Api.QuoteRequest>("POST", path`/v1/requests/${id}/decline`, why, options);
  }
  async cancelRequest(id: string, why: BodyOf<"cancelRequest"> = {}, options?: ChangeOptions) {
    return this.change<Api.QuoteRequest>("POST", path`/v1/requests/${id}/cancel`, why, options);
  }

  // Halts

  startHalt(halt: Api.NewHalt, options?: ChangeOptions) {
    return this.change<Api.Halt>("POST", "/v1/halts", halt, options);
  }
  async liftHalt(id: string, options?: ChangeOptions) {
    return this.change<Api.Halt>("POST", path`/v1/halts/${id}/lift`, {}, options);
  }
  /** The halts in force. */
  listHalts(paging?: Paging, options?: CallOptions) {
    return this.list<Api.Halt>("/v1/halts", paging, options);
  }

  // Trades

  /** On the desk's word: the trade is `unconfirmed` until its counterparty answers. */
  bookTrade(trade: Api.NewTrade, options?: ChangeOptions) {
    return this.change<Api.Trade>("POST", "/v1/trades", trade, options);
  }
  async amendTrade(id: string, amendment: Api.Amendment, options?: ChangeOptions) {
    return this.change<Api.Trade>("POST", path`/v1/trades/${id}/amend`, amendment, options);
  }
  async allocateTrade(id: string, allocations: Api.Allocations, options?: ChangeOptions) {
    return this.change<Api.Trade>("POST", path`/v1/trades/${id}/allocate`, allocations, options);
  }
  async cancelTrade(id: string, why: BodyOf<"cancelTrade">, options?: ChangeOptions) {
    return this.change<Api.Trade>("POST", path`/v1/trades/${id}/cancel`, why, options);
  }
  /** With a `version`, only if the trade is still at that one. */
  async settleTrade(id: string, { version, ...options }: BodyOf<"settleTrade"> & ChangeOptions = {}) {
    return this.change<Api.Trade>("POST", path`/v1/trades/${id}/settle`, { version }, options);
  }
  async affirmTrade(id: string, answer: BodyOf<"affirmTrade">, options?: ChangeOptions) {
    return this.change<Api.Trade>("POST", path`/v1/trades/${id}/affirm`, answer, options);
  }
  async disputeTrade(id: string, answer: BodyOf<"disputeTrade">, options?: ChangeOptions) {
    return this.change<Api.Trade>("POST", path`/v1/trades/${id}/dispute`, answer, options);
  }
  /** A compact JWS. Keep it, with the keys that check it. */
  async getReceipt(id: string, { version, ...options }: QueryOf<"getReceipt"> & CallOptions = {}) {
    return (await this.read<AnswerOf<"getReceipt">>(withQuery(path`/v1/trades/${id}/receipt`, { version }), options))
      .receipt;
  }
  getReceiptKeys(options?: CallOptions) {
    return this.read<Api.ReceiptKeys>("/v1/receipt-keys", options);
  }
  async getTrade(id: string, options?: CallOptions) {
    return this.read<Api.Trade>(path`/v1/trades/${id}`, options);
  }
  listTrades(filter?: Api.TradeFilter, options?: CallOptions) {
    return this.list<Api.Trade>("/v1/trades", filter, options);
  }
  listTradeVersions(id: string, paging?: Paging, options?: CallOptions) {
    return this.list<Api.TradeVersion>(path`/v1/trades/${id}/versions`, paging, options);
  }

  // Closing the day

  async listBalances(filter: QueryOf<"listBalances"> = {}, options?: CallOptions) {
    return (await this.read<AnswerOf<"listBalances">>(withQuery("/v1/balances", filter), options)).data;
  }
  /** Up to 10,000 trades, all or none. Of each it sends the id and version, so whole trades will do. */
  async createSettlement({ trades, ...rest }: Api.NewSettlement, options?: ChangeOptions) {
    const body = { ...rest, trades: trades.map(({ id, version }) => ({ id, version })) };
    return this.change<Api.Settlement>("POST", "/v1/settlements", body, options);
  }
  async getSettlement(id: string, options?: CallOptions) {
    return this.read<Api.Settlement>(path`/v1/settlements/${id}`, options);
  }
  listSettlements(filter?: FilterOf<"listSettlements">, options?: CallOptions) {
    return this.list<Api.Settlement>("/v1/settlements", filter, options);
  }
  /** The audit trail, in the order of time. To follow what happens, use `listEvents`. */
  searchEvents(filter: Api.EventFilter = {}, options?: CallOptions) {
    return this.list<Api.FirmquoteEvent>("/v1/events", { ...filter, order: filter.order ?? "asc" }, options);
  }
  /** The whole list as CSV, in pieces. It throws an `IncompleteExportError` if they stop short. */
  exportCsv<List extends keyof Api.ExportFilters>(list: List, filter?: Api.ExportFilters[List], options?: CallOptions) {
    return this.download(withQuery(path`/v1/${list}`, filter ?? {}), options);
  }

  // Orders. One is placed with `order(terms).submit()`.

  async matchOrder(id: string, terms: BodyOf<"matchOrder"> = {}, options?: ChangeOptions) {
    return this.change<Api.Order>("POST", path`/v1/orders/${id}/match`, terms, options);
  }
  async declineOrder(id: string, options?: ChangeOptions) {
    return this.change<Api.Order>("POST", path`/v1/orders/${id}/decline`, {}, options);
  }
  async cancelOrder(id: string, options?: ChangeOptions) {
    return this.change<Api.Order>("POST", path`/v1/orders/${id}/cancel`, {}, options);
  }
  async getOrder(id: string, options?: CallOptions) {
    return this.read<Api.Order>(path`/v1/orders/${id}`, options);
  }
  listOrders(filter?: Api.OrderFilter, options?: CallOptions) {
    return this.list<Api.Order>("/v1/orders", filter, options);
  }

  // Counterparties and instruments

  async putCounterparty(id: string, changes: Api.CounterpartyChanges, options?: ChangeOptions) {
    return this.change<Api.Counterparty>("PUT", path`/v1/counterparties/${id}`, changes, options);
  }
  async getCounterparty(id: string, options?: CallOptions) {
    return this.read<Api.Counterparty>(path`/v1/counterparties/${id}`, options);
  }
  /** When it last called and traded, and what was refused in the last day. */
  async getActivity(counterpartyId: string, options?: CallOptions) {
    return this.read<Api.Activity>(path`/v1/counterparties/${counterpartyId}/activity`, options);
  }
  listActivity(paging?: Paging, options?: CallOptions) {
    return this.list<Api.Activity>("/v1/activity", paging, options);
  }
  listCounterparties(paging?: Paging, options?: CallOptions) {
    return this.list<Api.Counterparty>("/v1/counterparties", paging, options);
  }
  async putInstrument(symbol: string, changes: BodyOf<"putInstrument">, options?: ChangeOptions) {
    return this.change<Api.Instrument>("PUT", path`/v1/instruments/${symbol}`, changes, options);
  }
  async adjustPosition(symbol: string, by: BodyOf<"adjustPosition">, options?: ChangeOptions) {
    return this.change<Api.Instrument>("POST", path`/v1/instruments/${symbol}/adjustments`, by, options);
  }
  async getInstrument(symbol: string, options?: CallOptions) {
    return this.read<Api.Instrument>(path`/v1/instruments/${symbol}`, options);
  }
  listInstruments(paging?: Paging, options?: CallOptions) {
    return this.list<Api.Instrument>("/v1/instruments", paging, options);
  }

  // Keys

  /** If the first answer was lost, `secret` is null: revoke that key, and create another. */
  createKey(key: Api.NewKey, options?: ChangeOptions) {
    return this.secretChange<Api.KeyWithSecret>("POST", "/v1/keys", key, options);
  }
  /** With `cascade` it also ends the keys, links and webhooks that the key made. */
  async revokeKey(id: string, { cascade, ...options }: QueryOf<"revokeKey"> & ChangeOptions = {}) {
    return this.change<Api.RevokedKey>("DELETE", withQuery(path`/v1/keys/${id}`, { cascade }), {}, options);
  }
  async getKey(id: string, options?: CallOptions) {
    return this.read<Api.Key>(path`/v1/keys/${id}`, options);
  }
  listKeys(filter?: FilterOf<"listKeys">, options?: CallOptions) {
    return this.list<Api.Key>("/v1/keys", filter, options);
  }

  // Webhooks, relays and alarms

  createWebhook(webhook: Api.NewWebhook, options?: ChangeOptions) {
    return this.secretChange<Api.WebhookWithSecret>("POST", "/v1/webhooks", webhook, options);
  }
  async retryWebhook(id: string, options?: ChangeOptions) {
    return this.change<Api.Webhook>("POST", path`/v1/webhooks/${id}/retry`, {}, options);
  }
  async deleteWebhook(id: string, options?: ChangeOptions) {
    return this.change<Api.Webhook>("DELETE", path`/v1/webhooks/${id}`, {}, options);
  }
  async getWebhook(id: string, options?: CallOptions) {
    return this.read<Api.Webhook>(path`/v1/webhooks/${id}`, options);
  }
  listWebhooks(paging?: Paging, options?: CallOptions) {
    return this.list<Api.Webhook>("/v1/webhooks", paging, options);
  }
  listDeliveries(webhookId: string, filter?: Api.DeliveryFilter, options?: CallOptions) {
    return this.list<Api.Delivery>(path`/v1/webhooks/${webhookId}/deliveries`, filter, options);
  }
  createRelay(relay: Api.NewRelay, options?: ChangeOptions) {
    return this.secretChange<Api.RelayWithSecret>("POST", "/v1/relays", relay, options);
  }
  async putRelay(id: string, changes: Api.RelayChanges = {}, options?: ChangeOptions) {
    return this.secretChange<Api.RelayWithSecret>("PUT", path`/v1/relays/${id}`, changes, options);
  }
  async deleteRelay(id: string, options?: ChangeOptions) {
    return this.change<Api.Relay>("DELETE", path`/v1/relays/${id}`, {}, options);
  }
  async getRelay(id: string, options?: CallOptions) {
    return this.read<Api.Relay>(path`/v1/relays/${id}`, options);
  }
  listRelays(paging?: Paging, options?: CallOptions) {
    return this.list<Api.Relay>("/v1/relays", paging, options);
  }
  /** The withdrawals that are recorded and not done. */
  listWithdrawals(options?: CallOptions) {
    return this.list<Api.PendingWithdrawal>("/v1/withdrawals", { status: "pending" }, options);
  }
  /** The alarms that are raised now. */
  async listAlarms(options?: CallOptions) {
    return (await this.read<AnswerOf<"listAlarms">>("/v1/alarms", options)).data;
  }
}
