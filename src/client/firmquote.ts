import type * as Admin from "./admin.ts";
import type {
  Counterparty,
  Instrument,
  IssuedQuote,
  Key,
  Me,
  Order,
  Outcome,
  Pending,
  Quote,
  Trade,
} from "./answers.ts";
import { BaseClient } from "./base.ts";
import { path } from "./encode.ts";
import { RefusedError } from "./errors.ts";
import type * as In from "./requests.ts";
import type { CallOptions, ChangeOptions, Paging } from "./requests.ts";

/** A method for each route, under the name that it has in the API reference. */
export class Firmquote extends BaseClient {
  getMe(options?: CallOptions) {
    return this.read<Me>("/v1/me", options);
  }

  // Accepts

  /** `not_received` is no rejection: a copy may still be on its way. */
  async getAccept(quoteId: string, options?: CallOptions): Promise<Outcome | Pending | { status: "not_received" }> {
    try {
      return await this.read<Outcome | Pending>(path`/v1/accepts/${quoteId}`, options);
    } catch (error) {
      if (error instanceof RefusedError && error.code === "not_received") return { status: error.code };
      throw error;
    }
  }
  listAccepts(filter?: In.AcceptFilter, options?: CallOptions) {
    return this.list<Outcome>("/v1/accepts", filter, options);
  }

  // Quotes

  async issueQuote(quote: In.NewQuote, options?: ChangeOptions) {
    const [body = quote] = await this.withExpiries([quote], options);
    return this.change<IssuedQuote>("POST", "/v1/quotes", body, options);
  }
  /** Up to 1,000, all or none. */
  async issueQuotes(quotes: In.NewQuote[], options?: ChangeOptions) {
    const body = { quotes: await this.withExpiries(quotes, options) };
    return (await this.change<{ quotes: IssuedQuote[] }>("POST", "/v1/quotes/batch", body, options)).quotes;
  }
  async replaceQuote(id: string, terms: Partial<In.NewQuote>, options?: ChangeOptions) {
    const [body = terms] = await this.withExpiries([terms], options);
    return this.change<IssuedQuote>("POST", path`/v1/quotes/${id}/replace`, body, options);
  }
  async cancelQuote(id: string, options?: ChangeOptions) {
    return this.change<Quote>("POST", path`/v1/quotes/${id}/cancel`, {}, options);
  }
  cancelQuotes(which: In.MassCancel, options?: ChangeOptions) {
    return this.change<{ cancelled: number }>("POST", "/v1/quotes/cancel", which, options);
  }
  async linkQuote(id: string, options?: ChangeOptions) {
    return this.secretChange<{ url: string }>("POST", path`/v1/quotes/${id}/link`, {}, options);
  }
  async getQuote(id: string, options?: CallOptions) {
    return this.read<Quote>(path`/v1/quotes/${id}`, options);
  }
  listQuotes(filter?: In.QuoteFilter, options?: CallOptions) {
    return this.list<Quote>("/v1/quotes", filter, options);
  }

  // Trades

  async amendTrade(id: string, amendment: In.Amendment, options?: ChangeOptions) {
    return this.change<Trade>("POST", path`/v1/trades/${id}/amend`, amendment, options);
  }
  async allocateTrade(id: string, allocations: In.Allocations, options?: ChangeOptions) {
    return this.change<Trade>("POST", path`/v1/trades/${id}/allocate`, allocations, options);
  }
  async cancelTrade(id: string, why: { reason: string }, options?: ChangeOptions) {
    return this.change<Trade>("POST", path`/v1/trades/${id}/cancel`, why, options);
  }
  async settleTrade(id: string, options?: ChangeOptions) {
    return this.change<Trade>("POST", path`/v1/trades/${id}/settle`, {}, options);
  }
  async getTrade(id: string, options?: CallOptions) {
    return this.read<Trade>(path`/v1/trades/${id}`, options);
  }
  listTrades(filter?: In.TradeFilter, options?: CallOptions) {
    return this.list<Trade>("/v1/trades", filter, options);
  }
  listTradeVersions(id: string, paging?: Paging, options?: CallOptions) {
    return this.list<Trade>(path`/v1/trades/${id}/versions`, paging, options);
  }

  // Orders. One is placed with `order(terms).submit()`.

  async matchOrder(id: string, terms: { price?: In.DecimalInput } = {}, options?: ChangeOptions) {
    return this.change<Order>("POST", path`/v1/orders/${id}/match`, terms, options);
  }
  async declineOrder(id: string, options?: ChangeOptions) {
    return this.change<Order>("POST", path`/v1/orders/${id}/decline`, {}, options);
  }
  async cancelOrder(id: string, options?: ChangeOptions) {
    return this.change<Order>("POST", path`/v1/orders/${id}/cancel`, {}, options);
  }
  async getOrder(id: string, options?: CallOptions) {
    return this.read<Order>(path`/v1/orders/${id}`, options);
  }
  listOrders(filter?: In.OrderFilter, options?: CallOptions) {
    return this.list<Order>("/v1/orders", filter, options);
  }

  // Counterparties and instruments

  async putCounterparty(id: string, changes: In.CounterpartyChanges, options?: ChangeOptions) {
    return this.change<Counterparty>("PUT", path`/v1/counterparties/${id}`, changes, options);
  }
  async getCounterparty(id: string, options?: CallOptions) {
    return this.read<Counterparty>(path`/v1/counterparties/${id}`, options);
  }
  listCounterparties(paging?: Paging, options?: CallOptions) {
    return this.list<Counterparty>("/v1/counterparties", paging, options);
  }
  async putInstrument(
    symbol: string,
    limit: { positionLimit?: In.DecimalInput | "unlimited" },
    options?: ChangeOptions,
  ) {
    return this.change<Instrument>("PUT", path`/v1/instruments/${symbol}`, limit, options);
  }
  async adjustPosition(symbol: string, by: { quantity: In.DecimalInput; reason: string }, options?: ChangeOptions) {
    return this.change<Instrument>("POST", path`/v1/instruments/${symbol}/adjustments`, by, options);
  }
  async getInstrument(symbol: string, options?: CallOptions) {
    return this.read<Instrument>(path`/v1/instruments/${symbol}`, options);
  }
  listInstruments(paging?: Paging, options?: CallOptions) {
    return this.list<Instrument>("/v1/instruments", paging, options);
  }

  // Keys

  /** If the first answer was lost, `secret` is null: revoke that key, and create another. */
  createKey(key: In.NewKey, options?: ChangeOptions) {
    return this.secretChange<Admin.WithSecret<Key>>("POST", "/v1/keys", key, options);
  }
  async revokeKey(id: string, options?: ChangeOptions) {
    return this.change<Key>("DELETE", path`/v1/keys/${id}`, {}, options);
  }
  async getKey(id: string, options?: CallOptions) {
    return this.read<Key>(path`/v1/keys/${id}`, options);
  }
  listKeys(paging?: Paging, options?: CallOptions) {
    return this.list<Key>("/v1/keys", paging, options);
  }

  // Webhooks, relays and alarms

  createWebhook(webhook: Admin.NewWebhook, options?: ChangeOptions) {
    return this.secretChange<Admin.WithSecret<Admin.Webhook>>("POST", "/v1/webhooks", webhook, options);
  }
  async retryWebhook(id: string, options?: ChangeOptions) {
    return this.change<Admin.Webhook>("POST", path`/v1/webhooks/${id}/retry`, {}, options);
  }
  async deleteWebhook(id: string, options?: ChangeOptions) {
    return this.change<Admin.Webhook>("DELETE", path`/v1/webhooks/${id}`, {}, options);
  }
  async getWebhook(id: string, options?: CallOptions) {
    return this.read<Admin.Webhook>(path`/v1/webhooks/${id}`, options);
  }
  listWebhooks(paging?: Paging, options?: CallOptions) {
    return this.list<Admin.Webhook>("/v1/webhooks", paging, options);
  }
  listDeliveries(webhookId: string, filter?: Admin.DeliveryFilter, options?: CallOptions) {
    return this.list<Admin.Delivery>(path`/v1/webhooks/${webhookId}/deliveries`, filter, options);
  }
  createRelay(relay: Admin.NewRelay, options?: ChangeOptions) {
    return this.secretChange<Admin.WithSecret<Admin.Relay>>("POST", "/v1/relays", relay, options);
  }
  async putRelay(id: string, changes: Admin.RelayChanges = {}, options?: ChangeOptions) {
    return this.secretChange<Admin.WithSecret<Admin.Relay>>("PUT", path`/v1/relays/${id}`, changes, options);
  }
  async deleteRelay(id: string, options?: ChangeOptions) {
    return this.change<Admin.Relay>("DELETE", path`/v1/relays/${id}`, {}, options);
  }
  async getRelay(id: string, options?: CallOptions) {
    return this.read<Admin.Relay>(path`/v1/relays/${id}`, options);
  }
  listRelays(paging?: Paging, options?: CallOptions) {
    return this.list<Admin.Relay>("/v1/relays", paging, options);
  }
  /** Those that are raised now. */
  async listAlarms(options?: CallOptions) {
    return (await this.read<{ data: Admin.Alarm[] }>("/v1/alarms", options)).data;
  }
}
