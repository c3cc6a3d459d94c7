import { setTimeout as sleep } from "node:timers/promises";
import { judgedHeadStarts } from "./checker/arrival.ts";
import { PARTNERS, SAFE_TERMS } from "./load/desk.ts";
import { Random } from "./random.ts";
import { withOthersFrozen } from "./slot.ts";

/** For each step. It tells a service that is stuck from a machine that is busy, and is no measure of speed. */
const DEADLINE_MS = 45_000;
const MOST_FLOODS = 12;

/**
 * After the last fault, and with no restart, the service must trade again and come to rest. Gives the time until
 * every edge and every worker had made a trade.
 */
export async function recover(rig, load) {
  const { deployment, history } = rig;
  const random = new Random(load.seed, "recovery");
  const start = Date.now();

  /** Tries until `obstacle` names none. */
  async function until(obstacle) {
    const deadline = Date.now() + DEADLINE_MS;
    for (let found = await obstacle(); found; found = await obstacle()) {
      if (Date.now() > deadline) return history.incident("the service recovers", `${found} after ${DEADLINE_MS} ms`);
      await sleep(100);
    }
  }

  // Clients insist on an answer, so this is what ends them if none ever comes.
  const watchdog = setTimeout(load.wire.halt, 4 * DEADLINE_MS);
  try {
    load.stop();
    const idle = new Set(rig.slots.filter((slot) => slot.running));
    await until(async () => {
      const working = await withOthersFrozen(
        rig.workers,
        (worker) => idle.has(worker),
        () => probe(rig, load, random),
      );
      for (const slot of working) idle.delete(slot);
      return idle.size > 0 && `${[...idle].map(({ name }) => name).join(" and ")} had made no trade`;
    });
    const recoveryMs = Date.now() - start;

    await until(() => !load.idle && "clients were still waiting for answers");
    await load.pricer.inCalm(random);
    // Faults and the other clients leave few head starts that can be judged, so this flood has the machine to itself.
    if (load.noise) await floodUntilJudged(load, random);
    await until(async () => {
      const count = (await deployment.redis.hlen(rig.pendingKey)) + (await deployment.count("pending_accepts"));
      return count > 0 && `${count} accepts were still undecided`;
    });
    for (const job of await rig.queue.getFailed()) history.incident("no job fails", `${job.name}: ${job.failedReason}`);

    // With nothing left to expire, the books stand still while they are read.
    await load.desk.change(random, "/v1/quotes/cancel", { all: true }, [200]);
    await until(
      async () => (await deployment.count("orders where status = 'pending'")) > 0 && "orders had not expired",
    );
    await until(async () => (await deployment.count("unsequenced_events")) > 0 && "events were not in the feed");
    await Promise.all(load.readers.map((reader) => reader.catchUp()));
    return recoveryMs;
  } finally {
    clearTimeout(watchdog);
  }
}

/** A run in which no head start can be judged says nothing of arrival, and must not pass. */
async function floodUntilJudged({ noise, history }, random) {
  for (let floods = 0; floods < MOST_FLOODS; floods++) {
    await noise.floodOfBatches(random);
    if (judgedHeadStarts(history).length > 0) return;
  }
  history.incident("the run proves something", `no head start could be judged in ${MOST_FLOODS} floods with no fault`);
}

/** Sends an accept through each edge, and gives the processes that had a part in a trade. */
async function probe({ edges, workers, history }, { desk, routes }, random) {
  const quotes = await desk.issue(random, PARTNERS[0], edges.length, () => SAFE_TERMS);
  const working = [];
  for (const [i, quote] of quotes.entries()) {
    await routes.single(random, quote, { slot: edges[i] });
    const [answer] = history.quotes.get(quote.id).answers;
    if (!answer || !JSON.parse(answer).trade) continue;
    // A worker logs the quotes that it decides, a moment after it has published them.
    await sleep(50);
    working.push(edges[i], ...workers.filter(({ running }) => running?.output.includes(quote.id)));
  }
  return working;
}
