import type { Registry } from "prom-client";
import { acceptRoutes } from "../api/accepts.ts";
import { activityRoutes } from "../api/activity.ts";
import { alarmRoutes } from "../api/alarms.ts";
import { counterpartyRoutes } from "../api/counterparties.ts";
import { feedRoutes } from "../api/events/routes.ts";
import { haltRoutes } from "../api/halts.ts";
import { healthRoutes } from "../api/health.ts";
import type { Api } from "../api/http/api.ts";
import type { Exports } from "../api/http/exports.ts";
import { instrumentRoutes } from "../api/instruments.ts";
import { issueRoutes } from "../api/issues.ts";
import { keyRoutes } from "../api/keys.ts";
import { linkRoutes } from "../api/links.ts";
import { metricsRoute } from "../api/metrics.ts";
import { orderRoutes } from "../api/orders.ts";
import { pageRoutes } from "../api/page/routes.ts";
import { priceRoutes } from "../api/prices.ts";
import { quoteReadRoutes } from "../api/quotes.ts";
import { receiptRoutes } from "../api/receipts.ts";
import { relayAcceptRoute } from "../api/relay-accepts.ts";
import { relayRoutes } from "../api/relays.ts";
import { requestRoutes } from "../api/requests.ts";
import { settlementRoutes } from "../api/settlements.ts";
import { tradeChangeRoutes } from "../api/trade-changes.ts";
import { tradeReadRoutes } from "../api/trades.ts";
import { webhookRoutes } from "../api/webhooks.ts";
import { withdrawalRoutes } from "../api/withdrawals.ts";
import type { Intake } from "../arrival/accepts/intake.ts";
import type { AcceptQueue } from "../arrival/accepts/queue.ts";
import type { Inbox } from "../arrival/inbox/inbox.ts";
import type { WithdrawalRecords } from "../arrival/withdrawals/records.ts";
import type { FeedWatcher } from "../books/events/watcher.ts";
import type { AwaitedRequests } from "../books/requests/awaited.ts";
import type { LiveRelay } from "../delivery/relays/relay.ts";
import type { WebhookQueue } from "../delivery/webhooks/queue.ts";
import type { Monitor } from "../ops/alarms/monitor.ts";
import type { Cipher } from "../platform/cipher.ts";
import type { Log } from "../platform/log.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import type { Keyspace } from "../platform/redis.ts";
import type { RefreshingCache } from "../platform/refreshing-cache.ts";
import type { Signer } from "../platform/signer.ts";
import { acceptPageRoutes } from "../web/accept/routes.ts";
import { deskRoutes } from "../web/desk/routes.ts";
import { boardRoutes } from "../web/ops/board.ts";
import { guardOps } from "../web/ops/guard.ts";
import { opsPageRoutes } from "../web/ops/routes.ts";
import { referenceRoutes } from "../web/reference/routes.ts";

/** All that an edge's routes are made from. Each subject is handed only its own share. */
export interface RouteParts {
  postgres: Postgres;
  /** Connections for the quick reads that accepts depend on. */
  lookups: Postgres;
  keyspace: Keyspace;
  signer: Signer;
  cipher: Cipher;
  cursorKey: Buffer;
  intake: Intake;
  inbox: Inbox;
  records: WithdrawalRecords;
  exports: Exports;
  feedWatcher: FeedWatcher;
  awaited: AwaitedRequests;
  acceptQueue: AcceptQueue;
  webhookQueue: WebhookQueue;
  relays: RefreshingCache<LiveRelay>;
  monitor: Monitor;
  registry: Registry;
  deskName: string;
  publicUrl(): string;
  stopping: AbortSignal;
  relayWaitMs: number;
  log: Log;
}

/** The routes that the OpenAPI document describes. Declaring them uses none of the parts. */
export function apiRoutes(api: Api, parts: RouteParts): void {
  const { postgres, signer, cursorKey, intake, inbox, records, relays, monitor, publicUrl, stopping } = parts;
  const { cipher, exports, feedWatcher, log } = parts;
  acceptRoutes(api, { postgres, lookups: parts.lookups, inbox, intake, exports });
  issueRoutes(api);
  withdrawalRoutes(api, { records });
  priceRoutes(api, { postgres, signer });
  haltRoutes(api, { postgres });
  quoteReadRoutes(api, { postgres, signer, exports });
  requestRoutes(api, { postgres, signer, awaited: parts.awaited });
  linkRoutes(api, { postgres });
  pageRoutes(api, { postgres, inbox, signer });
  tradeReadRoutes(api, { postgres, exports });
  tradeChangeRoutes(api);
  receiptRoutes(api, { postgres, cipher, deskName: parts.deskName, publicUrl });
  settlementRoutes(api, { postgres, exports });
  orderRoutes(api, { postgres, exports });
  counterpartyRoutes(api, { postgres });
  activityRoutes(api, { postgres });
  instrumentRoutes(api, { postgres });
  keyRoutes(api, { postgres });
  feedRoutes(api, { postgres, signer, cursorKey, exports, feedWatcher, stopping, log });
  relayRoutes(api, { postgres, publicUrl });
  relayAcceptRoute(api, { relays, cipher, signer, intake, waitMs: parts.relayWaitMs });
  webhookRoutes(api, { postgres, cursorKey });
  alarmRoutes(api, { monitor });
}

/** Probes, metrics and the pages that people open. */
export function siteRoutes(api: Api, parts: RouteParts): void {
  const { postgres, lookups, keyspace, inbox, acceptQueue, webhookQueue, monitor, registry, publicUrl, log } = parts;
  api.pages("/healthz", "/readyz", "/metrics", "/ops", "/accept", "/desk", "/docs", "/openapi.json", "/");
  // With Redis alone an edge queues accepts, and with Postgres alone it does all the rest.
  healthRoutes(api.app, lookups, keyspace.redis, ({ postgres, redis }) => postgres || redis);
  metricsRoute(api, { keyspace, monitor, registry, log });
  guardOps(api, { publicUrl });
  opsPageRoutes(api, { postgres, keyspace, inbox, records: parts.records, acceptQueue, monitor, log });
  boardRoutes(api, { queues: [acceptQueue, webhookQueue] });
  acceptPageRoutes(api, { deskName: parts.deskName });
  deskRoutes(api);
  referenceRoutes(api, { publicUrl });
}
