import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { EVERYONE } from "../../src/books/events/append.ts";
import { FeedWatcher } from "../../src/books/events/watcher.ts";
import { Outage } from "../../src/platform/errors.ts";
import { every } from "../../src/platform/every.ts";
import { createLog } from "../../src/platform/log.ts";

const log = createLog("silent");
beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("a loop that is woken runs at once, and once more for all the wake-ups that come during a run", async () => {
  const task = vi.fn(() => new Promise((resolve) => setTimeout(resolve, 10)));
  const loop = every(1000, "a task", log, task);
  await vi.advanceTimersByTimeAsync(100);
  loop.wake();
  await vi.advanceTimersByTimeAsync(1);
  expect(task).toHaveBeenCalledTimes(2);
  loop.wake();
  loop.wake();
  await vi.advanceTimersByTimeAsync(100);
  expect(task).toHaveBeenCalledTimes(3);
  await loop.close();
});

test("a loop that has failed rests, however often it is woken", async () => {
  const task = vi.fn(() => Promise.reject(new Outage("Postgres", "down")));
  const loop = every(1000, "a task", log, task);
  await vi.advanceTimersByTimeAsync(1);
  loop.wake();
  await vi.advanceTimersByTimeAsync(900);
  expect(task).toHaveBeenCalledTimes(1);
  await loop.close();
});

test("news wakes those who may see it, also if it came before their wait, and only once", async () => {
  // Its own look at the feed never ends, so all that it knows is what it hears.
  const news = new FeedWatcher({ query: () => new Promise(() => {}) }, new AbortController().signal, 1000, log);
  const watches = ["a", "b", null].map((reader) => news.watch(reader));
  async function woken(advance) {
    const waits = Promise.all(watches.map((watch) => watch.next(100)));
    if (advance) news.hear([advance]);
    await vi.advanceTimersByTimeAsync(100);
    return waits;
  }
  expect(await woken({ audience: "a", position: 2 })).toEqual([true, false, true]);
  expect(await woken({ audience: "a", position: 2 })).toEqual([false, false, false]);
  expect(await woken({ audience: "b", position: 1 })).toEqual([false, true, false]);
  expect(await woken({ audience: EVERYONE, position: 3 })).toEqual([true, true, true]);
  news.hear([{ audience: "b", position: 4 }]);
  expect(await woken()).toEqual([false, true, true]);
});
