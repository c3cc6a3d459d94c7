import type { Redis, Result as Reply } from "ioredis";
import { messageOf } from "../../platform/errors.ts";
import { gatherWrites, infoField, type Keyspace, redisOutage } from "../../platform/redis.ts";
import type { RedisMemory } from "../../platform/redis-memory.ts";
import type { Correlation } from "../../platform/tracing.ts";
import type { Result } from "../accepts/outcome.ts";
import type { ArrivalClock } from "../clock.ts";
import { RECORD_FORMAT } from "../format.ts";
import {
  type AcceptRef,
  attemptJson,
  type Details,
  type PendingAccept,
  parseRecord,
  type Sender,
  type Wait,
} from "./record.ts";
import type { LateRepeat } from "./repeats.ts";
import type { SavedAttempt } from "./saved.ts";
import { ADMITTED, SCRIPTS } from "./scripts.ts";

type Args = (string | number)[];
type Texts = (string | null)[];
type TakeReply = [
  more: number,
  dueInMs: number,
  now: string,
  ids: string[],
  owners: string[],
  records: Texts,
  waits: Texts,
];

declare module "ioredis" {
  interface RedisCommander<Context> {
    admit(prefix: string, args: Args): Reply<string, Context>;
    take(prefix: string, workerId: string, format: number, smallShares: number): Reply<TakeReply | null, Context>;
    release(prefix: string, workerId: string): Reply<null, Context>;
    clear(prefix: string, args: Args): Reply<null, Context>;
    postpone(prefix: string, args: Args): Reply<null, Context>;
    recover(prefix: string, args: Args): Reply<number, Context>;
    waitingAfter(prefix: string, args: Args): Reply<[time: number, quoteId: string][], Context>;
    backlog(prefix: string): Reply<[string, number, number, number, string, number][], Context>;
  }
}

/** New accepts are refused at this share of Redis's memory, so that workers can still drain it. */
export const MEMORY_SHARE = 0.8;
/** The wait for a replica, during which the connection serves nothing else. */
const REPLICA_MS = 200;

/** An attempt that is yet to be recorded. */
export interface Incoming {
  quoteId: string;
  sender: Sender;
  /** It may have other fields, such as the token. Only those of `Details` are recorded. */
  details: Details;
  /** When the edge had read its request, by `performance.now()`. */
  arrivedAt: number;
  call?: Correlation;
}

/** A null owner may see anyone's accept. */
export interface Lookup {
  quoteId: string;
  owner: string | null;
}

/**
 * What Redis knows of an accept: that its record is `new`, was `waiting` already, or has had an `attempt_added` under
 * another credential, or else why it has none. `unavailable` is an outage, and `internal_error` any other failure.
 */
export type RecordStatus = (typeof ADMITTED)[number] | "absent" | "unavailable" | "internal_error";

/** Whether Redis has just stored the attempt. */
export const isNew = (status?: RecordStatus) => status === "new" || status === "attempt_added";

/** What a worker is to decide next. */
export interface Taken {
  accepts: PendingAccept[];
  unreadable: (AcceptRef & { error: Error })[];
  /** Whether more is ready at once. */
  more: boolean;
  /** How soon the next of those that were put off is due. */
  dueInMs: number | undefined;
  /** In milliseconds since the epoch, by the clock of `receivedAt`. */
  now: number;
}

/** An accept is not to be tried again for `delayMs`, because of `reason`. An empty reason keeps the one it has. */
export interface Postponement extends AcceptRef {
  delayMs: number;
  reason: string;
  /** All its waits so far, if they have changed. */
  waits?: Wait[] | undefined;
}

/** An undecided accept is next tried at `notBefore`, in milliseconds since the epoch. */
export interface Postponed {
  notBefore: number;
  reason: string;
}

export interface Backlog {
  counterpartyId: string;
  count: number;
  oldestMs: number;
  /** How many of them are put off. */
  postponed: number;
  oldestPostponed: Postponed | null;
}

/**
 * The records of undecided accepts, in a queue for each counterparty. These, not the jobs, say what was accepted and
 * when, so nothing that is done to a job can book what nobody accepted or lose what somebody did.
 */
export class Inbox {
  private readonly redis: Redis;
  private readonly prefix: string;

  constructor(
    { redis, prefix }: Keyspace,
    private readonly memory: Pick<RedisMemory, "usedShare"> = { usedShare: 0 },
  ) {
    this.redis = redis;
    this.prefix = prefix;
    for (const [name, lua] of Object.entries(SCRIPTS)) redis.defineCommand(name, { numberOfKeys: 1, lua });
  }

  /** Records attempts, stamps the new ones, and wakes the workers. */
  async admit(arrivals: Incoming[], maxBacklog: number, clock: Pick<ArrivalClock, "args">): Promise<RecordStatus[]> {
    const args: Args = [maxBacklog, ...clock.args, Number(this.memory.usedShare > MEMORY_SHARE)];
    const now = performance.now();
    for (const { quoteId, sender, details, arrivedAt, call } of arrivals) {
      args.push(quoteId, sender.counterpartyId, Math.floor(now - arrivedAt), attemptJson(sender, details, call));
    }
    const codes = await this.redis.admit(this.prefix, args).catch(redisOutage);
    return arrivals.map((_, i) => ADMITTED[Number(codes[i])] ?? "internal_error");
  }

  /** Looks without recording. An accept that is not this owner's is absent. */
  async peek(lookups: Lookup[]): Promise<RecordStatus[]> {
    const records = await this.#records(lookups.map(({ quoteId }) => quoteId));
    return lookups.map(({ quoteId, owner }, i) => {
      const accept = this.#parse(quoteId, records[i]);
      // The worker that meets an unreadable record raises the alarm.
      if (accept instanceof Error) return owner === null ? "waiting" : "internal_error";
      return accept && (owner ?? accept.counterpartyId) === accept.counterpartyId ? "waiting" : "absent";
    });
  }

  /** The accepts of those of these quotes that have one. A record that cannot be read goes to `onUnreadable`. */
  async read(quoteIds: string[], onUnreadable?: (quoteId: string, error: Error) => void): Promise<PendingAccept[]> {
    const records = await this.#records(quoteIds);
    return quoteIds.flatMap((quoteId, i) => {
      const accept = this.#parse(quoteId, records[i]);
      if (!(accept instanceof Error)) return accept ?? [];
      onUnreadable?.(quoteId, accept);
      return [];
    });
  }

  /** A fair batch for this worker. Each accept stays here until it is cleared. */
  async take(workerId: string, smallShares = false): Promise<Taken> {
    gatherWrites(this.redis);
    const reply = await this.redis.take(this.prefix, workerId, RECORD_FORMAT, Number(smallShares)).catch(redisOutage);
    const [more, dueInMs, now, ids = [], owners = [], records = [], waits = []] = reply ?? [];
    const taken: Taken = { accepts: [], unreadable: [], more: more === 1, dueInMs, now: Number(now) };
    for (const [i, quoteId] of ids.entries()) {
      const accept = this.#parse(quoteId, records[i]);
      if (accept instanceof Error) taken.unreadable.push({ quoteId, counterpartyId: owners[i] ?? "", error: accept });
      else if (accept) taken.accepts.push(waits[i] ? { ...accept, waits: JSON.parse(waits[i]) } : accept);
    }
    return taken;
  }

  /** Lets other workers take from the queues that this one has been serving. */
  async release(workerId: string): Promise<void> {
    await this.redis.release(this.prefix, workerId).catch(redisOutage);
  }

  /**
   * Publishes the results of accepts that are done with, and clears their records. Call it only after the commit.
   * `late` are those that arrived after their quote was decided, and are counted as repeats.
   */
  async publishAndClear(results: Result[], dropped: PendingAccept[], late: LateRepeat[] = []): Promise<void> {
    const lines = results.map(({ quoteId, counterpartyId, body }) => `${quoteId}\t${counterpartyId}\t${body ?? ""}`);
    const drops = dropped.flatMap(({ quoteId, counterpartyId, record }) => [quoteId, counterpartyId, record]);
    const decided = JSON.stringify(results.map(({ quoteId, counterpartyId }) => [quoteId, counterpartyId]));
    gatherWrites(this.redis);
    // In this order, so that whoever has found a record is sure to hear its result.
    await Promise.all([
      this.redis.clear(this.prefix, [decided, JSON.stringify(late), ...drops]),
      lines.length > 0 && this.redis.publish(`${this.prefix}:results`, lines.join("\n")),
    ]).catch(redisOutage);
  }

  async postpone(postponements: Postponement[]): Promise<void> {
    if (postponements.length === 0) return;
    const args = postponements.flatMap(({ quoteId, counterpartyId, delayMs, reason, waits }) => [
      quoteId,
      counterpartyId,
      Math.ceil(delayMs),
      reason,
      waits ? JSON.stringify(waits) : "",
    ]);
    await this.redis.postpone(this.prefix, args).catch(redisOutage);
  }

  /** Null unless the accept is undecided and has been put off. */
  whyPostponed(quoteId: string): Promise<string | null> {
    return this.redis.hget(`${this.prefix}:reasons`, quoteId).catch(redisOutage);
  }

  /** The same, with its time. */
  async postponed({ quoteId, counterpartyId }: AcceptRef): Promise<Postponed | null> {
    const [due, reason] = await Promise.all([
      this.redis.zscore(`${this.prefix}:due:${counterpartyId}`, quoteId).catch(redisOutage),
      this.whyPostponed(quoteId),
    ]);
    return due && reason ? { notBefore: Number(due), reason } : null;
  }

  /** What has held an undecided accept up so far. */
  async waitsOf(quoteId: string): Promise<Wait[]> {
    return JSON.parse((await this.redis.hget(`${this.prefix}:waits`, quoteId).catch(redisOutage)) ?? "[]");
  }

  /** Records those of these saved attempts whose accept has no record, with their own stamps. Gives how many. */
  async recover(saved: SavedAttempt[]): Promise<number> {
    if (saved.length === 0) return 0;
    const args = saved.flatMap(({ quoteId, attempt }) => [
      quoteId,
      attempt.counterpartyId,
      attempt.receivedAt,
      JSON.stringify(attempt),
    ]);
    return this.redis.recover(this.prefix, args).catch(redisOutage);
  }

  /** The next accepts by time of arrival and then by id, of one counterparty or of all. */
  waitingAfter(owner: string | undefined, time: number, quoteId: string, most: number) {
    return this.redis.waitingAfter(this.prefix, [owner ?? "", time, quoteId, most]).catch(redisOutage);
  }

  /** Whether the records that Redis holds now would outlive it: it keeps an append-only file, or a replica has them. */
  async isDurable(): Promise<boolean> {
    const info = await this.redis.info().catch(redisOutage);
    if (infoField(info, "aof_enabled") === "1") return true;
    if (!(Number(infoField(info, "connected_slaves")) > 0)) return false;
    // WAIT confirms this connection's last write, and with it all that came before from anyone.
    const marker = this.redis.set(`${this.prefix}:replicated`, "", "EX", 10);
    return (await Promise.all([marker, this.redis.wait(1, REPLICA_MS)]).catch(redisOutage))[1] > 0;
  }

  /** For each counterparty that is waiting. */
  async backlog(): Promise<Backlog[]> {
    const rows = await this.redis.backlog(this.prefix).catch(redisOutage);
    return rows.map(([counterpartyId, count, oldestMs, postponed, reason, notBefore]) => ({
      counterpartyId,
      count,
      oldestMs,
      postponed,
      oldestPostponed: reason ? { notBefore, reason } : null,
    }));
  }

  #parse(quoteId: string, record: string | null | undefined): PendingAccept | Error | undefined {
    try {
      return record ? parseRecord(quoteId, record) : undefined;
    } catch (cause) {
      const where = `field ${quoteId} of ${this.prefix}:pending`;
      return new Error(`The record in ${where} cannot be read: ${messageOf(cause)}`, { cause });
    }
  }

  async #records(quoteIds: string[]): Promise<Texts> {
    if (quoteIds.length === 0) return [];
    // As an array: with the groups of a batch there can be more ids than a call takes arguments.
    return (await this.redis.call("hmget", [`${this.prefix}:pending`, ...quoteIds]).catch(redisOutage)) as Texts;
  }
}
