import type { Redis, Result as Reply } from "ioredis";
import { messageOf } from "../../platform/errors.ts";
import { reportUnlessOutage } from "../../platform/internal-errors.ts";
import type { Log } from "../../platform/log.ts";
import { infoField, type Keyspace, redisOutage } from "../../platform/redis.ts";
import type { RedisMemory } from "../../platform/redis-memory.ts";
import type { Result } from "../accepts/outcome.ts";
import type { ArrivalClock } from "../clock.ts";
import { attemptJson, type Details, type PendingAccept, parseRecord, type Sender } from "./record.ts";
import type { LateRepeat } from "./repeats.ts";
import { ADMIT, ADMITTED, BACKLOG, CLEAR, OVERDUE, POSTPONE, WAITING_AFTER } from "./scripts.ts";

declare module "ioredis" {
  interface RedisCommander<Context> {
    admit(prefix: string, args: (string | number)[]): Reply<(string | number)[], Context>;
    clear(prefix: string, args: (string | number)[]): Reply<null, Context>;
    overdue(prefix: string, args: (string | number)[]): Reply<string[], Context>;
    waitingAfter(prefix: string, args: (string | number)[]): Reply<[time: number, quoteId: string][], Context>;
    postpone(prefix: string, quoteId: string, counterpartyId: string): Reply<null, Context>;
    backlog(prefix: string): Reply<[string, number, number][], Context>;
  }
}

/** Lua takes about 8,000 arguments to a call, and a script spends two on an accept. */
export const MAX_BATCH = 1000;
/** Long enough for a double tap or a quick retry. After that, Postgres answers. */
const COPY_MS = 10_000;
/** A larger batch is a burst, in which copies would be most of Redis's work and of its memory. It is only published. */
const MAX_COPIED = 32;
/** New accepts are refused at this share of Redis's memory, so that workers can still drain it. */
export const MEMORY_SHARE = 0.8;
/** Copies are a convenience, so none is made past this share. */
const COPIES_MEMORY_SHARE = 0.5;
/** The wait for a replica, during which the connection serves nothing else. */
const REPLICA_MS = 200;

/** An attempt that is yet to be recorded. */
export interface Incoming {
  quoteId: string;
  sender: Sender;
  /** It may have other fields, such as the token. Only those of `Details` are recorded. */
  details: Details;
}

/** A null owner may see anyone's accept. */
export interface Lookup {
  quoteId: string;
  owner: string | null;
}

/**
 * What Redis knows of an accept: its result, why it has no record, or that its record is `new`, was `waiting` already,
 * or has had an `attempt_added` under another credential. `unavailable` is an outage, and `internal_error` any other
 * failure.
 */
export type RecordStatus =
  | Result
  | "new"
  | "attempt_added"
  | "waiting"
  | "absent"
  | "backlog_full"
  | "memory_full"
  | "unavailable"
  | "internal_error";

/** Whether Redis has just stored the attempt, which a worker has yet to hear of. */
export const isNew = (status?: RecordStatus) => status === "new" || status === "attempt_added";

const STATUSES: Record<number, RecordStatus> = {
  [ADMITTED.new]: "new",
  [ADMITTED.attemptAdded]: "attempt_added",
  [ADMITTED.waiting]: "waiting",
  [ADMITTED.backlogFull]: "backlog_full",
  [ADMITTED.memoryFull]: "memory_full",
};

/**
 * The records of undecided accepts. These, not the jobs, say what was accepted and when, so nothing that is done to a
 * job can book what nobody accepted or lose what somebody did.
 */
export class Inbox {
  private readonly redis: Redis;
  private readonly prefix: string;

  constructor(
    { redis, prefix }: Keyspace,
    private readonly log: Log,
    private readonly memory: Pick<RedisMemory, "usedShare"> = { usedShare: 0 },
  ) {
    this.redis = redis;
    this.prefix = prefix;
    const scripts = {
      admit: ADMIT,
      clear: CLEAR,
      overdue: OVERDUE,
      postpone: POSTPONE,
      backlog: BACKLOG,
      waitingAfter: WAITING_AFTER,
    };
    for (const [name, lua] of Object.entries(scripts)) redis.defineCommand(name, { numberOfKeys: 1, lua });
  }

  /** Records attempts, and stamps the new ones. */
  async admit(arrivals: Incoming[], maxBacklog: number, clock: Pick<ArrivalClock, "args">): Promise<RecordStatus[]> {
    const args: (string | number)[] = [maxBacklog, ...clock.args, Number(this.memory.usedShare > MEMORY_SHARE)];
    for (const { quoteId, sender, details } of arrivals) {
      args.push(quoteId, sender.counterpartyId, sender.credentialId, attemptJson(sender, details));
    }
    const replies = await this.redis.admit(this.prefix, args).catch(redisOutage);
    return arrivals.map(({ quoteId }, i) => {
      const reply = replies[i];
      return typeof reply === "string" ? this.#readCopy(quoteId, reply) : (STATUSES[Number(reply)] ?? "internal_error");
    });
  }

  /** Looks without recording. An accept that is not this owner's is absent; a null owner sees all. */
  async peek(lookups: Lookup[]): Promise<RecordStatus[]> {
    const ids = lookups.map(({ quoteId }) => quoteId);
    // Records first: one that is gone by the time we look has its outcome stored already.
    const [records, copies] = await Promise.all([
      this.#records(ids),
      this.redis.mget(ids.map((id) => `${this.prefix}:result:${id}`)).catch(redisOutage),
    ]);
    return lookups.map(({ quoteId, owner }, i) => {
      const [record, copy] = [records[i], copies[i]];
      if (copy) return this.#readCopy(quoteId, copy);
      return record ? this.#statusFor(owner, quoteId, record) : "absent";
    });
  }

  /** The accepts of those of these quotes that have one. A record that cannot be read goes to `onUnreadable`. */
  async read(quoteIds: string[], onUnreadable: (quoteId: string, error: Error) => void): Promise<PendingAccept[]> {
    const records = await this.#records(quoteIds);
    return quoteIds.flatMap((quoteId, i) => {
      try {
        const record = records[i];
        return record ? parseRecord(quoteId, record) : [];
      } catch (cause) {
        const where = `field ${quoteId} of ${this.prefix}:pending`;
        onUnreadable(quoteId, new Error(`The record in ${where} cannot be read: ${messageOf(cause)}`, { cause }));
        return [];
      }
    });
  }

  /**
   * Publishes the results of accepts that are done with, and clears their records. Call it only after the commit.
   * `late` are those that arrived after their quote was decided, and are counted as repeats.
   */
  async publishAndClear(results: Result[], dropped: PendingAccept[], late: LateRepeat[] = []): Promise<void> {
    const lines = results.map(({ quoteId, counterpartyId, body }) => `${quoteId}\t${counterpartyId}\t${body ?? ""}`);
    const copyMs = results.length > MAX_COPIED || this.memory.usedShare > COPIES_MEMORY_SHARE ? 0 : COPY_MS;
    const drops = dropped.flatMap(({ quoteId, counterpartyId, record }) => [quoteId, counterpartyId, record]);
    await this.redis.clear(this.prefix, [copyMs, lines.join("\n"), JSON.stringify(late), ...drops]).catch(redisOutage);
  }

  /** Up to `most` accepts that have waited this long: the oldest of each counterparty but those in `except`. */
  overdue(ageMs: number, most = MAX_BATCH, except: string[] = []): Promise<string[]> {
    return this.redis.overdue(this.prefix, [ageMs, most, ...except]).catch(redisOutage);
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

  async postpone(quoteId: string, counterpartyId = ""): Promise<void> {
    await this.redis.postpone(this.prefix, quoteId, counterpartyId).catch(redisOutage);
  }

  /** Who is waiting, with how many accepts, and for how long. */
  async backlog(): Promise<{ counterpartyId: string; count: number; oldestMs: number }[]> {
    const rows = await this.redis.backlog(this.prefix).catch(redisOutage);
    return rows.map(([counterpartyId, count, oldestMs]) => ({ counterpartyId, count, oldestMs }));
  }

  #statusFor(owner: string | null, quoteId: string, record: string): RecordStatus {
    try {
      return owner === null || parseRecord(quoteId, record).counterpartyId === owner ? "waiting" : "absent";
    } catch {
      // The worker that meets this record raises the alarm.
      return "internal_error";
    }
  }

  /** A damaged copy is deleted and never shown. Postgres has the outcome. */
  #readCopy(quoteId: string, copy: string): RecordStatus {
    try {
      if (!/^[^\t]+\t(\{|$)/.test(copy)) throw new Error("It is not a counterparty and an outcome.");
      const result = parseCopy(quoteId, copy);
      if (result.body !== null) JSON.parse(result.body);
      return result;
    } catch (error) {
      reportUnlessOutage(this.log, "the copy of a result cannot be read", error, { quoteId });
      // If this fails, whoever meets the copy next tries again.
      this.redis.del(`${this.prefix}:result:${quoteId}`).catch(() => {});
      return "internal_error";
    }
  }

  async #records(quoteIds: string[]) {
    if (quoteIds.length === 0) return [];
    // As an array: with the groups of a batch there can be more ids than a call takes arguments.
    const records = await this.redis.call("hmget", [`${this.prefix}:pending`, ...quoteIds]).catch(redisOutage);
    return records as (string | null)[];
  }
}

export function parseCopy(quoteId: string, copy: string): Result {
  const tab = copy.indexOf("\t");
  return { quoteId, counterpartyId: copy.slice(0, tab), body: copy.slice(tab + 1) || null };
}
