import { setTimeout as sleep } from "node:timers/promises";
import { SAFE_TERMS } from "./desk.ts";

const OWNER = "yew";
const REST_MS = 5000;
/** Issued for each run, to expire and be accepted during a later one. */
const BAIT = 30;
const BRIEF = { ...SAFE_TERMS, ttlSeconds: 1, graceSeconds: 1 };
const OUTAGE = /^firmquote: .*(Postgres|Redis)/m;

/** Runs `firmquote prune` as an operator would, for a time before any client began, while stale accepts race it. */
export class Pruner {
  #bait = [];

  constructor(load) {
    this.load = load;
  }

  async onboard(random) {
    this.load.partners.set(OWNER, await this.load.desk.onboard(random, OWNER));
  }

  async run(random, stopped) {
    const { desk } = this.load;
    for (let isLast = false; !isLast; ) {
      this.#bait.push(...(await desk.issue(random, OWNER, BAIT, () => BRIEF)));
      for (let rested = 0; rested < REST_MS && !stopped(); rested += 100) await sleep(100);
      // The last run waits for every client, so that it has much to delete however the others fared.
      isLast = stopped();
      for (const now = Date.now(); isLast && this.load.horizon < now; ) await sleep(100);
      if (isLast) await this.load.readers[0].catchUp();
      await this.#prune(random);
    }
  }

  async #prune(random) {
    const { deployment, history, routes, readers } = this.load;
    // The desk must have read of a quote before its events go.
    const horizon = Math.min(this.load.horizon, readers[0].reached);
    history.prunedBefore = Math.max(history.prunedBefore, horizon);
    let exited = false;
    const pruning = deployment.cli("prune", "--before", new Date(horizon).toISOString()).finally(() => (exited = true));
    const accepts = [];
    while (!exited && history.quotes.get(this.#bait[0]?.id)?.finalAt < horizon) {
      await sleep(random.between(20, 200));
      accepts.push(routes.stale(random, this.#bait.shift()));
    }
    const [{ code, stderr }] = await Promise.all([pruning, ...accepts]);
    if (code !== 0 && !OUTAGE.test(stderr))
      history.incident("no process exits", `prune exited with ${code}: ${stderr}`);
  }
}
