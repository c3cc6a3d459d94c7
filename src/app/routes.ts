import type { Registry } from "prom-client";
import type { ArrivalClock } from "../accepts/clock.ts";
import type { Intake } from "../accepts/intake.ts";
import type { Pending } from "../accepts/pending.ts";
import type { AcceptQueue } from "../accepts/queue.ts";
import { acceptRoutes } from "../accepts/routes.ts";
import { withdrawalRoutes } from "../accepts/withdrawals/routes.ts";
import type { Withdrawals } from "../accepts/withdrawals/withdrawals.ts";
import type { News } from "../books/events/news.ts";
import { counterpartyRoutes } from "../books/limits/counterparty-routes.ts";
import { instrumentRoutes } from "../books/limits/instrument-routes.ts";
import { orderRoutes } from "../books/orders/routes.ts";
import { haltRoutes } from "../books/quotes/halt-routes.ts";
import { issueRoutes } from "../books/quotes/issue-routes.ts";
import { quoteReadRoutes } from "../books/quotes/read-routes.ts";
import { requestRoutes } from "../books/requests/routes.ts";
import { settlementRoutes } from "../books/settlements/routes.ts";
import { tradeChangeRoutes } from "../books/trades/change-routes.ts";
import { tradeReadRoutes } from "../books/trades/read-routes.ts";
import { feedRoutes } from "../delivery/feed/routes.ts";
import { keyRoutes } from "../delivery/keys/routes.ts";
import { linkRoutes } from "../delivery/links/routes.ts";
import { relayAcceptRoute } from "../delivery/relays/accept-route.ts";
import type { LiveRelay } from "../delivery/relays/relay.ts";
import { relayRoutes } from "../delivery/relays/routes.ts";
import type { WebhookQueue } from "../delivery/webhooks/queue.ts";
import { webhookRoutes } from "../delivery/webhooks/routes.ts";
import type { Monitor } from "../ops/alarms/monitor.ts";
import { alarmRoutes } from "../ops/alarms/routes.ts";
import { healthRoutes } from "../ops/health-routes.ts";
import { metricsRoute } from "../ops/metrics/routes.ts";
import type { Cipher } from "../platform/cipher.ts";
import type { Api } from "../platform/http/api.ts";
import type { Exports } from "../platform/http/exports.ts";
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
  pending: Pending;
  withdrawals: Withdrawals;
  exports: Exports;
  clock: ArrivalClock;
  news: News;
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
  const { postgres, signer, cursorKey, intake, pending, withdrawals, clock, relays, monitor, publicUrl, stopping } =
    parts;
  const { cipher, exports, news, log } = parts;
  acceptRoutes(api, { postgres, pending, intake, exports });
  issueRoutes(api, { signer });
  withdrawalRoutes(api, { withdrawals, clock });
  haltRoutes(api, { postgres });
  quoteReadRoutes(api, { postgres, signer, exports });
  requestRoutes(api, { postgres, signer, news });
  linkRoutes(api, { postgres, signer, publicUrl });
  tradeReadRoutes(api, { postgres, exports });
  tradeChangeRoutes(api);
  settlementRoutes(api, { postgres, exports });
  orderRoutes(api, { postgres, exports });
  counterpartyRoutes(api, { postgres });
  instrumentRoutes(api, { postgres });
  keyRoutes(api, { postgres });
  feedRoutes(api, { postgres, signer, cursorKey, exports, news, stopping, log });
  relayRoutes(api, { postgres, cipher, publicUrl });
  relayAcceptRoute(api, { relays, cipher, intake, waitMs: parts.relayWaitMs });
  webhookRoutes(api, { postgres, cipher, cursorKey });
  alarmRoutes(api, { monitor });
}

/** Probes, metrics and the pages that people open. */
export function siteRoutes(api: Api, parts: RouteParts): void {
  const { postgres, lookups, keyspace, pending, acceptQueue, webhookQueue, monitor, registry, publicUrl, log } = parts;
  // With Redis alone an edge queues accepts, and with Postgres alone it does all the rest.
  healthRoutes(api.app, lookups, keyspace.redis, ({ postgres, redis }) => postgres || redis);
  metricsRoute(api, { keyspace, monitor, registry, log });
  guardOps(api, { publicUrl });
  opsPageRoutes(api, { postgres, keyspace, pending, acceptQueue, monitor, log });
  boardRoutes(api, { queues: [acceptQueue, webhookQueue] });
  acceptPageRoutes(api, { deskName: parts.deskName });
  deskRoutes(api);
  referenceRoutes(api, { publicUrl });
}
