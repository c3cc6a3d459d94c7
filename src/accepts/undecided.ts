import { z } from "@hono/zod-openapi";
import { assertDefined, Outage } from "../platform/errors.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import type { Page, PageQuery } from "../platform/schema/paging.ts";
import { page } from "../platform/schema/paging.ts";
import * as shape from "../platform/schema/shapes.ts";
import { instant } from "../platform/time.ts";
import { findOutcomes } from "./outcome-store.ts";
import type { Pending } from "./pending.ts";
import type { Place, SavedAttempt } from "./saved.ts";
import { findSaved, listSaved } from "./saved.ts";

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

const placeOf = ({ receivedAt, quoteId }: Undecided) => `${receivedAt} ${quoteId}`;

const unlessOutage = (error: unknown) => (error instanceof Outage ? error : Promise.reject(error));

/** The accepts that wait in either store, oldest first. With one store down, it lists what the other has. */
export async function listUndecided(
  { pending, postgres }: { pending: Pending; postgres: Postgres },
  { counterpartyId, after, limit }: PageQuery<Place> & { counterpartyId?: string },
): Promise<Page<Undecided>> {
  // No counterparty has the empty id, which to Redis would mean all.
  if (counterpartyId === "") return { data: [], next: null };
  const [time, quoteId] = after ?? [instant(0), ""];
  const recorded = await pending
    .waitingAfter(counterpartyId, Date.parse(time), quoteId, limit + 1)
    .then((ids) => pending.read(ids, () => {}))
    .catch(unlessOutage);
  const records = new Map(
    (recorded instanceof Outage ? [] : recorded).map((accept) => [accept.quoteId, accept.attempts]),
  );

  const books = await postgres
    .transaction(async (tx) => {
      const listed = await tx.run(listSaved({ counterpartyId, after, limit: limit + 1 }));
      const ids = [...records.keys(), ...listed.map((row) => row.quoteId)];
      const [saved, outcomes] = await tx.commit(findSaved(ids), findOutcomes(ids));
      return { listed, saved, decided: new Set(outcomes.map((outcome) => outcome.quoteId)) };
    }, "snapshot")
    .catch(unlessOutage);
  if (books instanceof Outage && recorded instanceof Outage) throw books;
  const { listed = [], saved = new Map(), decided = new Set() } = books instanceof Outage ? {} : books;

  // Pages are cut before anything is left out, so that a cursor never passes an accept that neither store was asked for.
  const candidates = [
    ...[...records].map(([quoteId, [attempt]]) => ({ quoteId, attempt: assertDefined(attempt) })),
    ...listed,
  ];
  const byPlace = new Map(candidates.map((candidate) => [placeOf(undecidedOf(candidate)), candidate]));
  const { data, next } = page([...byPlace.keys()].sort(), limit, (place) => place);
  const isFirst = ({ quoteId, attempt }: SavedAttempt) =>
    attempt.receivedAt <= (saved.get(quoteId)?.[0]?.receivedAt ?? Infinity);
  const waiting = data
    .map((place) => assertDefined(byPlace.get(place)))
    .filter((one) => isFirst(one) && !decided.has(one.quoteId));
  return { data: waiting.map(undecidedOf), next };
}

function undecidedOf({ quoteId, attempt: { counterpartyId, reference, receivedAt } }: SavedAttempt): Undecided {
  return { quoteId, counterpartyId, status: "pending", reference, receivedAt: instant(receivedAt) };
}
