import { fork } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { supervise } from "../processes.ts";

/** A neighbour opens with all its calls at once, on cold code. What is timed is the steady load that follows. */
export const SETTLING_SECONDS = 2;

/** A call for a stream. It gets a new Idempotency-Key each time that it is drawn, and with `afterMs` is sent that much later. */
export const call = (key, method, path, body = undefined, headers = {}) => ({
  method,
  path,
  headers: { authorization: `Bearer ${key}`, "content-type": "application/json", ...headers },
  body: JSON.stringify(body),
});

/**
 * Starts a process that sends these streams. Each is `{calls, inFlight, expect, repeat}`: an item of `calls` is a call,
 * or a list of calls to send together; `expect` lists their statuses; and with `repeat` they go round for ever.
 *
 * `ended` resolves once a stream has too few calls left to keep that many in flight. `stop` gives the calls served in a second.
 */
export async function startNoise({ origins: [origin] }, ...streams) {
  const child = fork(new URL("noise-process.mjs", import.meta.url), { execArgv: [], serialization: "advanced" });
  const { exited, kill } = supervise(child);
  const heard = (field) =>
    Promise.race([
      new Promise((resolve) => child.on("message", (message) => field in message && resolve(message[field]))),
      exited.then(() => child.killed || Promise.reject(new Error("The neighbour's process failed."))),
    ]);
  const ended = heard("exhausted");
  ended.catch(() => {}); // `stop` reports the failure.
  child.send({ origin, streams });
  await heard("started");
  await sleep(1000 * SETTLING_SECONDS);
  child.send("count");
  const before = await heard("served");
  const began = performance.now();
  return {
    ended,
    async stop() {
      if (child.connected) child.send("count");
      const served = await heard("served");
      const perSecond = (1000 * (served - before)) / (performance.now() - began);
      await kill();
      return { perSecond };
    },
  };
}
