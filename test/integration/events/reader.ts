import { ok } from "../../support/caller.ts";

/** Follows the feed as a client should: each call goes on from the `next` of the one before. */
export function follow(caller, cursor = "") {
  const reader = {
    cursor,
    events: [],
    async read({ wait = 0, limit = 1000 } = {}) {
      const headers = { prefer: `wait=${wait}` };
      const { data, next } = await ok(caller.get(`/v1/events?after=${reader.cursor}&limit=${limit}`, { headers }));
      reader.cursor = next;
      reader.events.push(...data);
      return data;
    },
    /** Reads until it has this many events in all. */
    async until(count) {
      while (reader.events.length < count) await reader.read({ wait: 5 });
      return reader.events;
    },
  };
  return reader;
}
