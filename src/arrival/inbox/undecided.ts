import { z } from "@hono/zod-openapi";
import { Outage } from "../../platform/errors.ts";
import type { Turn } from "../../platform/lanes.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { type Page, type PageQuery, page } from "../../platform/schema/paging.ts";
import * as shape from "../../platform/schema/shapes.ts";
import { instant } from "../../platform/time.ts";
import { findOutcomes } from "../accepts/outcome-store.ts";
import type { Inbox } from "./inbox.ts";
import { type ArrivalCursor, findSaved, listSaved, type SavedAttempt } from "./saved.ts";

export const UndecidedSchema = z
  .object({
    quoteId: shape.id,
    counterpartyId: shape.counterpartyId,
    status: z.literal("pending"),
    reference: z.string().nullable(),
    receivedAt: shape.time,
  })
  .openapi("UndecidedAccept");

type Undecided = z.output<typeof UndecidedSchema>;

const cursorOf = (time: number, quoteId: string) => `${instant(time)} ${quoteId}`;

const unlessOutage = (error: unknown) => (error instanceof Outage ? error : Promise.reject(error));

/** The accepts that wait in either store, oldest first. With one store down, it lists what the other has. */
export async function listUndecided(
  { inbox, postgres, turn }: { inbox: Inbox; postgres: Postgres; turn: Turn },
  { counterpartyId, after, limit }: PageQuery<ArrivalCursor> & { counterpartyId?: string },
): Promise<Page<Undecided>> {
  // No counterparty has the empty id, which to Redis would mean all.
  if (counterpartyId === "") return { data: [], next: null };
  const recorded = await listRecorded(inbox, counterpartyId, after, limit + 1).catch(unlessOutage);
  const records = recorded instanceof Outage ? [] : recorded;

  const readBooks = () =>
    postgres.transaction(async (tx) => {
      const listed = await tx.run(listSaved({ counterpartyId, after, limit: limit + 1 }));
      const ids = [...records.flatMap(([, one]) => one?.quoteId ?? []), ...listed.map((row) => row.quoteId)];
      const [saved, outcomes] = await tx.commit(findSaved(ids), findOutcomes(ids));
      return { listed, saved, decided: new Set(outcomes.map((outcome) => outcome.quoteId)) };
    }, "snapshot");
  const books = await turn(readBooks).catch(unlessOutage);
  if (books instanceof Outage && recorded instanceof Outage) throw books;
  const { listed = [], saved = new Map(), decided = new Set() } = books instanceof Outage ? {} : books;

  // Pages are cut before anything is left out, so that a cursor never passes an accept that neither store was asked for.
  const byCursor = new Map([
    ...records,
    ...listed.map((one) => [cursorOf(one.attempt.receivedAt, one.quoteId), one] as const),
  ]);
  const { data, next } = page([...byCursor.keys()].sort(), limit, (place) => place);
  const isFirst = ({ quoteId, attempt }: SavedAttempt) =>
    attempt.receivedAt <= (saved.get(quoteId)?.[0]?.receivedAt ?? Infinity);
  const waiting = data
    .flatMap((place) => byCursor.get(place) ?? [])
    .filter((one) => isFirst(one) && !decided.has(one.quoteId));
  return { data: waiting.map(undecidedOf), next };
}

/** Places in Redis's line, each with its first attempt, unless that has gone meanwhile. */
async function listRecorded(inbox: Inbox, owner: string | undefined, after: ArrivalCursor | undefined, most: number) {
  const places = await inbox.waitingAfter(owner, after ? Date.parse(after[0]) : 0, after?.[1] ?? "", most);
  const accepts = await inbox.read(places.map(([, quoteId]) => quoteId));
  const attempts = new Map(accepts.map(({ quoteId, attempts }) => [quoteId, attempts[0]]));
  return places.map(([time, quoteId]) => {
    const attempt = attempts.get(quoteId);
    return [cursorOf(time, quoteId), attempt && { quoteId, attempt }] as const;
  });
}

function undecidedOf({ quoteId, attempt: { counterpartyId, reference, receivedAt } }: SavedAttempt): Undecided {
  return { quoteId, counterpartyId, status: "pending", reference, receivedAt: instant(receivedAt) };
}
