import { z } from "@hono/zod-openapi";
import type { Context } from "hono";
import type { Caller } from "../../access/caller.ts";
import { EVENT_TYPES, EventSchema } from "../../books/events/event.ts";
import type { FeedWatcher } from "../../books/events/watcher.ts";
import { refuseLookalikeFilter } from "../../books/limits/symbols.ts";
import { decodeCursor, encodeCursor } from "../../delivery/feed/cursor.ts";
import { type FeedPage, type PageRequest, readPages } from "../../delivery/feed/pages.ts";
import { lastPlace } from "../../delivery/feed/places.ts";
import type { Follower } from "../../delivery/feed/readers.ts";
import { FeedReaders } from "../../delivery/feed/readers.ts";
import { assertDefined } from "../../platform/errors.ts";
import type { Log } from "../../platform/log.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { invalid } from "../../platform/refusal.ts";
import { commaList, instrument, object } from "../../platform/schema/fields.ts";
import { limit } from "../../platform/schema/paging.ts";
import type { Signer } from "../../platform/signer.ts";
import type { Api } from "../http/api.ts";
import type { Exports } from "../http/exports.ts";
import { preferredWaitMs } from "../http/prefer.ts";
import { respond } from "../http/respond.ts";
import type { HttpEnv } from "../http/route.ts";
import { answerAudit, auditFilters, isAudit } from "./search.ts";
import { EventStreams, STREAM_PAGE } from "./stream.ts";

/** How long a read that does not wait may go on skipping events that its filter leaves out. */
const SKIP_MS = 1000;

interface Needs {
  postgres: Postgres;
  signer: Signer;
  cursorKey: Buffer;
  exports: Exports;
  feedWatcher: FeedWatcher;
  /** Aborted when the edge starts to shut down. */
  stopping: AbortSignal;
  log: Log;
}

const MAX_LISTED = 100;

const types = commaList(
  z.enum(EVENT_TYPES, `must be a type of event (known: ${EVENT_TYPES.join(", ")})`),
  MAX_LISTED,
).openapi({ description: "Only events of these types, with commas between them." });

const instruments = commaList(instrument, MAX_LISTED).openapi({
  description: `Only events about these instruments (up to ${MAX_LISTED}, with commas between them), halts of all instruments, and restores.`,
  example: "EUR/USD,GBP/USD",
});

export function feedRoutes(
  api: Api,
  { postgres, signer, cursorKey, exports, feedWatcher, stopping, log }: Needs,
): void {
  const read = (requests: PageRequest[]) => readPages(postgres, signer, requests);
  const readers = new FeedReaders(read, feedWatcher);
  const streams = new EventStreams(api, { cursorKey, stopping, log });

  api.route(
    {
      name: "listEvents",
      tag: "Events",
      summary: "Follow the event feed, or search it",
      description:
        "Oldest first. Following `next` gives every event once. A counterparty gets its own only.\n\n" +
        "With `Accept: text/event-stream` the answer is server-sent events that go on until you hang up. " +
        "Each has its cursor as its `id`, and `Last-Event-ID` takes the place of `after`.\n\n" +
        "With `subjectId`, `actor`, `from`, `to` or `order` it is a search: a list in the order of time, which ends, and is never a stream.",
      method: "get",
      path: "/v1/events",
      roles: ["desk", "ops", "counterparty"],
      query: object({
        after: z.string().optional().openapi({
          description: "The last `next`, or `now` to start at the present. Leave it out to start at the start.",
        }),
        types: types.optional(),
        instrument: instruments.optional(),
        limit,
        ...auditFilters,
      }),
      prefer: "`wait=N` waits up to N seconds (at most 30) for an event.",
      answers: {
        200: z.object({
          data: z.array(EventSchema),
          next: z.string().nullable().openapi({ description: "Null only at the end of a search." }),
        }),
      },
      csv: true,
      stream: true,
      headers: { "Last-Event-ID": "For a stream: the `id` of the last event that you handled." },
    },
    async (request) => {
      const { c, caller, query, format, turn } = request;
      if (query.instrument) await turn(() => refuseLookalikeFilter(postgres, caller.counterpartyId, query.instrument));
      if (isAudit(request)) return answerAudit(request, { postgres, signer, exports });
      // The answer to a HEAD has no body to stream.
      const streaming = format === "stream" && c.req.method === "GET";
      // An EventSource reconnects to the URL that it began with, so the header counts for more.
      const resumeAt = streaming && c.req.header("last-event-id");
      const fromNow = !resumeAt && query.after === "now";
      const after = fromNow
        ? await turn(() => postgres.run(lastPlace(caller.counterpartyId)))
        : positionOf(resumeAt || query.after, resumeAt ? "Last-Event-ID" : "after");
      const { limit, types, instrument: instruments } = query;
      const start = { counterpartyId: caller.counterpartyId, after, limit, types, instruments };
      if (streaming)
        return streams.serve(c, caller, readers.follow({ ...start, limit: STREAM_PAGE }, turn), fromNow ? after : null);

      const waitMs = preferredWaitMs(c.req.header("prefer"), 0);
      const { entries, next } = await (waitMs > 0
        ? longPoll(c, caller, readers.follow(start, turn), waitMs)
        : turn(() => firstMatches(start)));
      const data = entries.map(({ event }) => event);
      return respond(200, JSON.stringify({ data, next: encodeCursor(cursorKey, next) }));
    },
  );

  function positionOf(cursor: string | undefined, path: string): number {
    const position = cursor ? decodeCursor(cursorKey, cursor) : 0;
    if (position === null) throw invalid({ path, message: "is not a cursor of this feed" });
    return position;
  }

  async function firstMatches(request: PageRequest, deadline = Date.now() + SKIP_MS): Promise<FeedPage> {
    const page = assertDefined((await read([request]))[0]);
    if (page.entries.length > 0 || !page.more || Date.now() > deadline) return page;
    return firstMatches({ ...request, after: page.next }, deadline);
  }

  async function longPoll(c: Context<HttpEnv>, caller: Caller, follower: Follower, waitMs: number): Promise<FeedPage> {
    const deadline = Date.now() + waitMs;
    const { signal } = c.req.raw;
    let page: FeedPage;
    do page = await follower.next(deadline - Date.now(), signal);
    while (page.entries.length === 0 && Date.now() < deadline && !stopping.aborted && !signal.aborted);
    // The key may have been revoked during the wait.
    await api.authorize(c, [caller.role]);
    return page;
  }
}
