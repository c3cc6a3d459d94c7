import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const TICK_MS = 10;

/** A process's main thread: its state, and the milliseconds that it has run and has waited for a core. Linux only. */
function sample(pid) {
  try {
    const [state] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1);
    const [ran, waited] = readFileSync(`/proc/${pid}/schedstat`, "utf8").split(" ");
    return { state, ranMs: ran / 1e6, waitedMs: waited / 1e6 };
  } catch {
    return null; // It has exited, or this is not Linux.
  }
}

/**
 * The share of a stretch in which a process ran or was idle, and so was neither waiting for a core or the disk, nor
 * frozen. A wait for a core is reported only once it is over, so a process that wants one counts only what it has run.
 */
function shareOf(before, after, ms) {
  if (!before || !after) return 0;
  const unhindered = after.state === "S" ? ms - (after.waitedMs - before.waitedMs) : after.ranMs - before.ranMs;
  return Math.max(0, Math.min(1, unhindered / ms));
}

/**
 * Waits until these processes have had `wantedMs` in which the machine did not hold them up, or for `mostMs` by the
 * clock, and gives what they have had. Time in which they are busy with work of their own counts. Time by which our own
 * timer is late does not, since their links to the stores pass through this process.
 */
export async function unhinderedTime(pids, wantedMs, mostMs) {
  const began = performance.now();
  let [hadMs, at, samples] = [0, began, pids.map(sample)];
  while (hadMs < wantedMs && at - began < mostMs) {
    await sleep(TICK_MS);
    const [now, latest] = [performance.now(), pids.map(sample)];
    // Their delays are taken to add up, as they do for a request that passes through each.
    hadMs += latest.reduce((ms, after, i) => ms * shareOf(samples[i], after, now - at), Math.min(TICK_MS, now - at));
    [at, samples] = [now, latest];
  }
  return hadMs;
}
