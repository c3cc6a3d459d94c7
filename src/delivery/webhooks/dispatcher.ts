import { setTimeout as sleep } from "node:timers/promises";
import { EVERYONE } from "../../books/events/append.ts";
import type { Advance } from "../../books/events/channel.ts";
import { TIMINGS } from "../../platform/bounds.ts";
import { every, type Loop, type Running } from "../../platform/every.ts";
import type { Log } from "../../platform/log.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { redisOutage } from "../../platform/redis.ts";
import { claimJobs, findWork, WEBHOOKS_PER_RUN } from "./claims.ts";
import type { WebhookQueue } from "./queue.ts";

/** The longest that it gives way to accepts. */
const MAX_OWED_MS = 1000;
/** The shortest wait between looks, in which wake-ups gather. */
const GAP_MS = 5;
/** Each accept that this worker decides adds this to the wait, so from 5,000 a second the wait is the longest. */
const MS_PER_ACCEPT = 0.2;
/** Jobs that nobody takes are made again every few seconds, so they need a bound. */
const MAX_WAITING_JOBS = 1000;

/** Puts deliveries that are due into the queue, as fast as receivers take them and accepts leave time for. */
export class Dispatcher implements Running {
  readonly #loop: Loop;
  #anyActive = true;
  #accepts = 0;
  readonly #counterpartyIds = new Set<string>();
  readonly #webhookIds = new Set<string>();
  /** When to scan all webhooks next, and not only the webhooks that wake-ups have named. */
  #fullLookAt = 0;

  constructor(
    private readonly postgres: Postgres,
    private readonly queue: WebhookQueue,
    log: Log,
    /** Between two scans of all webhooks. A scan finds due retries, and events whose wake-up was lost. */
    private readonly restMs = TIMINGS.feedRestMs,
  ) {
    this.#loop = every(restMs, "dispatching webhooks", log, () => this.#look());
  }

  /** Says that the feed has grown. While there is no webhook, that costs no query. */
  hear(advances: Advance[]): void {
    if (!this.#anyActive) return;
    for (const { audience } of advances) this.#counterpartyIds.add(audience);
    if (this.#counterpartyIds.has(EVERYONE)) this.#fullLookAt = 0;
    this.#loop.wake();
  }

  /** Says that a webhook has room for another delivery. */
  hasRoom(webhookId: string): void {
    this.#webhookIds.add(webhookId);
    this.#loop.wake();
  }

  giveWayTo(accepts: number): void {
    this.#accepts += accepts;
  }

  async #look(): Promise<boolean> {
    const start = performance.now();
    this.#accepts = 0;
    const hints = { counterpartyIds: [...this.#counterpartyIds], webhookIds: [...this.#webhookIds] };
    this.#counterpartyIds.clear();
    this.#webhookIds.clear();
    const isFull = start >= this.#fullLookAt;
    if (isFull) this.#fullLookAt = start + this.restMs;
    const { anyActive, webhookIds } = await findWork(this.postgres, isFull ? null : hints);
    // These may have more to send, and a full run may have left others out.
    for (const id of webhookIds) this.#webhookIds.add(id);
    if (webhookIds.length === WEBHOOKS_PER_RUN) this.#fullLookAt = 0;
    this.#anyActive = anyActive;
    if (!anyActive) return false;
    const hasWork = webhookIds.length > 0 && (await this.#queueHasRoom());
    if (hasWork) await this.#enqueue(webhookIds);
    await sleep(GAP_MS);
    const owed = () => start + Math.min(this.#accepts * MS_PER_ACCEPT, MAX_OWED_MS) - performance.now();
    while (owed() > 0) await sleep(owed());
    return hasWork;
  }

  async #queueHasRoom(): Promise<boolean> {
    const [paused, waiting] = await Promise.all([this.queue.isPaused(), this.queue.getWaitingCount()]).catch(
      redisOutage,
    );
    return !paused && waiting < MAX_WAITING_JOBS;
  }

  async #enqueue(webhookIds: string[]): Promise<void> {
    const jobs = await claimJobs(this.postgres, webhookIds);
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
