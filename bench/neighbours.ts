import { Queue } from "bullmq";
import { ok } from "../test/support/caller.ts";
import { callsFor, drive } from "./load.ts";
import { median } from "./report.ts";

const SIZE = 50_000;
const READERS = 100;

/** Each starts a bad neighbour, and gives a promise of its end. One that would go on for ever stops at `signal`. */
const NEIGHBOURS = {
  quiet: async (_, signal) => ({ ended: aborted(signal) }),

  async "a backlog of 50,000"(contender) {
    const { deployment } = contender;
    const prefix = await deployment.prefix();
    const queue = new Queue("accepts", { connection: deployment.redis, prefix });
    const calls = callsFor(contender, await contender.issue(SIZE, 1), 1000, { prefer: "respond-async" });
    await queue.pause();
    await drive(contender, calls, { connections: 4, expected: "pending" });
    await queue.resume();
    const drained = async () => {
      while ((await deployment.redis.hlen(`${prefix}:pending`)) > 1) await new Promise((go) => setTimeout(go, 50));
    };
    return { ended: drained().finally(() => queue.close()) };
  },

  async "a mass cancel of 50,000"(contender) {
    await contender.issue(SIZE, 1);
    return { ended: ok(contender.deployment.desk.post("/v1/quotes/cancel", { counterpartyId: "c0" })) };
  },

  async "100 feed readers"(contender, signal) {
    const [{ key }] = await contender.issue(1000, 1);
    const reader = contender.deployment.caller(key);
    async function read() {
      while (!signal().aborted) await reader.get("/v1/events?limit=1000");
    }
    return { ended: Promise.all(Array.from({ length: READERS }, read)) };
  },

  async "a locked row"(contender, signal) {
    const client = await contender.deployment.pool.connect();
    const calls = callsFor(contender, await contender.issue(5000, 1), 0, { prefer: "wait=0.1" });
    await client.query("begin; select from counterparties where id = 'c0' for update");
    const sending = drive(contender, calls, { connections: 4, expected: "pending", seconds: 3 });
    return { ended: Promise.all([sending, aborted(signal)]).finally(() => client.release(true)) };
  },
};

export const NEIGHBOUR_NAMES = Object.keys(NEIGHBOURS).slice(1);

export const aborted = (signal) => new Promise((resolve) => signal().addEventListener("abort", resolve));

/** Times another counterparty's accepts and the desk's cancels, one at a time, beside a neighbour. None may be refused. */
export async function beside(contender, start, seconds) {
  const { desk, caller } = contender.deployment;
  const calls = {
    accept: ({ key, token }) => caller(key).post("/v1/accepts", { token }),
    cancel: ({ id }) => desk.post(`/v1/quotes/${id}/cancel`),
  };
  const quotes = await contender.issue(6000, 1, 1);
  let signal;
  // The time starts once the neighbour asks for it, which is after its preparations.
  const { ended } = await start(contender, () => (signal ??= AbortSignal.timeout(seconds * 500)));
  let over = false;
  const finished = ended.finally(() => (over = true));
  const times = { accept: [], cancel: [] };
  while (!over && quotes.length > 1) {
    for (const [name, call] of Object.entries(calls)) {
      const began = performance.now();
      const { status, text } = await call(quotes.pop());
      if (status !== 200) throw new Error(`The ${name} got ${status}: ${text}`);
      times[name].push(performance.now() - began);
    }
  }
  await finished;
  return times;
}

export async function neighbours(contender, { seconds, record }) {
  await beside(contender, NEIGHBOURS.quiet, seconds);
  for (const [neighbour, start] of Object.entries(NEIGHBOURS)) {
    for (const [name, times] of Object.entries(await beside(contender, start, seconds)))
      record(`${name}, ${neighbour}`, { p50: median(times) });
  }
}
