import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { WAITS } from "../../../src/platform/bounds.ts";
import { startProxy } from "../../support/proxy.ts";
import { deploy, patient } from "../../support/shared.ts";
import { watched } from "../../support/watched-caller.ts";
import { untilArrived } from "../lanes/support.ts";
import { holdCreditLine, untilDecided } from "./proxied.ts";

let deployment;

beforeAll(async () => {
  deployment = await deploy();
});
afterAll(() => deployment.close());

const exitOf = (running) => Promise.race([running.stop(), sleep(20_000, "still running", { ref: false })]);

test.concurrent.for(["working", "down", "frozen"])(
  "on SIGTERM with Redis %s, waiters get their answers and both processes exit with 0",
  async (state, { expect }) => {
    const waits = state === "frozen" ? { redisMs: WAITS.redisMs } : {};
    const own = await deploy({
      edges: 0,
      workers: 0,
      timings: patient({ shutdownMs: 7000, recoveryRestMs: 500, waits }),
    });
    const proxy = await startProxy(own.redisUrl);
    const env = { REDIS_URL: proxy.url };
    const [edge, worker] = await Promise.all([own.startEdge(env), own.startWorker(env)]);
    const partner = await own.counterparty();
    const quotes = await own.quotes(partner, 50);

    const release = await holdCreditLine(own, partner);
    const waiters = quotes.map((quote) => partner.accept(quote, { edge }));
    const { next } = (await partner.get("/v1/events?limit=1000")).body;
    const reader = watched(partner).get(`/v1/events?after=${next}`, { edge, headers: { prefer: "wait=30" } });
    await untilArrived(edge, [reader]);
    // A worker has met the lock, and has put off every one.
    const reasons = `${await own.prefix()}:reasons`;
    await expect.poll(() => own.redis.hlen(reasons)).toBe(50);
    if (state === "down") proxy.cut();
    if (state === "frozen") proxy.freeze();

    const exits = Promise.all([exitOf(edge), exitOf(worker)]);
    // Without Redis, the edge cannot copy their records to Postgres, and so promises nothing.
    const expected = new Set([state === "working" ? 202 : 503]);
    expect(new Set((await Promise.all(waiters)).map(({ status }) => status))).toEqual(expected);
    expect((await reader).status).toBe(200);
    await release();
    expect(await exits).toEqual([0, 0]);

    await own.startWorker();
    await untilDecided(own, quotes);
    expect(await own.count("trades")).toBe(50);
    await Promise.all([own.close(), proxy.close()]);
  },
);

test.concurrent("a connection stays open for longer than a proxy keeps it idle", async ({ expect }) => {
  const socket = connect(Number(new URL(deployment.url).port), "127.0.0.1").setEncoding("utf8");
  socket.write("GET /healthz HTTP/1.1\r\nHost: edge\r\n\r\n");
  const [answer] = await once(socket, "data");
  // Node writes this header from the server's own timer.
  expect(Number(/keep-alive: timeout=(\d+)/i.exec(answer)[1])).toBeGreaterThan(600);
  socket.destroy();
});

test("on SIGTERM under load, every call that the edge took is answered, and every 202 becomes a trade", async () => {
  const [edge, worker] = await Promise.all([deployment.startEdge(), deployment.startWorker()]);
  const partner = await deployment.counterparty();
  const quotes = await deployment.quotes(partner, 1000);
  const answered = [];
  async function send() {
    for (let quote = quotes.pop(); quote; quote = quotes.pop()) {
      const answer = await partner.accept(quote, { edge }).catch(() => null);
      if (!answer) return;
      answered.push({ id: quote.id, status: answer.status });
    }
  }
  const load = Promise.all(Array.from({ length: 16 }, send));
  await expect.poll(() => answered.length, { interval: 5 }).toBeGreaterThan(100);

  expect(await Promise.all([exitOf(edge), exitOf(worker)])).toEqual([0, 0]);
  await load;
  expect(answered.filter(({ status }) => status !== 200 && status !== 202)).toEqual([]);
  await untilDecided(deployment, answered);
  expect(await deployment.count("trades where counterparty_id = $1", partner.id)).toBe(answered.length);
});
