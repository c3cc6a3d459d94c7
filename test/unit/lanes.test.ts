import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Lanes } from "../../src/platform/lanes.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** `add` queues work that takes so long. `starts` has the lane and the time of each start. */
function lanesWith(limits) {
  const lanes = new Lanes({ seats: 1, timeoutMs: 60_000, timedOut: () => new Error("Timed out"), ...limits });
  const [starts, began] = [[], performance.now()];
  function add(lane, { count = 1, width = 1, ms = 10, restMs } = {}) {
    function work() {
      starts.push(`${lane}@${performance.now() - began}`);
      return new Promise((done) => setTimeout(done, ms));
    }
    return Promise.all(Array.from({ length: count }, () => lanes.run(lane, width, work, restMs)));
  }
  return { lanes, add, starts };
}

test("a lane is first in, first out, and work that fails gives up its seat", async () => {
  const { lanes } = lanesWith();
  const order = [];
  const works = [() => order.push("a"), () => Promise.reject(new Error("Planted")), () => order.push("b")];
  const results = await Promise.allSettled(works.map((work) => lanes.run("one", 1, work)));
  expect(results).toMatchObject([{ value: 1 }, { reason: { message: "Planted" } }, { value: 2 }]);
  expect(order).toEqual(["a", "b"]);
});

test("a quiet lane waits only for the work that is running", async () => {
  const { add, starts } = lanesWith();
  add("busy", { count: 100 });
  await vi.advanceTimersByTimeAsync(25);
  add("quiet");
  await vi.runAllTimersAsync();
  expect(starts).toContain("quiet@30");
});

test("lanes share by the work done and not by the count of calls, and an idle lane saves up no claim", async () => {
  const { add, starts } = lanesWith();
  add("heavy", { count: 100, ms: 100 });
  await vi.advanceTimersByTimeAsync(4999);
  starts.length = 0;
  add("light", { count: 1000, ms: 10 });
  await vi.advanceTimersByTimeAsync(2000);
  const msOf = (lane, ms) => ms * starts.filter((start) => start.startsWith(lane)).length;
  expect(Math.abs(msOf("heavy", 100) - msOf("light", 10))).toBeLessThanOrEqual(200);
});

test("a lane fills no more than its own seats, even with work that is wider", async () => {
  const { add, starts } = lanesWith({ seats: 5, seatsOf: () => 2 });
  add("many", { count: 3 });
  add("wide", { width: 100 });
  add("other");
  await vi.runAllTimersAsync();
  expect(starts).toEqual(["many@0", "many@0", "wide@0", "other@0", "many@10"]);
});

test("wide work is not starved by narrow work", async () => {
  const { add, starts } = lanesWith({ seats: 2 });
  add("narrow", { ms: 5 });
  add("narrow", { count: 100 });
  add("wide", { width: 2 });
  await vi.advanceTimersByTimeAsync(20);
  expect(starts.filter((start) => start.startsWith("wide"))).toHaveLength(1);
});

test("while a lane rests, others have its seat", async () => {
  const { add, starts } = lanesWith();
  add("heavy", { count: 2, restMs: (workMs) => 3 * workMs });
  await vi.advanceTimersByTimeAsync(15);
  add("other");
  await vi.runAllTimersAsync();
  expect(starts).toEqual(["heavy@0", "other@15", "heavy@40"]);
});

test("work that has queued for too long fails and never runs, and the lane goes on", async () => {
  const { add, starts } = lanesWith({ timeoutMs: 50 });
  const results = Promise.allSettled([add("one", { ms: 100 }), add("one")]);
  await vi.advanceTimersByTimeAsync(60);
  add("one");
  await vi.runAllTimersAsync();
  expect(await results).toMatchObject([{ status: "fulfilled" }, { reason: { message: "Timed out" } }]);
  expect(starts).toEqual(["one@0", "one@100"]);
});

test.each([
  ["a busy lane", { seats: 2, width: 1 }],
  ["wide work", { seats: 10, width: 10 }],
])("%s is not starved by many callers who each send one call at a time", async (_, { seats, width }) => {
  const { add, starts } = lanesWith({ seats });
  for (let caller = 0; caller < 4; caller++) {
    void (async () => {
      for (let call = 0; call < 200; call++) await add(`quiet ${caller}`, { ms: 10 + caller });
    })();
  }
  add("busy", { count: 5, width, ms: 2 });
  await vi.advanceTimersByTimeAsync(500);
  expect(starts.filter((start) => start.startsWith("busy"))).toHaveLength(5);
});
