import { certain } from "./errors.ts";

interface Call<Item, Result> {
  items: Item[];
  resolve(results: Result[]): void;
  reject(error: unknown): void;
}

export interface PackOptions {
  /** A pack takes whole calls, up to this many items. */
  maxItems: number;
  /** How many packs may be under way. Any but the first leaves only when it is full. */
  lanes?: number;
}

/**
 * Lets callers share one trip to a store. A call leaves in this turn of the event loop if no other is under way, and
 * else in the next pack, with all that came meanwhile. No timer is involved: packs grow with the load, and a lone call
 * waits for nothing.
 *
 * `send` gives one result per item, in order.
 */
export function pack<Item, Result>(
  send: (items: Item[]) => Promise<Result[]>,
  { maxItems, lanes = 1 }: PackOptions,
): (items: Item[]) => Promise<Result[]> {
  const waiting: Call<Item, Result>[] = [];
  let waitingItems = 0;
  let underWay = 0;
  let due = false;
  /** Whether the last trip was one item's, and left none behind. The next call then expects no company either. */
  let quiet = false;

  /** At the end of the turn, so that calls that came in together leave together. */
  function dispatchSoon() {
    if (!due) setImmediate(dispatch);
    due = true;
  }

  function dispatch() {
    due = false;
    quiet = false;
    while (waiting.length > 0 && (underWay === 0 || (underWay < lanes && waitingItems >= maxItems))) {
      let size = 0;
      const overflow = waiting.findIndex((call, i) => {
        size += call.items.length;
        return i > 0 && size > maxItems;
      });
      void run(waiting.splice(0, overflow < 0 ? waiting.length : overflow));
    }
  }

  async function run(calls: Call<Item, Result>[]) {
    const items = calls.length === 1 ? certain(calls[0]).items : calls.flatMap((call) => call.items);
    waitingItems -= items.length;
    underWay++;
    try {
      const results = await send(items);
      let start = 0;
      for (const call of calls) {
        call.resolve(results.slice(start, start + call.items.length));
        start += call.items.length;
      }
    } catch (error) {
      for (const call of calls) call.reject(error);
    }
    underWay--;
    if (waiting.length > 0) dispatchSoon();
    else quiet = items.length === 1 && underWay === 0;
  }

  return (items) =>
    new Promise((resolve, reject) => {
      if (items.length === 0) return resolve([]);
      waiting.push({ items, resolve, reject });
      waitingItems += items.length;
      if (quiet) dispatch();
      else dispatchSoon();
    });
}
