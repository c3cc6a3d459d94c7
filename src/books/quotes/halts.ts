import { z } from "@hono/zod-openapi";
import { idAt } from "../../platform/ids.ts";
import { sql, where } from "../../platform/postgres/sql.ts";
import { firstRow, NOW, type Queryable, reading } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { found } from "../../platform/refusal.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import * as shape from "../../platform/schema/shapes.ts";
import { appendEvents, EVERYONE, type NewEvent } from "../events/append.ts";
import type { EventType } from "../events/event.ts";
import { beginMassCancel } from "./mass-cancel.ts";
import type { Deal, Scope } from "./scope.ts";
import { inAnyScope, scopesOver, scopeTable } from "./scope.ts";
import type { Arrival } from "./withdraw.ts";

// A halt is a mass cancel that stays: until it is lifted, nothing in its scope is issued, ordered or matched.

const forDesk = (description: string) => ({ description: `${description} Null for a counterparty.` });

export const HaltSchema = z
  .object({
    id: shape.id,
    counterpartyId: shape.counterpartyId.nullable().openapi({ description: "Null for all." }),
    instrument: shape.terms.instrument.nullable().openapi({ description: "Null for all." }),
    reason: z.string().nullable().openapi(forDesk("Why the desk halted, if it said.")),
    createdAt: shape.time,
    liftedAt: shape.time.nullable(),
    cancelled: z.int().nullable().openapi(forDesk("The quotes that it has cancelled.")),
    acceptedFirst: z.int().nullable().openapi(forDesk("The quotes that an undecided accept had reached first.")),
  })
  .openapi("Halt");

export type Halt = z.output<typeof HaltSchema>;

/** A counterparty learns that it is halted, but neither why nor anything of others' quotes. */
export const asCounterpartySees = (halt: Halt): Halt => ({
  ...halt,
  reason: null,
  cancelled: null,
  acceptedFirst: null,
});

const HALTS = sql`
  select id, counterparty_id as "counterpartyId", instrument, reason, created_at as "createdAt",
    lifted_at as "liftedAt", cancelled, accepted_first as "acceptedFirst"
  from halts join mass_cancels on serial = mass_cancel`;

export const findHalt = (id: string) => firstRow<Halt>(sql`${HALTS} where id = ${id}`);

/** Gives a test of whether one of these deals is halted. Its cost does not grow with the halts in other scopes. */
export const findHalted = (deals: Deal[]) =>
  reading(
    sql`select scope.counterparty_id as "counterpartyId", scope.instrument from ${scopeTable(scopesOver(...deals))}
      where (select true from halts where lifted_at is null
        and scope_counterparty = scope.counterparty_id and scope_instrument = scope.instrument limit 1)`,
    inAnyScope,
  );

/** Those in force. With a counterparty, those that cover it. */
export function listHalts(db: Queryable, counterpartyId: string | null, { after, limit }: PageQuery): Promise<Halt[]> {
  const covers = counterpartyId && sql`scope_counterparty in ('', ${counterpartyId})`;
  return db.query(sql`
    ${HALTS} ${where(sql`lifted_at is null`, covers, after && sql`id > ${after}`)} order by id limit ${limit + 1}`);
}

/** Gives the halt, and its mass cancel, which may yet have to be finished. */
export async function startHalt(tx: Transaction, scope: Scope, reason: string | null, arrival: Arrival) {
  const { serial: massCancel, finished, acceptedFirst, now } = await beginMassCancel(tx, scope, arrival);
  const id = idAt(now);
  const halt: Halt = { id, ...scope, reason, createdAt: now, liftedAt: null, cancelled: 0, acceptedFirst };
  tx.write(
    sql`insert into halts (id, mass_cancel, reason, created_at, scope_counterparty, scope_instrument)
      values (${id}, ${massCancel}, ${reason}, ${now}, ${scope.counterpartyId ?? ""}, ${scope.instrument ?? ""})`,
    ...appendEvents(now, [haltEvent("halt.started", halt, arrival.actor)]),
  );
  return { halt, massCancel, finished };
}

/** Lifting it again changes nothing, and is no error. */
export async function liftHalt(tx: Transaction, id: string, actor: string): Promise<Halt> {
  const [, row, now] = await tx.pipeline(sql`select from halts where id = ${id} for no key update`, findHalt(id), NOW);
  const halt = found(row, "halt");
  if (halt.liftedAt) return halt;
  const lifted = { ...halt, liftedAt: now };
  tx.write(
    sql`update halts set lifted_at = ${now} where id = ${id}`,
    ...appendEvents(now, [haltEvent("halt.lifted", lifted, actor)]),
  );
  return lifted;
}

const haltEvent = (type: EventType, halt: Halt, actor: string | null): NewEvent => ({
  type,
  subjectId: halt.id,
  counterpartyId: halt.counterpartyId ?? EVERYONE,
  actor,
  data: JSON.stringify(halt),
});
