import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LANES } from "./faults.ts";
import { Random } from "./random.ts";
import { allEnded } from "./slot.ts";

/** The share of a run in which a lane's `early` faults may happen. */
const EARLY = 0.6;

/** Injects faults for `ms`, counts those that landed in `counts`, and resolves once the last is undone. */
export async function injectFaults(rig, seed, ms, counts) {
  const start = Date.now();

  async function runLane([lane, { restMs, faults, early = {} }]) {
    const random = new Random(seed, "faults", lane);
    // Dealt like cards, so that every kind has its turn before any has a second.
    for (;;) {
      for (const [kind, inject] of random.shuffled(Object.entries({ ...faults, ...early }))) {
        const [rest, choices] = [random.between(restMs / 2, restMs * 1.5), random.fork()];
        const elapsed = Date.now() - start + rest;
        if (kind in early && elapsed > ms * EARLY) continue;
        if (elapsed > ms) return;
        await sleep(rest);
        const began = new Date();
        const note = await inject(rig, choices);
        if (note === null) continue;
        counts[kind] = (counts[kind] ?? 0) + 1;
        rig.history.faults.push({ lane, from: began.getTime(), to: Date.now() });
        const line = `${began.toISOString()} to ${new Date().toISOString()} ${kind} ${note}\n`;
        appendFileSync(join(rig.logDir, "faults.log"), line);
      }
    }
  }

  await allEnded([...Object.entries(LANES).map(runLane), sleep(ms)]);
}
