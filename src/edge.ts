import { EventEmitter } from "node:events";
import { Intake, READ_MS } from "./accepts/intake.ts";
import { Jobs } from "./accepts/jobs.ts";
import { Pending } from "./accepts/pending.ts";
import { openAcceptQueue } from "./accepts/queue.ts";
import { Results } from "./accepts/results.ts";
import { acceptRoutes } from "./accepts/routes.ts";
import type { EdgeSettings } from "./config.ts";
import type { Edge } from "./edge-parts.ts";
import { eventRoutes } from "./events/routes.ts";
import { Api } from "./http/api.ts";
import { listen } from "./http/server.ts";
import { Keyring } from "./keys/keyring.ts";
import { keyRoutes } from "./keys/routes.ts";
import { liveKeys } from "./keys/store.ts";
import { closeAll, type Running } from "./lib/every.ts";
import type { Log } from "./lib/log.ts";
import { Postgres } from "./lib/postgres.ts";
import { counterpartyRoutes } from "./limits/counterparty-routes.ts";
import { instrumentRoutes } from "./limits/instrument-routes.ts";
import { linkRoutes } from "./links/routes.ts";
import { linkHolder } from "./links/secret.ts";
import { mountOps } from "./ops/mount.ts";
import { orderRoutes } from "./orders/routes.ts";
import { pageRoutes } from "./page/routes.ts";
import { quoteChangeRoutes } from "./quotes/change-routes.ts";
import { quoteReadRoutes } from "./quotes/read-routes.ts";
import { tokenOf } from "./quotes/token.ts";
import { referenceRoutes } from "./reference/routes.ts";
import { mountRelays } from "./relays/mount.ts";
import { openStores } from "./stores.ts";
import { tradeChangeRoutes } from "./trades/change-routes.ts";
import { tradeReadRoutes } from "./trades/read-routes.ts";
import { mountWebhooks } from "./webhooks/mount.ts";

export async function startEdge(settings: EdgeSettings, log: Log): Promise<Running & { url: string }> {
  const stores = await openStores(settings, log);
  const { signer } = stores;
  const stopping = new AbortController();
  // What accepts need of Postgres has connections of its own, so that slow lists and lock waits cannot hold it up.
  const lookups = new Postgres(settings.DATABASE_URL, { connections: 3, timeoutMs: READ_MS });
  const keyring = new Keyring(lookups, log, await liveKeys(stores.postgres));
  const results = new Results(settings.REDIS_URL, stores.prefix);
  const pending = new Pending(stores.redis, stores.prefix, log);
  const acceptQueue = openAcceptQueue(stores);
  const signals: Edge["signals"] = new EventEmitter();
  const intake = new Intake({
    signer,
    pending,
    results,
    jobs: new Jobs(acceptQueue, results, log),
    postgres: lookups,
    maxBacklog: settings.FIRMQUOTE_MAX_BACKLOG,
    stopping: stopping.signal,
    log,
    onAdmitted: (standings) => signals.emit("admitted", standings),
  });
  const edge: Edge = {
    settings,
    stores,
    log,
    lookups,
    intake,
    pending,
    acceptQueue,
    signals,
    stopping: stopping.signal,
    publicUrl: () => settings.PUBLIC_URL ?? server.url,
  };

  const api = new Api(async (secret) => linkHolder(signer, secret) ?? keyring.holderOf(secret), stores.postgres, log);
  acceptRoutes(api, stores, intake);
  quoteChangeRoutes(api, stores);
  quoteReadRoutes(api, stores);
  linkRoutes(api, edge);
  tradeReadRoutes(api, stores);
  tradeChangeRoutes(api);
  orderRoutes(api, stores);
  counterpartyRoutes(api, stores);
  instrumentRoutes(api, stores);
  keyRoutes(api, stores);
  eventRoutes(api, stores, (quote) => tokenOf(signer, quote), stopping.signal);
  const relays = mountRelays(api, edge);
  const webhooks = mountWebhooks(api, edge);
  const ops = mountOps(api, edge, [acceptQueue, ...webhooks.queues]);
  pageRoutes(api, edge);
  referenceRoutes(api, edge);

  async function release() {
    await closeAll([ops, webhooks, relays, results, keyring]);
    await closeAll([lookups, stores]);
  }
  const server = await results
    .subscribe(log)
    .then(() => listen(api.app.fetch, settings.HOST, settings.PORT, "PORT"))
    .catch(async (error) => {
      await release();
      throw error;
    });
  log.info({ url: server.url }, "edge is listening");

  return {
    url: server.url,
    async close() {
      stopping.abort();
      await server.close();
      await release();
    },
  };
}
