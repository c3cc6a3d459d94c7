import { setTimeout as sleep } from "node:timers/promises";

const DEADLINE_MS = 60_000;

/** Waits until `look` gives something, and gives that. A look that throws is tried again. */
export async function until(what, look) {
  let failure;
  for (const deadline = Date.now() + DEADLINE_MS; Date.now() < deadline; await sleep(50)) {
    const found = await look().catch((error) => {
      failure = error;
    });
    if (found) return found;
  }
  throw new Error(`Gave up waiting until ${what}.`, { cause: failure });
}
