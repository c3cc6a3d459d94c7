import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** A process refuses to start while a store is away. No fault keeps one away for nearly this long. */
const START_MS = 90_000;
const REFUSAL = /exited with 1:.*\sfirmquote: [^\n]*(Postgres|Redis)/s;
/** Three times what a process allows itself, so that a busy machine is not taken for a hang. */
const STOP_MS = 30_000;

/** Like `Promise.all`, but a failure waits for the rest, so that no process is still starting when the rig closes. */
export async function allEnded(promises) {
  await Promise.allSettled(promises);
  await Promise.all(promises);
}

/**
 * A counterparty's queue stays with the worker that serves it, so a sound worker may get no accept at all. To show that
 * each can trade, those that have traded are frozen while `probe` runs.
 */
export async function withOthersFrozen(workers, isIdle, probe) {
  const others = workers.some(isIdle) ? workers.filter((worker) => !isIdle(worker)) : [];
  for (const { running } of others) running?.signal("SIGSTOP");
  try {
    return await probe();
  } finally {
    for (const { running } of others) running?.signal("SIGCONT");
  }
}

/** The place of one edge or worker, with its own way to each store. It is filled again whenever it is emptied. */
export class Slot {
  /** The process, from when it is up until it is told to end. */
  running;
  /** The release that fills it next, if not the present one. */
  programs;

  constructor({ name, launch, links, logFile, history }) {
    Object.assign(this, { name, launch, links, logFile, history });
  }

  async start() {
    const deadline = Date.now() + START_MS;
    while (!this.running) {
      try {
        const env = { DATABASE_URL: this.links.postgres.url, REDIS_URL: this.links.redis.url };
        this.#watch(await this.launch(env, { programs: this.programs }));
      } catch (error) {
        appendFileSync(this.logFile, `${error.message}\n`);
        if (Date.now() > deadline || !REFUSAL.test(error.message)) throw error;
        await sleep(300);
      }
    }
  }

  async kill() {
    await this.#release()?.kill();
  }

  async stop() {
    const running = this.#release();
    if (!running) return;
    const timer = setTimeout(running.kill, STOP_MS);
    const code = await running.stop();
    clearTimeout(timer);
    if (code !== 0) this.history.incident("no process exits", `${this.name} ended with ${code} after SIGTERM`);
  }

  #release() {
    const { running } = this;
    this.running = undefined;
    return running;
  }

  #watch(running) {
    this.running = running;
    running.exited.then((code) => {
      appendFileSync(this.logFile, `${running.output}--- ${running.pid} ended with ${code}\n`);
      if (this.running === running) {
        this.#release();
        this.history.incident("no process exits", `${this.name} exited with ${code} at ${new Date().toISOString()}`);
      }
      running.output = "";
    });
  }
}
