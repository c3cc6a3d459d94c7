import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { batched } from "../../src/platform/batch.ts";

/** A batcher whose trips end when the test says so. */
function byHand(maxSize) {
  const trips = [];
  const send = (items) =>
    new Promise((resolve, reject) =>
      trips.push({ items, reject, end: () => resolve(items.map((item) => item.toUpperCase())) }),
    );
  return { trips, call: batched(send, maxSize), sent: () => trips.map(({ items }) => items.join("")) };
}

test("calls of one turn leave together at its end, and those that come meanwhile share the next trip", async () => {
  const { trips, call, sent } = byHand(10);
  const calls = [call(["a"]), call(["b"])];
  await nextTurn();
  calls.push(call(["c", "d"]));
  await nextTurn();
  calls.push(call(["e"]));
  expect(sent()).toEqual(["ab"]);
  trips[0].end();
  await calls[0];
  await expect.poll(sent).toEqual(["ab", "cde"]);
  trips[1].end();
  expect(await Promise.all(calls)).toEqual([["A"], ["B"], ["C", "D"], ["E"]]);
});

test("a failed trip fails its own calls and no others", async () => {
  const { trips, call } = byHand(1);
  const [first, second] = [call(["a"]), call(["b"])];
  await nextTurn();
  trips[0].reject(new Error("down"));
  await expect(first).rejects.toThrow("down");
  await nextTurn();
  trips[1].end();
  expect(await second).toEqual(["B"]);
});

test("in whatever order trips end, each call gets its own results and the bounds hold", async () => {
  const sizes = fc.array(fc.nat(5), { maxLength: 30, size: "max" });
  await fc.assert(
    fc.asyncProperty(fc.scheduler(), sizes, async (scheduler, sizes) => {
      let underWay = 0;
      async function send(items) {
        expect(++underWay).toBe(1);
        expect(items.length).toBeLessThanOrEqual(5);
        await scheduler.schedule(Promise.resolve());
        underWay--;
        return items.map((item) => `${item} done`);
      }
      const call = batched(send, 5);
      const calls = sizes.map((size, i) => Array.from({ length: size }, (_, j) => `${i}.${j}`));
      const results = calls.map((items) => scheduler.schedule(Promise.resolve()).then(() => call(items)));
      expect(await scheduler.waitFor(Promise.all(results))).toEqual(
        calls.map((items) => items.map((item) => `${item} done`)),
      );
    }),
  );
});
