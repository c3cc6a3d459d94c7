import type { Context } from "hono";
import type { Caller } from "../../platform/caller.ts";
import type { CsvList } from "../../platform/csv.ts";
import { type Exports, wantsCsv } from "../../platform/http/exports.ts";
import type { ReadLimits } from "../../platform/http/reads.ts";
import { respond } from "../../platform/http/respond.ts";
import type { HttpEnv } from "../../platform/http/route.ts";
import { UUID } from "../../platform/ids.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { filledText, object, time } from "../../platform/schema/fields.ts";
import { order, page, pagingById } from "../../platform/schema/paging.ts";
import { validate } from "../../platform/schema/validate.ts";
import type { Signer } from "../../platform/signer.ts";
import { presentEvent, type StoredEvent } from "./feed.ts";
import { type EventFilter, searchEvents } from "./search.ts";

// What `GET /v1/events` does when it is asked for a search or for CSV, and not for the feed.

const name = filledText(255).trim();

/** Any of these in the query makes it a search. */
export const auditFilters = {
  subjectId: name.optional().openapi({ description: "The id of what the event is about, or an instrument's symbol." }),
  actor: name.optional().openapi({
    description: "A key's id, a relay's `credentialId`, `link` or `cli`. A counterparty may name only its own keys.",
  }),
  from: time.optional().openapi({ description: "At or after this." }),
  to: time.optional().openapi({ description: "Before this." }),
  order,
};

const Cursor = object({ after: pagingById.after });

interface Request {
  c: Context<HttpEnv>;
  caller: Caller;
  query: EventFilter;
}

export const isAudit = ({ c, query }: Request) => wantsCsv(c) || Object.keys(auditFilters).some((key) => key in query);

interface Needs {
  postgres: Postgres;
  signer: Signer;
  exports: Exports;
  reads: ReadLimits;
}

export async function answerAudit(request: Request, { postgres, signer, exports, reads }: Needs): Promise<Response> {
  const { c, caller, query } = request;
  const readerId = caller.counterpartyId;
  const filter = { ...query, subjectId: asStored(query.subjectId), actor: asStored(query.actor) };
  if (wantsCsv(c)) return exports.send(request, eventsCsv(readerId, filter, signer));

  const { after } = validate(Cursor, { after: query.after });
  // One snapshot, so that a prune cannot shorten the page and pass it for the last.
  const search = () => postgres.transaction((tx) => searchEvents(tx, readerId, { ...filter, after }), "snapshot");
  const events = await reads.run(caller, search);
  const shown = events.map((event) => presentEvent(event, readerId, signer));
  return respond(200, JSON.stringify(page(shown, query.limit, ({ id }) => id)));
}

/** An id is read in either letter case, as everywhere. */
const asStored = (text?: string) => (text && UUID.test(text.toLowerCase()) ? text.toLowerCase() : text);

const eventsCsv = (readerId: string | null, filter: EventFilter, signer: Signer): CsvList<StoredEvent> => ({
  name: "events",
  columns: ["id", "timestamp", "type", "subjectId", "counterpartyId", "actor", "data"],
  read: (db, last, limit) => searchEvents(db, readerId, { ...filter, after: last?.id, limit }),
  valuesOf(event) {
    const shown = presentEvent(event, readerId, signer);
    // A file gets passed around, so it holds no token.
    const data = { ...shown.data, token: undefined };
    return { ...shown, subjectId: event.subjectId, counterpartyId: event.counterpartyId, data };
  },
});
