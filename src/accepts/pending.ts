import type { Redis, Result as Reply } from "ioredis";
import { corkThisTurn } from "../lib/cork.ts";
import { messageOf } from "../lib/errors.ts";
import { reportUnlessOutage } from "../lib/internal-errors.ts";
import type { Log } from "../lib/log.ts";
import { redisOutage } from "../lib/redis.ts";
import type { Attempt, Details, Intent, Sender } from "./intent.ts";
import type { Result } from "./outcome.ts";
import type { LateRepeat } from "./repeats.ts";
import { ADMIT, ADMITTED, BACKLOG, OVERDUE, POSTPONE, SETTLE } from "./scripts.ts";

declare module "ioredis" {
  interface RedisCommander<Context> {
    admit(prefix: string, args: (string | number)[]): Reply<(string | number)[], Context>;
    settle(prefix: string, args: (string | number)[]): Reply<null, Context>;
    overdue(prefix: string, ageMs: number, most: number): Reply<string[], Context>;
    postpone(prefix: string, quoteId: string, counterpartyId: string): Reply<null, Context>;
    backlog(prefix: string): Reply<[string, number, number][], Context>;
  }
}

/** Lua takes about 8,000 arguments to a call, and a script spends two on an intent. */
export const MAX_PACK = 1000;
/** Long enough for a double tap or a quick retry. After that, Postgres answers. */
const COPY_MS = 10_000;
/** A larger pack is a burst, in which copies would be most of Redis's work and of its memory. It is only published. */
const MAX_COPIED = 32;

export interface Arrival extends Details {
  quoteId: string;
  sender: Sender;
}

/**
 * What Redis knows of an accept: its result, why it has no record, or that it is `new`, was `waiting` already, or has
 * now been `seconded` by an attempt under another credential. `unavailable` is an outage, and `internal_error` any
 * other failure.
 */
export type Standing =
  | Result
  | "new"
  | "seconded"
  | "waiting"
  | "absent"
  | "backlog_full"
  | "memory_full"
  | "unavailable"
  | "internal_error";

const STANDINGS: Record<number, Standing> = {
  [ADMITTED.new]: "new",
  [ADMITTED.seconded]: "seconded",
  [ADMITTED.joined]: "waiting",
  [ADMITTED.backlogFull]: "backlog_full",
  [ADMITTED.memoryFull]: "memory_full",
};

/**
 * The records of undecided accepts. These, not the jobs, say what was accepted and when, so nothing that is done to a
 * job can book what nobody accepted or lose what somebody did.
 */
export class Pending {
  #ahead: { quoteId: string; record: string } | undefined;

  constructor(
    private readonly redis: Redis,
    private readonly prefix: string,
    private readonly log: Log,
  ) {
    const scripts = { admit: ADMIT, settle: SETTLE, overdue: OVERDUE, postpone: POSTPONE, backlog: BACKLOG };
    for (const [name, lua] of Object.entries(scripts)) redis.defineCommand(name, { numberOfKeys: 1, lua });
  }

  /** Records attempts, and stamps the new ones with the time. */
  async admit(arrivals: Arrival[], maxBacklog: number): Promise<Standing[]> {
    const args: (string | number)[] = [maxBacklog];
    for (const { quoteId, sender, reference, metadata } of arrivals) {
      args.push(quoteId, sender.counterpartyId, sender.credentialId, JSON.stringify([sender.via, reference, metadata]));
    }
    corkThisTurn(this.redis.stream);
    const replies = await this.redis.admit(this.prefix, args).catch(redisOutage);
    return arrivals.map(({ quoteId }, i) => {
      const reply = replies[i];
      return typeof reply === "string"
        ? this.#readCopy(quoteId, reply)
        : (STANDINGS[Number(reply)] ?? "internal_error");
    });
  }

  /** Looks without recording. An accept that is not this owner's is absent; a null owner sees all. */
  async peek(lookups: { quoteId: string; owner: string | null }[]): Promise<Standing[]> {
    const ids = lookups.map(({ quoteId }) => quoteId);
    // Records first: one that is gone by the time we look has its outcome stored already.
    const [records, copies] = await Promise.all([
      this.#records(ids),
      this.redis.mget(ids.map((id) => `${this.prefix}:result:${id}`)).catch(redisOutage),
    ]);
    return lookups.map(({ quoteId, owner }, i) => {
      const [record, copy] = [records[i], copies[i]];
      if (copy) return this.#readCopy(quoteId, copy);
      return record && (owner === null || record.split("\t", 2)[1] === owner) ? "waiting" : "absent";
    });
  }

  /** The intents of those of these quotes that have one. A record that cannot be read goes to `onUnreadable`. */
  async read(quoteIds: string[], onUnreadable: (quoteId: string, error: Error) => void): Promise<Intent[]> {
    const ahead = quoteIds.length === 1 && quoteIds[0] === this.#ahead?.quoteId ? this.#ahead : undefined;
    const records = ahead ? [ahead.record] : await this.#records(quoteIds);
    return quoteIds.flatMap((quoteId, i) => {
      try {
        const attempts = records[i]?.split("\n").map(parseAttempt);
        return attempts?.[0] ? { quoteId, counterpartyId: attempts[0].counterpartyId, attempts } : [];
      } catch (cause) {
        const where = `field ${quoteId} of ${this.prefix}:pending`;
        onUnreadable(quoteId, new Error(`The record in ${where} cannot be read: ${messageOf(cause)}`, { cause }));
        return [];
      }
    });
  }

  /**
   * Reads any one record, on a connection whose next reply may be a job. If that is a lone accept's, this is its record,
   * and `read` needs no trip. It is kept only for the turn of the event loop in which it arrives. An attempt that is
   * added later is as safe as after any read: `settle` keeps a dropped record that has changed.
   */
  readAhead(redis: Redis): void {
    const keep = (reply: unknown) => {
      const [quoteId, record] = (reply as string[]).flat();
      this.#ahead = quoteId && record ? { quoteId, record } : undefined;
      setImmediate(() => {
        this.#ahead = undefined;
      });
    };
    redis.hrandfield(`${this.prefix}:pending`, 1, "WITHVALUES").then(keep, () => {});
  }

  /**
   * Publishes the results of intents that are done with, and clears their records. Call it only after the commit.
   * `late` are those that arrived after their quote was decided, and are counted as repeats.
   */
  async settle(results: Result[], dropped: Intent[], late: LateRepeat[] = []): Promise<void> {
    const message = results.map((result) => lineOf(result, result.body)).join("\n");
    const cleared = results.length > MAX_COPIED ? results.map((result) => lineOf(result, null)).join("\n") : message;
    const drops = dropped.flatMap(({ quoteId, counterpartyId, attempts }) => [
      quoteId,
      counterpartyId,
      attempts[0]?.receivedAt ?? 0,
      attempts.length,
    ]);
    // One after the other: a message that reaches Redis together with a write waits for its fsync.
    if (message) await this.redis.publish(`${this.prefix}:results`, message).catch(redisOutage);
    await this.redis.settle(this.prefix, [COPY_MS, cleared, JSON.stringify(late), ...drops]).catch(redisOutage);
  }

  overdue(ageMs: number): Promise<string[]> {
    return this.redis.overdue(this.prefix, ageMs, MAX_PACK).catch(redisOutage);
  }

  async postpone(quoteId: string, counterpartyId = ""): Promise<void> {
    await this.redis.postpone(this.prefix, quoteId, counterpartyId).catch(redisOutage);
  }

  /** Who is waiting, with how many accepts, and for how long. */
  async backlog(): Promise<{ counterpartyId: string; count: number; oldestMs: number }[]> {
    const rows = await this.redis.backlog(this.prefix).catch(redisOutage);
    return rows.map(([counterpartyId, count, oldestMs]) => ({ counterpartyId, count, oldestMs }));
  }

  /** A damaged copy is deleted and never shown. Postgres has the outcome. */
  #readCopy(quoteId: string, copy: string): Standing {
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

  #records(quoteIds: string[]) {
    return this.redis.hmget(`${this.prefix}:pending`, ...quoteIds).catch(redisOutage);
  }
}

const lineOf = ({ quoteId, counterpartyId }: Result, body: string | null) =>
  `${quoteId}\t${counterpartyId}\t${body ?? ""}`;

export function parseCopy(quoteId: string, copy: string): Result {
  const tab = copy.indexOf("\t");
  return { quoteId, counterpartyId: copy.slice(0, tab), body: copy.slice(tab + 1) || null };
}

function parseAttempt(line: string): Attempt {
  const [time, counterpartyId = "", credentialId = "", json = ""] = line.split("\t");
  if (!/^\d+$/.test(time ?? "")) throw new Error("An attempt has no time.");
  const [via, reference, metadata] = JSON.parse(json);
  return { counterpartyId, credentialId, via, reference, metadata, receivedAt: Number(time) };
}
