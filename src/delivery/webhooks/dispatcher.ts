import { setTimeout as sleep } from "node:timers/promises";
import { every, type Running } from "../../platform/every.ts";
import type { Log } from "../../platform/log.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { redisOutage } from "../../platform/redis.ts";
import { claimJobs, findWork } from "./claims.ts";
import type { WebhookQueue } from "./queue.ts";

/** The wait between looks where there is no webhook, or a store is down. It is also the longest wait. */
const DORMANT_MS = 1000;
const IDLE_MS = 200;
/** The wait soon after a job was made: its end makes room for the next. */
const EAGER_MS = 5;
/** Each accept that this worker decides adds this to the wait, so from 5,000 a second the wait is the longest. */
const MS_PER_ACCEPT = 0.2;
/** Jobs that nobody takes are made again every few seconds, so they need a bound. */
const MAX_WAITING_JOBS = 1000;

/** Puts deliveries that are due into the queue, as fast as receivers take them and accepts leave time for. */
export class Dispatcher implements Running {
  readonly #loop: Running;
  #lastJobAt = Number.NEGATIVE_INFINITY;
  #accepts = 0;

  constructor(
    private readonly postgres: Postgres,
    private readonly queue: WebhookQueue,
    log: Log,
  ) {
    this.#loop = every(DORMANT_MS, "dispatching webhooks", log, () => this.#look());
  }

  giveWayTo(accepts: number): void {
    this.#accepts += accepts;
  }

  async #look(): Promise<boolean> {
    const start = performance.now();
    this.#accepts = 0;
    const { anyActive, webhookIds } = await findWork(this.postgres);
    if (!anyActive) return false;
    if (webhookIds.length > 0) {
      if (!(await this.#queueHasRoom())) return false;
      await this.#enqueue(webhookIds);
    }
    await sleep(start - this.#lastJobAt < IDLE_MS ? EAGER_MS : IDLE_MS);
    const owed = () => start + Math.min(this.#accepts * MS_PER_ACCEPT, DORMANT_MS) - performance.now();
    while (owed() > 0) await sleep(owed());
    return true;
  }

  async #queueHasRoom(): Promise<boolean> {
    const [paused, waiting] = await Promise.all([this.queue.isPaused(), this.queue.getWaitingCount()]).catch(
      redisOutage,
    );
    return !paused && waiting < MAX_WAITING_JOBS;
  }

  async #enqueue(webhookIds: string[]): Promise<void> {
    const jobs = await claimJobs(this.postgres, webhookIds);
    this.#lastJobAt = performance.now();
    // The host alone: a path or a query can be a secret.
    const named = jobs.map(({ url, ...data }) => ({
      name: `${data.eventIds.length} to ${URL.parse(url)?.host}`,
      data,
    }));
    if (named.length > 0) await this.queue.addBulk(named).catch(redisOutage);
  }

  close(): Promise<void> {
    return this.#loop.close();
  }
}
