import { Keyring } from "../access/keyring.ts";
import { changedKeys } from "../access/keys.ts";
import { changedLinks } from "../access/links.ts";
import { Api } from "../api/http/api.ts";
import { Callers } from "../api/http/callers.ts";
import { Exports } from "../api/http/exports.ts";
import { listen } from "../api/http/server.ts";
import { Intake } from "../arrival/accepts/intake.ts";
import { JobSender } from "../arrival/accepts/job-sender.ts";
import { openAcceptQueue } from "../arrival/accepts/queue.ts";
import { ResultChannel } from "../arrival/accepts/result-channel.ts";
import { ArrivalClock } from "../arrival/clock.ts";
import { Inbox } from "../arrival/inbox/inbox.ts";
import { Saver } from "../arrival/inbox/saver.ts";
import { ArrivalOrder } from "../arrival/order.ts";
import { WithdrawalRecords } from "../arrival/withdrawals/records.ts";
import { feedSubscription } from "../books/events/channel.ts";
import { startSequencer } from "../books/events/sequencer.ts";
import { FeedWatcher } from "../books/events/watcher.ts";
import { AwaitedRequests } from "../books/requests/awaited.ts";
import { Commands } from "../commands/commands.ts";
import { CredentialUses } from "../commands/uses.ts";
import { Withdrawals } from "../commands/withdrawals/withdrawals.ts";
import { changedRelays } from "../delivery/relays/store.ts";
import { openWebhookQueue } from "../delivery/webhooks/queue.ts";
import { Monitor } from "../ops/alarms/monitor.ts";
import { ActivityRecorder } from "../ops/counterparties/recorder.ts";
import { attemptRecorder } from "../ops/metrics/attempts.ts";
import { processRegistry } from "../ops/metrics/registry.ts";
import { CONNECTIONS, TIMINGS, WAITS } from "../platform/bounds.ts";
import { closeAll, type Running } from "../platform/every.ts";
import type { Log } from "../platform/log.ts";
import { LockedRows } from "../platform/postgres/locked-rows.ts";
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
  const stores = await openStores("edge", settings, log, timings);
  const { postgres, keyspace, signer, cipher, cursorKey } = stores;
  const shutdown = new AbortController();
  const registry = processRegistry();

  // Accepts and brakes have connections of their own, which no other call can use up.
  const pools = {
    lookups: postgres.separatePool({ connections: CONNECTIONS.lookups, timeoutMs: WAITS.lookupMs }),
    saves: postgres.separatePool({ connections: 1, timeoutMs: WAITS.saveMs }),
    brakes: postgres.separatePool({ connections: CONNECTIONS.brakes.all }),
    exports: postgres.separatePool({ connections: CONNECTIONS.exports }),
  };
  const { lookups } = pools;
  // Read past the guard, so that ops can sign in and see the alarm if the database is rewound.
  const first = await withPostgres(settings.DATABASE_URL, async (db) => ({
    keys: await changedKeys(db, 0),
    links: await changedLinks(db, 0),
    relays: await changedRelays(db, 0),
  }));
  const keyring = new Keyring(lookups, signer, log, first);
  const uses = new CredentialUses(postgres, log);
  const activity = new ActivityRecorder(postgres, log);
  const relays = new RefreshingCache("the relays", log, (after) => changedRelays(lookups, after), first.relays);
  const clock = new ArrivalClock(keyspace, lookups);
  const measuring = await clock.start(log);
  const results = new ResultChannel(settings.REDIS_URL, keyspace.prefix);
  const inbox = new Inbox(keyspace, stores.memory);
  const records = new WithdrawalRecords(keyspace);
  const order = new ArrivalOrder();
  const [acceptQueue, webhookQueue] = [openAcceptQueue(keyspace), openWebhookQueue(keyspace)];
  const intake = new Intake({
    signer,
    inbox,
    order,
    clock,
    saver: new Saver({ inbox, postgres: pools.saves, log }),
    results,
    jobs: new JobSender(acceptQueue, log),
    postgres: lookups,
    maxBacklog: settings.FIRMQUOTE_MAX_BACKLOG,
    stopping: shutdown.signal,
    log,
    onRecorded: attemptRecorder(registry),
  });
  const { FIRMQUOTE_ALARM_URL: alarmUrl } = settings;
  const monitor = new Monitor({ alarmUrl, postgres, keyspace, inbox, records, acceptQueue, timings, log });

  const feedWatcher = new FeedWatcher(postgres, shutdown.signal, timings.feedRestMs, log);
  const advances = feedSubscription(settings.REDIS_URL, keyspace.prefix, feedWatcher.hear);
  const sequencer = startSequencer({
    postgres,
    keyspace,
    restMs: timings.feedRestMs,
    gapMs: PRICE_GAP_MS,
    log,
    onAdvances: feedWatcher.hear,
  });

  const publicUrl = (): string => settings.PUBLIC_URL ?? server.url;
  const lockedRows = new LockedRows(lookups);
  const commands = new Commands({
    postgres,
    brakes: pools.brakes,
    lockedRows,
    lockTimeoutMs: timings.statementMs,
    services: { signer, cipher, publicUrl },
    withdrawals: new Withdrawals({ postgres: pools.brakes, lockedRows, records, inbox, signer, log }),
    records,
    order,
    clock,
    log,
  });
  const api = new Api(new Callers(keyring, uses, activity, registry), commands, log);
  const parts: RouteParts = {
    postgres,
    lookups,
    keyspace,
    signer,
    cipher,
    cursorKey,
    intake,
    inbox,
    records,
    exports: new Exports(pools.exports, api, log),
    feedWatcher,
    awaited: new AwaitedRequests(postgres, feedWatcher, shutdown.signal),
    acceptQueue,
    webhookQueue,
    relays,
    monitor,
    registry,
    deskName: settings.FIRMQUOTE_DESK_NAME,
    publicUrl,
    stopping: shutdown.signal,
    relayWaitMs: timings.relayWaitMs,
    log,
  };
  prefixLocations(api, settings.PUBLIC_URL);
  apiRoutes(api, parts);
  siteRoutes(api, parts);

  async function release() {
    await closeAll([
      monitor,
      webhookQueue,
      relays,
      results,
      keyring,
      uses,
      activity,
      measuring,
      sequencer,
      advances,
      feedWatcher,
    ]);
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
