import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Throttle } from "../../src/client/throttle.ts";
import { BOUNDS } from "../../src/platform/bounds.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const READ = { method: "GET", path: "/v1/trades" };
const post = (path) => ({ method: "POST", path });

/** `sent` has, for each request that has gone out, the means to answer it. */
function newThrottle() {
  const [throttle, sent] = [new Throttle(), []];
  function send(request, count, { length = 100, signal } = {}) {
    const go = () => new Promise((resolve, reject) => sent.push({ resolve, reject }));
    return Array.from({ length: count }, () => throttle.run(request, length, signal, go));
  }
  return { send, sent };
}

test.each([
  [post("/v1/accepts"), 100, BOUNDS.unstamped / BOUNDS.singleAccept],
  [post("/v1/accepts/batch"), 76_000, BOUNDS.unstamped / BOUNDS.batch],
  [post("/v1/orders"), 100, BOUNDS.calls],
  [post("/v1/quotes/1/decline"), 0, BOUNDS.calls],
  [READ, 0, BOUNDS.calls],
  [{ ...READ, waitSeconds: 30 }, 0, 1100],
  [post("/v1/quotes/1/cancel"), 0, 1100],
  [post("/v1/halts"), 100, 1100],
])("of 1,100 like %j, %i bytes long, %i go out at once", (request, length, atOnce) => {
  const { send, sent } = newThrottle();
  send(request, 1100, { length });
  expect(sent).toHaveLength(atOnce);
});

test("an answer, a failure and a second's wait each make room, and make it once", async () => {
  const { send, sent } = newThrottle();
  const results = Promise.allSettled(send(READ, 1000).slice(0, 2));
  sent[0].resolve("answer");
  sent[1].reject("failure");
  expect(await results).toMatchObject([{ value: "answer" }, { reason: "failure" }]);
  await vi.advanceTimersByTimeAsync(999);
  expect(sent).toHaveLength(BOUNDS.calls + 2);

  await vi.advanceTimersByTimeAsync(1);
  sent[2].resolve();
  await vi.advanceTimersByTimeAsync(0);
  expect(sent).toHaveLength(2 * BOUNDS.calls + 2);
});

test("reads that wait hold back no accept, and a request that is aborted leaves the queue at once", () => {
  const [{ send, sent }, stop] = [newThrottle(), new AbortController()];
  send(READ, BOUNDS.calls + 10);
  send(READ, 1, { signal: stop.signal });
  send(post("/v1/accepts"), 1);
  expect(sent).toHaveLength(BOUNDS.calls + 1);
  stop.abort();
  expect(sent).toHaveLength(BOUNDS.calls + 2);
});
