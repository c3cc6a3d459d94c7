import { setTimeout as sleep } from "node:timers/promises";
import { z } from "@hono/zod-openapi";
import type { Api } from "../http/api.ts";
import { object } from "../http/fields.ts";
import { limit } from "../http/paging.ts";
import { preferredWaitMs } from "../http/prefer.ts";
import { invalid } from "../http/problem.ts";
import { hungUp } from "../http/route.ts";
import { pack } from "../lib/pack.ts";
import type { Stores } from "../stores.ts";
import { decodeCursor, encodeCursor } from "./cursor.ts";
import { EventSchema } from "./event.ts";
import { haveNews, presentEvent, type Reader, readFeed, type TokenOf } from "./feed.ts";

/** Long polls look for news on the same beat, so that however many there are, they share a query or two. */
const BEAT_MS = 200;

export function eventRoutes(api: Api, { postgres, cursorKey }: Stores, tokenOf: TokenOf, stopping: AbortSignal): void {
  const lookForNews = pack((readers: Reader[]) => haveNews(postgres, readers), { maxItems: 10_000 });

  api.read(
    {
      name: "listEvents",
      tag: "Events",
      summary: "Follow the event feed",
      description: "Oldest first. Following `next` gives every event once. A counterparty gets its own only.",
      method: "get",
      path: "/v1/events",
      roles: ["desk", "ops", "counterparty"],
      query: object({
        after: z.string().optional().openapi({ description: "The last `next`. Leave it out to start at the start." }),
        limit,
      }),
      prefer: "`wait=N` waits up to N seconds (at most 30) for an event.",
      answers: { 200: z.object({ data: z.array(EventSchema), next: z.string() }) },
    },
    async ({ c, caller: { role, counterpartyId }, query }) => {
      const after = query.after ? decodeCursor(cursorKey, query.after) : 0;
      if (after === null) throw invalid({ path: "after", message: "is not a cursor of this feed" });
      const reader = { counterpartyId, after };
      const deadline = Date.now() + preferredWaitMs(c.req.header("prefer"), 0);

      let events = await readFeed(postgres, reader, query.limit);
      while (events.length === 0 && Date.now() < deadline && !stopping.aborted && !hungUp(c)) {
        await sleep(BEAT_MS - (Date.now() % BEAT_MS));
        const [news] = await lookForNews([reader]);
        if (!news) continue;
        // The key may have been revoked during the wait.
        await api.authorize(c, [role]);
        events = await readFeed(postgres, reader, query.limit);
      }
      return {
        data: events.map((event) => presentEvent(event, counterpartyId, tokenOf)),
        next: encodeCursor(cursorKey, events.at(-1)?.position ?? after),
      };
    },
  );
}
