// Compiles only while the client's types say what the server's schemas say.
import type { z } from "@hono/zod-openapi";
import type { Outcome, PendingSchema } from "../../../src/accepts/outcome.ts";
import type { AcceptRequest } from "../../../src/accepts/requests.ts";
import type { Key, NewKeyRequest } from "../../../src/access/keys.ts";
import type { Event } from "../../../src/books/events/event.ts";
import type { Counterparty, CounterpartyChanges } from "../../../src/books/limits/counterparties.ts";
import type { Instrument } from "../../../src/books/limits/instruments.ts";
import type { Order } from "../../../src/books/orders/order.ts";
import type { NewOrder } from "../../../src/books/orders/place.ts";
import type { QuoteSchema } from "../../../src/books/quotes/quote.ts";
import type { NewQuoteRequest } from "../../../src/books/quotes/requests.ts";
import type { Trade, TradeSummarySchema } from "../../../src/books/trades/trade.ts";
import type * as Client from "../../../src/client/index.ts";
import type { NewRelay, RelaySchema } from "../../../src/delivery/relays/relay.ts";
import type { Delivery, NewWebhook, Webhook } from "../../../src/delivery/webhooks/webhook.ts";
import type { Alarm } from "../../../src/ops/alarms/alarm.ts";
import type { ProblemCode } from "../../../src/platform/http/problem.ts";

/** With optional fields made required, since assignability overlooks one that only one side has. */
type Same<A, B> = [Required<A>, Required<B>] extends [Required<B>, Required<A>] ? true : false;
type SameFields<A, B> = Same<keyof A, keyof B>;
type Holds<_ extends true> = never;

export type Answers = [
  Holds<Same<Client.Quote, z.output<typeof QuoteSchema>>>,
  Holds<Same<Client.Outcome, Outcome>>,
  Holds<Same<Client.Pending, z.output<typeof PendingSchema>>>,
  Holds<Same<Client.Trade, Trade>>,
  Holds<Same<Client.TradeSummary, z.output<typeof TradeSummarySchema>>>,
  Holds<Same<Client.Order, Order>>,
  Holds<Same<Client.Counterparty, Counterparty>>,
  Holds<Same<Client.Instrument, Instrument>>,
  Holds<Same<Client.Key, Key>>,
  Holds<Same<Client.Webhook, Webhook>>,
  Holds<Same<Client.Delivery, Delivery>>,
  Holds<Same<Client.Relay, z.output<typeof RelaySchema>>>,
  Holds<Same<Client.Alarm, Alarm>>,
  Holds<Same<Omit<Client.FirmquoteEvent, "data">, Omit<Event, "data">>>,
  Holds<Same<Client.ProblemCode, ProblemCode>>,
];

export type Requests = [
  Holds<SameFields<Client.Accept, z.output<typeof AcceptRequest>>>,
  Holds<SameFields<Client.NewQuote, z.output<typeof NewQuoteRequest>>>,
  Holds<SameFields<Client.NewOrder, Omit<NewOrder, "counterpartyId">>>,
  Holds<SameFields<Client.CounterpartyChanges, CounterpartyChanges>>,
  Holds<SameFields<Client.NewKey, z.output<typeof NewKeyRequest>>>,
  Holds<SameFields<Client.NewWebhook, NewWebhook>>,
  Holds<SameFields<Client.NewRelay, NewRelay>>,
];
