import type { Access, Caller } from "../../access/caller.ts";
import { LINK_ROLES, QUOTING } from "../../access/caller.ts";
import { reaches, reachOf } from "../../access/reach.ts";
import type { Cover } from "../../arrival/withdrawals/cover.ts";
import * as quotes from "../../books/quotes/withdraw.ts";
import { withdrawRequest } from "../../books/requests/end.ts";
import { found } from "../../platform/refusal.ts";
import { object, optional, text, uuid } from "../../platform/schema/fields.ts";
import { always, withdrawal } from "../command.ts";
import { ANSWERS_WITH_QUOTE, shown } from "../quotes.ts";

// The withdrawals of one quote, and of the answers to one request. A counterparty's cover only its own quotes.

const params = object({ id: uuid });
const Reasoned = object({ reason: optional(text()).openapi({ description: "The other side sees it." }) });

export const coverOfQuote = ({ caller, params }: { caller: Caller; params: { id: string } }): Cover => ({
  counterpartyId: caller.counterpartyId,
  instrument: null,
  quoteIds: [params.id],
});

export const cancelQuote = withdrawal(
  { name: "cancelQuote", ...QUOTING, idempotencyKey: "honoured", params },
  {
    covers: coverOfQuote,
    isBrake: always,
    mode: "prepared",
    run: async (tx, { params, arrival, signer }) => shown(signer, await quotes.cancelQuote(tx, params.id, arrival)),
    ...ANSWERS_WITH_QUOTE,
  },
);

export const declineQuote = withdrawal(
  { name: "declineQuote", roles: ["counterparty", ...LINK_ROLES], idempotencyKey: "honoured", params, body: Reasoned },
  {
    covers(input) {
      found(reachOf(input.caller, input.params.id), "quote");
      return coverOfQuote(input);
    },
    mode: "prepared",
    async run(tx, { caller, params, body, arrival, signer }) {
      found(await reaches(tx, caller, params.id), "quote");
      return shown(signer, await quotes.declineQuote(tx, params.id, caller.counterpartyId, body.reason, arrival));
    },
    ...ANSWERS_WITH_QUOTE,
  },
);

const endRequest = (name: string, access: Access, status: "declined" | "cancelled") =>
  withdrawal(
    { name, ...access, idempotencyKey: "honoured", params, body: Reasoned },
    {
      covers: ({ caller, params }) => ({ counterpartyId: caller.counterpartyId, instrument: null, groupId: params.id }),
      isBrake: always,
      run: (tx, { caller, params, body: { reason }, arrival }) =>
        withdrawRequest(tx, params.id, caller.counterpartyId, { status, reason }, arrival),
    },
  );

export const declineRequest = endRequest("declineRequest", QUOTING, "declined");
export const cancelRequest = endRequest("cancelRequest", { roles: ["counterparty"] }, "cancelled");
