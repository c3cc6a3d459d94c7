import type { AcceptQueue } from "../../arrival/accepts/queue.ts";
import type { Backlog } from "../../arrival/inbox/inbox.ts";
import { type Inbox, MEMORY_SHARE } from "../../arrival/inbox/inbox.ts";
import type { WithdrawalRecords } from "../../arrival/withdrawals/records.ts";
import { assertDefined, messageOf, Outage } from "../../platform/errors.ts";
import { reportUnlessOutage } from "../../platform/internal-errors.ts";
import type { Log } from "../../platform/log.ts";
import { isRewound } from "../../platform/postgres/errors.ts";
import { sql } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import { type Keyspace, redisOutage, redisTime } from "../../platform/redis.ts";
import { readMemoryShare } from "../../platform/redis-memory.ts";
import { countWorkers } from "../heartbeat.ts";

/** How far a clock is ahead of this edge's, in milliseconds: somewhere in this range, given the round trip. */
export type Offset = [least: number, most: number];

export interface StoreReading {
  /** Why the store takes no writes, if it takes none. */
  fault: string | null;
  /** The fault is that it has lost commits. */
  rewound?: boolean;
  offset?: Offset;
}

export interface QueueReading {
  workers: number;
  paused: boolean;
  activeJobs: number;
  failedJobs: number;
  /** For how long one job has been next in line. */
  untakenMs: number;
  /** That job was already there at this edge's first look, so it may have waited far longer. */
  untakenFromStart: boolean;
  backlog: Backlog[];
  /** Recorded withdrawals that wait for a worker of a newer release. */
  newerWithdrawals: number;
}

export const oldestMs = ({ backlog }: QueueReading) => backlog.reduce((ms, row) => Math.max(ms, row.oldestMs), 0);
export const waiting = ({ backlog }: QueueReading) => backlog.reduce((sum, row) => sum + row.count, 0);

export interface SensorNeeds {
  keyspace: Keyspace;
  inbox: Inbox;
  records: WithdrawalRecords;
  acceptQueue: AcceptQueue;
  log: Log;
}

/** Reads the state of the stores and the queue. No reading throws. */
export class Sensors {
  #nextJob: { id: string | undefined; since: number; fromStart: boolean } | undefined;

  constructor(
    private readonly needs: SensorNeeds,
    private readonly db: Queryable,
  ) {}

  async postgres(): Promise<StoreReading> {
    const sent = Date.now();
    try {
      // The guard fails this on a server that cannot commit.
      const [row] = await this.db.query<{ time: number }>(sql`
        select 1000 * date_part('epoch', clock_timestamp()) as time`);
      const { time } = assertDefined(row);
      return { fault: null, offset: [time - Date.now(), time - sent] };
    } catch (error) {
      return { ...failed(error), rewound: isRewound(error) };
    }
  }

  async redis(): Promise<StoreReading> {
    const { redis, prefix } = this.needs.keyspace;
    if (redis.status !== "ready") return { fault: "there is no connection" };
    const sent = Date.now();
    try {
      // Only a write shows a replica, or a full disk.
      const [time, usedShare] = await Promise.all([
        redisTime({ redis }),
        readMemoryShare(redis),
        redis.set(`${prefix}:probe`, "", "EX", 10),
      ]);
      return {
        fault: usedShare > MEMORY_SHARE ? `it uses over ${100 * MEMORY_SHARE}% of maxmemory` : null,
        offset: [time - Date.now(), time - sent],
      };
    } catch (error) {
      return failed(error);
    }
  }

  /** Undefined if it cannot be read. */
  async queue(): Promise<QueueReading | undefined> {
    const { keyspace, inbox, acceptQueue, log } = this.needs;
    const read = await Promise.all([
      redisTime(keyspace).then((now) => countWorkers(keyspace, now)),
      acceptQueue.isPaused(),
      acceptQueue.getJobCounts("active", "failed"),
      acceptQueue.getRanges(["waiting"], 0, 0, true),
      inbox.backlog(),
      this.needs.records.countLeftToNewer(),
    ])
      .catch(redisOutage)
      .catch((error) => reportUnlessOutage(log, "the queue cannot be read", error));
    if (!read) return undefined;
    const [workers, paused, { active = 0, failed = 0 }, [id], backlog, newerWithdrawals] = read;
    // Not the job's own time stamp, which is by another host's clock and is old in a job that was retried.
    if (id === undefined || id !== this.#nextJob?.id) {
      this.#nextJob = { id, since: performance.now(), fromStart: id !== undefined && !this.#nextJob };
    }
    const [untakenMs, untakenFromStart] = [performance.now() - this.#nextJob.since, this.#nextJob.fromStart];
    return {
      workers,
      paused,
      activeJobs: active,
      failedJobs: failed,
      untakenMs,
      untakenFromStart,
      backlog,
      newerWithdrawals,
    };
  }
}

const failed = (error: unknown) => ({
  fault: messageOf(error instanceof Outage ? error.cause : error).replace(/\.$/, ""),
});
