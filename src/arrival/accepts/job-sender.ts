import { setTimeout as sleep } from "node:timers/promises";
import { BOUNDS, WAITS } from "../../platform/bounds.ts";
import { noteUnlessOutage } from "../../platform/internal-errors.ts";
import type { Log } from "../../platform/log.ts";
import { redisOutage } from "../../platform/redis.ts";
import type { AcceptRef } from "../inbox/record.ts";
import type { AcceptQueue } from "./queue.ts";
import { jobName } from "./queue.ts";

/**
 * Names each accept that an edge records in a job, which ops can find in Bull Board. No accept waits for its job, so
 * jobs are kept few: an idle edge sends one at once, and the next names all that came in the meantime.
 */
export class JobSender {
  readonly #unsent: AcceptRef[] = [];
  #sending = false;

  constructor(
    private readonly queue: AcceptQueue,
    private readonly log: Log,
  ) {}

  add(accepts: AcceptRef[]): void {
    this.#unsent.push(...accepts);
    if (!this.#sending) void this.#sendAll();
  }

  async #sendAll(): Promise<void> {
    this.#sending = true;
    while (this.#unsent.length > 0) {
      const job = { accepts: this.#unsent.splice(0, BOUNDS.batch) };
      try {
        await this.queue.add(jobName(job), job).catch(redisOutage);
      } catch (err) {
        this.log.warn({ err }, "could not add a job; its accepts are recorded, and will be decided");
        noteUnlessOutage("a job cannot be added", err);
      }
      if (this.#unsent.length < BOUNDS.batch) await sleep(WAITS.jobGapMs, undefined, { ref: false });
    }
    this.#sending = false;
  }
}
