import { Intake, LOOKUP_MS } from "../accepts/intake.ts";
import { Pending } from "../accepts/pending.ts";
import { openAcceptQueue } from "../accepts/queue.ts";
import { ResultChannel } from "../accepts/result-channel.ts";
import { Keyring } from "../access/keyring.ts";
import { liveKeys } from "../access/keys.ts";
import { linkHolder } from "../delivery/links/secret.ts";
import { liveRelays } from "../delivery/relays/store.ts";
import { openWebhookQueue } from "../delivery/webhooks/queue.ts";
import { Monitor } from "../ops/alarms/monitor.ts";
import { attemptRecorder } from "../ops/metrics/edge.ts";
import { processRegistry } from "../ops/metrics/registry.ts";
import type { Running } from "../platform/every.ts";
import { closeAll } from "../platform/every.ts";
import { Api } from "../platform/http/api.ts";
import { listen } from "../platform/http/server.ts";
import type { Log } from "../platform/log.ts";
import { Postgres } from "../platform/postgres/pool.ts";
import { RefreshingCache } from "../platform/refreshing-cache.ts";
import type { RouteParts } from "./routes.ts";
import { apiRoutes, siteRoutes } from "./routes.ts";
import type { EdgeSettings } from "./settings.ts";
import { openStores } from "./stores.ts";

/** Starts an edge: the process that serves HTTP. */
export async function startEdge(settings: EdgeSettings, log: Log): Promise<Running & { url: string }> {
  const stores = await openStores(settings, log);
  const { postgres, keyspace, signer, cursorKey } = stores;
  const shutdown = new AbortController();
  const registry = processRegistry();

  // What accepts need of Postgres has connections of its own, so that slow lists and lock waits cannot hold it up.
  const lookups = new Postgres(settings.DATABASE_URL, { connections: 3, timeoutMs: LOOKUP_MS });
  const keyring = new Keyring(lookups, log, await liveKeys(postgres));
  const relays = new RefreshingCache("the relays", log, () => liveRelays(lookups));
  const results = new ResultChannel(settings.REDIS_URL, keyspace.prefix);
  const pending = new Pending(keyspace, log);
  const [acceptQueue, webhookQueue] = [openAcceptQueue(keyspace), openWebhookQueue(keyspace)];
  const intake = new Intake({
    signer,
    pending,
    results,
    queue: acceptQueue,
    postgres: lookups,
    maxBacklog: settings.FIRMQUOTE_MAX_BACKLOG,
    stopping: shutdown.signal,
    log,
    onRecorded: attemptRecorder(registry),
  });
  const { DATABASE_URL: databaseUrl, FIRMQUOTE_ALARM_URL: alarmUrl } = settings;
  const monitor = new Monitor({ databaseUrl, alarmUrl, postgres, keyspace, pending, acceptQueue, log });

  const api = new Api(async (secret) => linkHolder(signer, secret) ?? keyring.holderOf(secret), postgres, log);
  const parts: RouteParts = {
    postgres,
    lookups,
    keyspace,
    signer,
    cursorKey,
    intake,
    pending,
    acceptQueue,
    webhookQueue,
    relays,
    monitor,
    registry,
    deskName: settings.FIRMQUOTE_DESK_NAME,
    publicUrl: () => settings.PUBLIC_URL ?? server.url,
    stopping: shutdown.signal,
    log,
  };
  apiRoutes(api, parts);
  siteRoutes(api, parts);

  async function release() {
    await closeAll([monitor, webhookQueue, relays, results, keyring]);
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
      shutdown.abort();
      await server.close();
      await release();
    },
  };
}
