import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { pack } from "../../src/lib/pack.ts";

/** A pack whose trips end when the test says so. */
function byHand(options) {
  const trips = [];
  const send = (items) =>
    new Promise((resolve, reject) =>
      trips.push({ items, reject, end: () => resolve(items.map((item) => item.toUpperCase())) }),
    );
  return { trips, call: pack(send, options), sent: () => trips.map(({ items }) => items.join("")) };
}

test("calls of one turn leave together at its end, and those that come meanwhile share the next trip", async () => {
  const { trips, call, sent } = byHand({ maxItems: 10 });
  const calls = [call(["a"]), call(["b"])];
  await nextTurn();
  calls.push(call(["c", "d"]));
  await nextTurn();
  calls.push(call(["e"]));
  expect(sent()).toEqual(["ab"]);
  trips[0].end();
  await calls[0];
  await nextTurn();
  expect(sent()).toEqual(["ab", "cde"]);
  trips[1].end();
  expect(await Promise.all(calls)).toEqual([["A"], ["B"], ["C", "D"], ["E"]]);
});

test("after a trip that met no other call, the next leaves at once, and a crowd behind it is packed", async () => {
  const { trips, call, sent } = byHand({ maxItems: 10 });
  const first = call(["a"]);
  await nextTurn();
  trips[0].end();
  await first;

  const [second] = [..."bcd"].map((item) => call([item]));
  expect(sent()).toEqual(["a", "b"]);
  trips[1].end();
  await second;
  for (const item of "ef") call([item]);
  await nextTurn();
  expect(sent()).toEqual(["a", "b", "cdef"]);
  trips[2].end();
  await nextTurn();
  for (const item of "gh") call([item]);
  await nextTurn();
  expect(sent()).toEqual(["a", "b", "cdef", "gh"]);
});

test("a lone trip that ends beside another does not make the next call leave at once", async () => {
  const { trips, call, sent } = byHand({ maxItems: 1, lanes: 2 });
  const [first] = [..."ab"].map((item) => call([item]));
  await nextTurn();
  trips[0].end();
  await first;

  call(["c"]);
  expect(sent()).toEqual(["a", "b"]);
  await nextTurn();
  expect(sent()).toEqual(["a", "b", "c"]);
});

test("a failed trip fails its own calls and no others", async () => {
  const { trips, call } = byHand({ maxItems: 1 });
  const [first, second] = [call(["a"]), call(["b"])];
  await nextTurn();
  trips[0].reject(new Error("down"));
  await expect(first).rejects.toThrow("down");
  await nextTurn();
  trips[1].end();
  expect(await second).toEqual(["B"]);
});

test("a second lane opens only for a full pack", async () => {
  const { call, sent } = byHand({ maxItems: 2, lanes: 2 });
  for (const item of "ab") {
    call([item]);
    await nextTurn();
  }
  expect(sent()).toEqual(["a"]);
  for (const item of "cde") call([item]);
  await nextTurn();
  expect(sent()).toEqual(["a", "bc"]);
});

test("in whatever order trips end, each call gets its own results and the bounds hold", async () => {
  const sizes = fc.array(fc.nat(5), { maxLength: 30, size: "max" });
  await fc.assert(
    fc.asyncProperty(fc.scheduler(), sizes, fc.integer({ min: 1, max: 3 }), async (scheduler, sizes, lanes) => {
      let underWay = 0;
      async function send(items) {
        expect(++underWay).toBeLessThanOrEqual(lanes);
        expect(items.length).toBeLessThanOrEqual(5);
        await scheduler.schedule(Promise.resolve());
        underWay--;
        return items.map((item) => `${item} done`);
      }
      const call = pack(send, { maxItems: 5, lanes });
      const calls = sizes.map((size, i) => Array.from({ length: size }, (_, j) => `${i}.${j}`));
      const results = calls.map((items) => scheduler.schedule(Promise.resolve()).then(() => call(items)));
      expect(await scheduler.waitFor(Promise.all(results))).toEqual(
        calls.map((items) => items.map((item) => `${item} done`)),
      );
    }),
  );
});
