import { getEventListeners } from "node:events";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Firmquote } from "../../src/client/index.ts";

const MARK = { "firmquote-api": "1" };

// When the client sends, on a fake clock and a fake line.

const OUTCOME = { status: "accepted" };
let client, sent, line, stop;

beforeEach(() => {
  vi.useFakeTimers({ now: 0 });
  sent = [];
  stop = new AbortController();
  vi.stubGlobal("fetch", (_, { signal }) => {
    sent.push({ at: Date.now(), signal });
    return new Promise((resolve, reject) => {
      signal.addEventListener("abort", reject);
      line(resolve);
    });
  });
  client = new Firmquote({ url: "http://127.0.0.1", key: "key" });
});
afterEach(() => {
  stop.abort();
  vi.useRealTimers();
  vi.unstubAllGlobals();
});

const marked = (body) => Response.json(body, { headers: MARK });
const problem = (status, code, headers) =>
  Response.json({ type: `urn:firmquote:problem:${code}`, code }, { status, headers });
const accept = () => client.accept("token", { signal: stop.signal }).catch((error) => error);
const longestGapMs = () => Math.max(...sent.map(({ at }, i) => (sent[i + 1]?.at ?? Date.now()) - at));

test("through an hour of silence a small request is sent every few seconds, on two connections at most", async () => {
  let mostOpen = 0;
  line = () => {
    mostOpen = Math.max(mostOpen, sent.filter(({ signal }) => !signal.aborted).length);
  };
  accept();
  await vi.advanceTimersByTimeAsync(3_600_000);
  expect(longestGapMs()).toBeLessThanOrEqual(3200);
  expect(mostOpen).toBe(2);
});

test("a proxy's Retry-After is cut short, and firmquote's own is kept", async () => {
  const headers = { "retry-after": "120" };
  line = (answer) => answer(new Response("Back soon", { status: 503, headers }));
  accept();
  await vi.advanceTimersByTimeAsync(600_000);
  expect(longestGapMs()).toBeLessThanOrEqual(5000);
  line = (answer) => answer(problem(429, "backlog_full", headers));
  await vi.advanceTimersByTimeAsync(600_000);
  expect(longestGapMs()).toBeGreaterThanOrEqual(120_000);
});

test("a small request gets through a line that takes 30 s", async () => {
  line = (answer) => setTimeout(answer, 30_000, marked(OUTCOME));
  const outcome = accept();
  await vi.advanceTimersByTimeAsync(120_000);
  expect(await outcome).toEqual(OUTCOME);
});

test("a large batch has a slow line to itself, and gets through", async () => {
  const results = Array(1000).fill(OUTCOME);
  line = (answer) => setTimeout(answer, 50_000, marked({ results }));
  const outcomes = client.acceptBatch(Array(1000).fill("token"));
  await vi.advanceTimersByTimeAsync(180_000);
  expect(await outcomes).toEqual(results);
  expect(sent).toHaveLength(5);
});

test("an answer that is still arriving is not asked for again", async () => {
  const bytes = Buffer.from('{"role":"金"}');
  const body = new ReadableStream({
    start(stream) {
      for (const [i, byte] of bytes.entries()) setTimeout(() => stream.enqueue(Uint8Array.of(byte)), i * 300);
      setTimeout(() => stream.close(), bytes.length * 300);
    },
  });
  line = (answer) => answer(new Response(body, { headers: MARK }));
  const me = client.getMe();
  await vi.advanceTimersByTimeAsync(4500);
  expect(await me).toEqual({ role: "金" });
  expect(sent).toHaveLength(1);
  expect(vi.getTimerCount()).toBe(0);
});

test("a 401 to a second copy says nothing of the first, which is still unanswered", async () => {
  line = (answer) => sent.length > 2 && answer(problem(401, "unauthorized"));
  const errors = Promise.all([accept(), client.cancelOrder("id").catch((error) => error)]);
  await vi.advanceTimersByTimeAsync(3100);
  expect(sent).toHaveLength(4);
  expect(await errors).toMatchObject([{ code: "outcome_unknown" }, { code: "outcome_unknown" }]);
});

test("a read with no signal gives up after 30 s", async () => {
  line = () => {};
  const error = client.getMe().catch((error) => error);
  await vi.advanceTimersByTimeAsync(30_000);
  expect(await error).toMatchObject({ name: "NoAnswerError", cause: { name: "TimeoutError" } });
});

test("one signal ends many calls, through one listener", async () => {
  line = () => {};
  const errors = Promise.all(Array.from({ length: 50 }, accept));
  await vi.advanceTimersByTimeAsync(100);
  expect(getEventListeners(stop.signal, "abort")).toHaveLength(1);
  stop.abort();
  expect(await errors).toMatchObject(Array(50).fill({ code: "outcome_unknown" }));
});
