// Sends a neighbour's calls. It is a process of its own, so that its work does not delay the calls that are timed.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";

process.on("disconnect", () => process.exit());
const [{ origin, streams }] = await once(process, "message");
const pool = new Pool(origin);
let served = 0;

/** Gives the status, and keeps no body. */
function statusOf(request) {
  return new Promise((resolve, reject) => {
    let status;
    pool.dispatch(request, {
      onRequestStart() {},
      onResponseStart(_, code) {
        status = code;
      },
      onResponseData() {},
      onResponseEnd: () => resolve(status),
      onResponseError: (_, error) => reject(error),
    });
  });
}

/** As the worst of clients would, it repeats a 429 or a 503 at once. */
async function insist({ afterMs, ...call }, expect) {
  if (afterMs) await sleep(afterMs);
  const request = { ...call, headers: { ...call.headers, "idempotency-key": randomUUID() } };
  let status;
  do status = await statusOf(request);
  while (status === 429 || status === 503);
  if (!expect.includes(status)) throw new Error(`The neighbour's ${call.method} ${call.path} got ${status}.`);
  served++;
}

// A busy edge takes up new connections slowly, and the calls would wait outside it.
const connections = streams.reduce((sum, { calls, inFlight }) => sum + inFlight * [calls[0]].flat().length, 0);
await Promise.all(Array.from({ length: connections }, () => statusOf({ method: "GET", path: "/healthz" })));

for (const { calls, inFlight, expect, repeat } of streams) {
  let next = 0;
  async function sender() {
    while (repeat || next < calls.length) {
      await Promise.all([calls[next++ % calls.length]].flat().map((call) => insist(call, expect)));
    }
    process.send({ exhausted: true });
  }
  for (let i = 0; i < inFlight; i++) void sender();
}
process.on("message", () => process.send({ served }));
process.send({ started: true });
