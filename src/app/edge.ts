import { Keyring } from "../access/keyring.ts";
import { changedKeys } from "../access/keys.ts";
import { linkHolder } from "../access/link-secret.ts";
import { Api } from "../api/http/api.ts";
import { Exports, MAX_EXPORTS } from "../api/http/exports.ts";
import { listen } from "../api/http/server.ts";
import { Intake, LOOKUP_MS } from "../arrival/accepts/intake.ts";
import { JobSender } from "../arrival/accepts/job-sender.ts";
import { openAcceptQueue } from "../arrival/accepts/queue.ts";
import { ResultChannel } from "../arrival/accepts/result-channel.ts";
import { ArrivalClock } from "../arrival/clock.ts";
import { Inbox } from "../arrival/inbox/inbox.ts";
import { SAVE_MS, Saver } from "../arrival/inbox/saver.ts";
import { WithdrawalRecords } from "../arrival/withdrawals/records.ts";
import { feedSubscription } from "../books/events/channel.ts";
import { News } from "../books/events/news.ts";
import { startSequencer } from "../books/events/sequencer.ts";
import { WITHDRAWAL_LOCK_WAIT_MS, Withdrawals } from "../commands/withdrawals/withdrawals.ts";
import { changedRelays } from "../delivery/relays/store.ts";
import { openWebhookQueue } from "../delivery/webhooks/queue.ts";
import { Monitor } from "../ops/alarms/monitor.ts";
import { attemptRecorder } from "../ops/metrics/attempts.ts";
import { processRegistry } from "../ops/metrics/registry.ts";
import { TIMINGS } from "../platform/bounds.ts";
import { closeAll, type Running } from "../platform/every.ts";
import type { Log } from "../platform/log.ts";
import { withPostgres } from "../platform/postgres/pool.ts";
import { RefreshingCache } from "../platform/refreshing-cache.ts";
import { prefixLocations } from "../web/prefix.ts";
import { apiRoutes, type RouteParts, siteRoutes } from "./routes.ts";
import type { EdgeSettings } from "./settings.ts";
import { openStores } from "./stores.ts";

/** New prices are among the events that an edge sequences, so even under load they wait no longer than this. */
const PRICE_GAP_MS = 25;

/** Starts an edge: the process that serves HTTP. */
export async function startEdge(
  settings: EdgeSettings,
  log: Log,
  timings = TIMINGS,
): Promise<Running & { url: string }> {
  const stores = await openStores(settings, log, timings);
  const { postgres, keyspace, signer, cursorKey } = stores;
  const shutdown = new AbortController();
  const registry = processRegistry();

  // Accepts and withdrawals have connections of their own, so that slow lists and lock waits cannot hold them up.
  const pools = {
    lookups: postgres.separatePool({ connections: 3, timeoutMs: LOOKUP_MS }),
    saves: postgres.separatePool({ connections: 1, timeoutMs: SAVE_MS }),
    withdrawals: postgres.separatePool({ connections: 6, lockWaitMs: WITHDRAWAL_LOCK_WAIT_MS }),
    exports: postgres.separatePool({ connections: MAX_EXPORTS }),
  };
  const { lookups } = pools;
  // Read past the guard, so that ops can sign in and see the alarm if the database is rewound.
  const first = await withPostgres(settings.DATABASE_URL, async (db) => ({
    keys: await changedKeys(db, 0),
    relays: await changedRelays(db, 0),
  }));
  const keyring = new Keyring(lookups, log, first.keys);
  const relays = new RefreshingCache("the relays", log, (after) => changedRelays(lookups, after), first.relays);
  const clock = new ArrivalClock(keyspace, lookups);
  const measuring = await clock.start(log);
  const results = new ResultChannel(settings.REDIS_URL, keyspace.prefix);
  const inbox = new Inbox(keyspace, log, stores.memory);
  const [acceptQueue, webhookQueue] = [openAcceptQueue(keyspace), openWebhookQueue(keyspace)];
  const intake = new Intake({
    signer,
    inbox,
    clock,
    saver: new Saver({ inbox, postgres: pools.saves, log }),
    results,
    jobs: new JobSender(acceptQueue, results, log),
    postgres: lookups,
    maxBacklog: settings.FIRMQUOTE_MAX_BACKLOG,
    stopping: shutdown.signal,
    log,
    onRecorded: attemptRecorder(registry),
  });
  const { FIRMQUOTE_ALARM_URL: alarmUrl } = settings;
  const monitor = new Monitor({ alarmUrl, postgres, keyspace, inbox, acceptQueue, timings, log });

  const news = new News(postgres, shutdown.signal, timings.feedRestMs, log);
  const advances = feedSubscription(settings.REDIS_URL, keyspace.prefix, news.hear);
  const sequencer = startSequencer({
    postgres,
    keyspace,
    restMs: timings.feedRestMs,
    gapMs: PRICE_GAP_MS,
    log,
    onAdvances: news.hear,
  });

  const api = new Api(async (secret) => linkHolder(signer, secret) ?? keyring.holderOf(secret), postgres, log);
  const parts: RouteParts = {
    postgres,
    lookups,
    keyspace,
    signer,
    cipher: stores.cipher,
    cursorKey,
    intake,
    inbox,
    withdrawals: new Withdrawals({
      postgres: pools.withdrawals,
      records: new WithdrawalRecords(keyspace),
      inbox,
      signer,
      log,
    }),
    exports: new Exports(pools.exports, api, log),
    clock,
    news,
    acceptQueue,
    webhookQueue,
    relays,
    monitor,
    registry,
    deskName: settings.FIRMQUOTE_DESK_NAME,
    publicUrl: () => settings.PUBLIC_URL ?? server.url,
    stopping: shutdown.signal,
    relayWaitMs: timings.relayWaitMs,
    log,
  };
  prefixLocations(api, settings.PUBLIC_URL);
  apiRoutes(api, parts);
  siteRoutes(api, parts);

  async function release() {
    await closeAll([monitor, webhookQueue, relays, results, keyring, measuring, sequencer, advances, news]);
    await closeAll([...Object.values(pools), stores]);
  }
  const server = await results
    .subscribe(log)
    .then(() => advances.start("events", log))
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
