import { z } from "@hono/zod-openapi";
import { ADMINISTERING, QUOTING } from "../../access/caller.ts";
import * as halts from "../../books/quotes/halts.ts";
import { beginMassCancel, finishMassCancel, type Tally } from "../../books/quotes/mass-cancel.ts";
import type { Scope } from "../../books/quotes/scope.ts";
import { changeable, counterpartyId, instrument, object, optional, text, uuid } from "../../platform/schema/fields.ts";
import { always, command, withdrawal } from "../command.ts";

// Mass cancels and halts. The first transaction stops trading, and the answer comes once every quote has been ended.
// While quotes are left, `run` gives `massCancel`, the serial of the mass cancel that `complete` must finish.

const scope = {
  counterpartyId: changeable(counterpartyId),
  instrument: changeable(instrument).openapi({
    description: "A known one, or one that an order or a request waits in.",
  }),
  all: changeable(z.boolean().transform((all) => all || undefined)),
};

const hasOneScope = ({ counterpartyId, instrument, all }: z.output<z.ZodObject<typeof scope>>) =>
  Boolean(counterpartyId ?? instrument) !== Boolean(all);
const ONE_SCOPE = 'must have a counterpartyId, an instrument or both, or else be {"all": true}';

const MassCancelRequest = object(scope)
  .refine(hasOneScope, ONE_SCOPE)
  .openapi("MassCancel", { example: { instrument: "EUR/USD" } });

/** A halt is often sent in a hurry, so a blank reason is none, and no mistake. */
const haltReason = optional(text().transform((reason) => (reason.trim() ? reason : null)));

const HaltRequest = object({ ...scope, reason: haltReason })
  .refine(hasOneScope, ONE_SCOPE)
  .openapi("NewHalt", { example: { instrument: "EUR/USD", reason: "The price feed is down" } });

const scopeOf = ({ counterpartyId = null, instrument = null }: Partial<Scope>): Scope => ({
  counterpartyId,
  instrument,
});

export const cancelQuotes = withdrawal(
  { name: "cancelQuotes", ...QUOTING, idempotencyKey: "required", body: MassCancelRequest },
  {
    covers: ({ body }) => scopeOf(body),
    isBrake: always,
    async run(tx, { body, arrival }): Promise<Tally | { massCancel: number }> {
      const { serial, finished, cancelled, acceptedFirst } = await beginMassCancel(tx, scopeOf(body), arrival);
      return finished ? { cancelled, acceptedFirst } : { massCancel: serial };
    },
    complete: async (committed, inTransaction, firstAccepts) =>
      "massCancel" in committed ? finishMassCancel(inTransaction, committed.massCancel, firstAccepts) : committed,
  },
);

export const startHalt = withdrawal(
  { name: "startHalt", ...QUOTING, idempotencyKey: "required", body: HaltRequest },
  {
    covers: ({ body }) => scopeOf(body),
    isBrake: always,
    async run(tx, { body, arrival }): Promise<halts.Halt | { id: string; massCancel: number }> {
      const { halt, massCancel, finished } = await halts.startHalt(tx, scopeOf(body), body.reason, arrival);
      return finished ? halt : { id: halt.id, massCancel };
    },
    toStored: (committed) => ("massCancel" in committed ? committed : { id: committed.id }),
    // A repeat shows the halt as it is now.
    replay: (tx, stored) => ("massCancel" in stored ? stored : tx.run(halts.findHalt(stored.id))),
    async complete(committed, inTransaction, firstAccepts) {
      if (!("massCancel" in committed)) return committed;
      await finishMassCancel(inTransaction, committed.massCancel, firstAccepts);
      return inTransaction((tx) => tx.run(halts.findHalt(committed.id)));
    },
  },
);

export const liftHalt = command(
  { name: "liftHalt", ...ADMINISTERING, idempotencyKey: "honoured", params: object({ id: uuid }) },
  { run: (tx, { params, caller }) => halts.liftHalt(tx, params.id, caller.credentialId) },
);
