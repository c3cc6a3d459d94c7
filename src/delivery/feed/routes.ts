import { setTimeout as sleep } from "node:timers/promises";
import { z } from "@hono/zod-openapi";
import { EventSchema } from "../../books/events/event.ts";
import { batched } from "../../platform/batch.ts";
import type { Api } from "../../platform/http/api.ts";
import type { Exports } from "../../platform/http/exports.ts";
import { preferredWaitMs } from "../../platform/http/prefer.ts";
import { respond } from "../../platform/http/respond.ts";
import { hungUp } from "../../platform/http/route.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { invalid } from "../../platform/refusal.ts";
import { object } from "../../platform/schema/fields.ts";
import { limit } from "../../platform/schema/paging.ts";
import type { Signer } from "../../platform/signer.ts";
import { answerAudit, auditFilters, isAudit } from "./audit-route.ts";
import { decodeCursor, encodeCursor } from "./cursor.ts";
import { haveNews, presentEvent, type Reader, readFeed } from "./feed.ts";

/** Long polls look for news on the same beat, so that however many there are, they share a query or two. */
const BEAT_MS = 200;

interface Needs {
  postgres: Postgres;
  signer: Signer;
  cursorKey: Buffer;
  exports: Exports;
  /** Aborted when the edge starts to shut down. */
  stopping: AbortSignal;
}

export function feedRoutes(api: Api, { postgres, signer, cursorKey, exports, stopping }: Needs): void {
  const lookForNews = batched((readers: Reader[]) => haveNews(postgres, readers), 10_000);

  api.route(
    {
      name: "listEvents",
      tag: "Events",
      summary: "Follow the event feed, or search it",
      description:
        "Oldest first. Following `next` gives every event once. A counterparty gets its own only. " +
        "With `subjectId`, `actor`, `from`, `to` or `order` it is a search: a list in the order of time, which ends.",
      method: "get",
      path: "/v1/events",
      roles: ["desk", "ops", "counterparty"],
      query: object({
        after: z.string().optional().openapi({ description: "The last `next`. Leave it out to start at the start." }),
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
      problems: ["too_many_requests"],
    },
    async ({ c, caller, query }) => {
      if (isAudit({ c, caller, query }))
        return answerAudit({ c, caller, query }, { postgres, signer, exports, reads: api.reads });
      const { role, counterpartyId } = caller;
      const after = query.after ? decodeCursor(cursorKey, query.after) : 0;
      if (after === null) throw invalid({ path: "after", message: "is not a cursor of this feed" });
      const reader = { counterpartyId, after };
      const deadline = Date.now() + preferredWaitMs(c.req.header("prefer"), 0);

      const read = () => readFeed(postgres, reader, query.limit);
      const mayWait = () => Date.now() < deadline && !stopping.aborted && !hungUp(c);

      // A long poll that only waits takes none of its caller's turns.
      const hasNews = async () => (await lookForNews([reader]))[0];
      let events = !mayWait() || (await hasNews()) ? await api.reads.run(caller, read) : [];
      while (events.length === 0 && mayWait()) {
        await sleep(BEAT_MS - (Date.now() % BEAT_MS));
        if (!(await hasNews())) continue;
        // The key may have been revoked during the wait.
        await api.authorize(c, [role]);
        events = await api.reads.queue(caller, read);
      }
      const data = events.map((event) => presentEvent(event, counterpartyId, signer));
      return respond(200, JSON.stringify({ data, next: encodeCursor(cursorKey, events.at(-1)?.position ?? after) }));
    },
  );
}
