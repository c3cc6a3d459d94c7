import { setImmediate as nextTurn } from "node:timers/promises";
import { context, ROOT_CONTEXT } from "@opentelemetry/api";

interface Call<Item, Result> {
  items: Item[];
  resolve(results: Result[]): void;
  reject(error: unknown): void;
}

/**
 * Lets callers share one trip to a store. One batch is under way at a time. Calls that come meanwhile queue up, and
 * are sent together when it ends. There is no timer: batches grow with the load, and a lone call waits for nothing.
 *
 * A batch takes whole calls, up to `maxSize` items. `send` gives one result for each item, in order.
 */
export function batched<Item, Result>(
  send: (items: Item[]) => Promise<Result[]>,
  maxSize = Number.POSITIVE_INFINITY,
): (items: Item[]) => Promise<Result[]> {
  const queued: Call<Item, Result>[] = [];
  let sending = false;

  async function sendAll() {
    sending = true;
    // Calls that come in the same turn of the event loop are sent together.
    await nextTurn();
    while (queued.length > 0) {
      let size = 0;
      const overflow = queued.findIndex((call, i) => {
        size += call.items.length;
        return i > 0 && size > maxSize;
      });
      await sendBatch(queued.splice(0, overflow < 0 ? queued.length : overflow));
    }
    sending = false;
  }

  async function sendBatch(calls: Call<Item, Result>[]) {
    try {
      const results = await send(calls.flatMap((call) => call.items));
      let start = 0;
      for (const call of calls) {
        call.resolve(results.slice(start, start + call.items.length));
        start += call.items.length;
      }
    } catch (error) {
      for (const call of calls) call.reject(error);
    }
  }

  return (items) =>
    new Promise((resolve, reject) => {
      if (items.length === 0) return resolve([]);
      queued.push({ items, resolve, reject });
      // A trip is everyone's. A user's instrumentation of the drivers would otherwise put it in the first caller's trace.
      if (!sending) void context.with(ROOT_CONTEXT, sendAll);
    });
}
