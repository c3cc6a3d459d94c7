import { randomUUID } from "node:crypto";
import type { Redis } from "ioredis";
import type { Caller } from "../access/caller.ts";
import { jobName, openAcceptQueue } from "../arrival/accepts/queue.ts";
import { ResultChannel } from "../arrival/accepts/result-channel.ts";
import { Inbox } from "../arrival/inbox/inbox.ts";
import { WithdrawalRecords } from "../arrival/withdrawals/records.ts";
import { messageOf, Outage, SetupError } from "../platform/errors.ts";
import { createLog } from "../platform/log.ts";
import { connectToPrimary, createRedis, type Keyspace, redisOutage } from "../platform/redis.ts";
import { WitnessStore } from "../platform/witness-store.ts";

// What a Redis says of itself does not show that our scripts run on it. So a made-up accept and withdrawal go through
// the stores' own classes, under a prefix that no deployment reads.

const SILENT = createLog("silent");
const CLOCK = { args: [0, 0] as [number, number] };
const SENDER = { counterpartyId: "trial", credentialId: "trial", via: "api" } as const;
const DESK: Caller = { role: "desk", counterpartyId: null, credentialId: "trial", scopes: [] };

/** Throws a `SetupError` if Redis refuses a script or a command, and an `Outage` if it takes no writes just now. */
export async function tryRedis(url: string): Promise<void> {
  const id = randomUUID();
  const keyspace = { redis: createRedis(url), prefix: `{firmquote-trial-${id}}` };
  const results = new ResultChannel(url, keyspace.prefix);
  try {
    await connectToPrimary(keyspace.redis).catch(redisOutage);
    await results.subscribe(SILENT);
    await tryAccept(keyspace);
    await tryWithdrawal(keyspace);
    await new WitnessStore(keyspace.redis, { id, originId: id }).save([], {});
  } catch (error) {
    if (error instanceof Outage) throw error;
    throw new SetupError(
      `Redis refuses something that accepts need (${messageOf(error)}). See "What the stores must do" in docs/deploy.md.`,
    );
  } finally {
    // If this fails, a few hundred bytes stay behind, which is no reason to refuse Redis.
    await deleteKeys(keyspace.redis, `{firmquote-*${id}*`).catch(() => {});
    keyspace.redis.disconnect();
    await results.close();
  }
}

async function tryAccept(keyspace: Keyspace): Promise<void> {
  const inbox = new Inbox(keyspace);
  const accept = { quoteId: randomUUID(), counterpartyId: SENDER.counterpartyId };
  const { quoteId, counterpartyId } = accept;
  const attempt = {
    quoteId,
    sender: SENDER,
    details: { reference: null, metadata: null },
    arrivedAt: performance.now(),
  };
  const job = { accepts: [accept] };
  // The second is a repeat, which is counted.
  await inbox.admit([attempt, attempt], 1, CLOCK);
  await openAcceptQueue(keyspace).add(jobName(job), job).catch(redisOutage);
  await Promise.all([
    inbox.peek([{ quoteId, owner: null }]),
    inbox.take("trial"),
    inbox.postpone([{ ...accept, delayMs: 0, reason: "trial" }]),
    inbox.take("trial"),
    inbox.release("trial"),
    inbox.recover([{ quoteId, attempt: { ...SENDER, ...attempt.details, stamp: 1, receivedAt: 1 } }]),
    inbox.backlog(),
    inbox.waitingAfter(undefined, 0, "", 1),
    inbox.publishAndClear([{ quoteId, counterpartyId, body: "{}" }], []),
  ]);
}

async function tryWithdrawal(keyspace: Keyspace): Promise<void> {
  const records = new WithdrawalRecords(keyspace);
  const id = randomUUID();
  const all = { counterpartyId: null, instrument: null };
  const cover = { ...all, tick: { asOf: 1, prices: ["trial TRIAL"] } };
  await Promise.all([
    records.record(id, cover, { caller: DESK }, { clock: CLOCK, arrivedAt: performance.now() }),
    records.abandon({ id, cover: all, receivedAt: 1 }, DESK),
    records.due(),
    records.noteFailure(id, "trial"),
    records.abandon({ id, cover, receivedAt: 1 }, DESK),
    records.forget(id),
  ]);
  await Promise.all((await records.all()).map((price) => records.forgetLatePrice(price)));
}

async function deleteKeys(redis: Redis, match: string): Promise<void> {
  for await (const keys of redis.scanStream({ match, count: 10_000 })) {
    await Promise.all(keys.map((key: string) => redis.del(key)));
  }
}
