import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Outage } from "../../src/platform/errors.ts";
import { createLog } from "../../src/platform/log.ts";
import { WriteBehind } from "../../src/platform/write-behind.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function counting() {
  const store = { isDown: false, written: [] };
  const counts = new WriteBehind("counting", createLog("silent"), {
    create: (name) => ({ name, count: 0 }),
    isUrgent: ({ name }) => name === "urgent",
    async write(entries) {
      if (store.isDown) throw new Outage("Postgres", "down");
      store.written.push(...entries.map(({ name, count }) => `${name} ${count}`));
    },
  });
  /** Counts these names, and gives what is written in the seconds that follow. */
  async function after(seconds, ...names) {
    for (const name of names) counts.entryOf(name).count++;
    await vi.advanceTimersByTimeAsync(1000 * seconds);
    return store.written.splice(0);
  }
  return { store, counts, after };
}

test("a name is written at once, then after a rest unless it is urgent, and last at the close", async () => {
  const { store, counts, after } = counting();
  expect(await after(1, "calm", "calm", "urgent")).toEqual(["calm 2", "urgent 1"]);
  expect(await after(9, "calm", "urgent")).toEqual(["urgent 1"]);
  expect(await after(1, "calm")).toEqual(["calm 2"]);
  expect(await after(1, "calm")).toEqual([]);
  await counts.close();
  expect(store.written).toEqual(["calm 1"]);
});

test("an outage loses no count, and holds two entries of a name however long it lasts", async () => {
  const { store, counts, after } = counting();
  store.isDown = true;
  for (let second = 0; second < 100; second++) await after(1, "urgent");
  store.isDown = false;
  expect(await after(2)).toEqual(["urgent 1", "urgent 99"]);
  await counts.close();
});
