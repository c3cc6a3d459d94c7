import type { Context } from "hono";
import type { Caller } from "../../access/caller.ts";
import { refuseLookalikeFilter } from "../../books/limits/symbols.ts";
import { presentEvent, type StoredEvent } from "../../delivery/feed/feed.ts";
import { type EventFilter, searchEvents } from "../../delivery/feed/search.ts";
import type { CsvList } from "../../platform/csv.ts";
import { UUID } from "../../platform/ids.ts";
import type { Turn } from "../../platform/lanes.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { sql } from "../../platform/postgres/sql.ts";
import { filledText, instrument, object, time } from "../../platform/schema/fields.ts";
import { order, page, pagingById } from "../../platform/schema/paging.ts";
import { validate } from "../../platform/schema/validate.ts";
import type { Signer } from "../../platform/signer.ts";
import type { Exports } from "../http/exports.ts";
import { chooseFormat, type Format } from "../http/formats.ts";
import { respond } from "../http/respond.ts";
import type { HttpEnv } from "../http/route.ts";

// What `GET /v1/events` does when it is asked for a search or for CSV, and not for the feed.

const name = filledText(255).trim();

/** Any of these in the query makes it a search. */
export const auditFilters = {
  subjectId: name.optional().openapi({ description: "The id of what the event is about, or an instrument's symbol." }),
  actor: name.optional().openapi({
    description:
      "A key's or a link's id, a relay's `credentialId`, `link` or `cli`. A counterparty may name only its own keys.",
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
  format: Format;
  turn: Turn;
}

const searchFilterIn = (query: object) => Object.keys(auditFilters).find((name) => name in query);

export const isAudit = ({ query, format }: Request) => format === "csv" || searchFilterIn(query) !== undefined;

interface Needs {
  postgres: Postgres;
  signer: Signer;
  exports: Exports;
}

export async function answerAudit(request: Request, { postgres, signer, exports }: Needs): Promise<Response> {
  const { c, caller, query, turn } = request;
  const readerId = caller.counterpartyId;
  const why = `With ${searchFilterIn(query)} it is a search, which ends. A stream starts from after: a cursor, or now.`;
  const format = chooseFormat(c, ["json", "csv"], why);
  const subjectId = await turn(() => findSubjectId(postgres, readerId, asStored(query.subjectId)));
  const filter = { ...query, subjectId, actor: asStored(query.actor) };
  if (format === "csv") return exports.send(request, eventsCsv(readerId, filter, signer));

  const { after } = validate(Cursor, { after: query.after });
  // One snapshot, so that a prune cannot shorten the page and pass it for the last.
  const search = () => postgres.transaction((tx) => searchEvents(tx, readerId, { ...filter, after }), "snapshot");
  const events = await turn(search);
  const shown = events.map((event) => presentEvent(event, readerId, signer));
  return respond(200, JSON.stringify(page(shown, query.limit, ({ id }) => id)));
}

/** An id is read in either letter case, as everywhere. */
const asStored = (text?: string) => (text && UUID.test(text.toLowerCase()) ? text.toLowerCase() : text);

/** A counterparty's id and a symbol are read in any letter case too. Where a text could be either, its case decides. */
async function findSubjectId(db: Postgres, readerId: string | null, text: string | undefined) {
  if (!text || UUID.test(text)) return text;
  const id = text.toLowerCase();
  // A counterparty sees no instrument's events.
  if (readerId) return id;
  const symbol = instrument.safeParse(text).data;
  const [known] = await db.query<{ id: string }>(sql`
    select id from (
      select id from counterparties where id = ${id}
      union all select symbol from instruments where symbol in (${text}, ${symbol ?? text})
    ) subject order by id = ${text} desc limit 1`);
  if (!known) await refuseLookalikeFilter(db, null, symbol, "subjectId");
  return known?.id ?? text;
}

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
