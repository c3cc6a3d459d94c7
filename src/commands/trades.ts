import { z } from "@hono/zod-openapi";
import { type Caller, CHANGING_TRADES, LINK_ROLES } from "../access/caller.ts";
import { settle } from "../books/settlements/settle.ts";
import { answerTrade, type Verdict } from "../books/trades/agreement.ts";
import { bookByDesk } from "../books/trades/by-desk.ts";
import * as trades from "../books/trades/change.ts";
import { lockTrade } from "../books/trades/store.ts";
import { shownTo, visibleTrade } from "../books/trades/visible.ts";
import { found, Refusal } from "../platform/refusal.ts";
import {
  changeable,
  counterpartyId,
  currency,
  decimal,
  defaulted,
  filledText,
  list,
  object,
  optional,
  quantity,
  reference,
  terms,
  text,
  uuid,
  wholeNumber,
} from "../platform/schema/fields.ts";
import { command } from "./command.ts";

const version = wholeNumber(1, 2 ** 31 - 1).openapi({
  description: "The version that you last saw.",
  example: 1,
});
const ifAtVersion = changeable(version).openapi({ description: "If given, it must be the present version." });
const reason = filledText().openapi({ example: "Agreed by phone" });
const allocations = list(object({ account: filledText().openapi({ example: "fund-a" }), quantity }), 1000);

const override = defaulted(z.boolean(), false).openapi({
  description: "Goes past a limit, a halt or a suspension. It needs the scope `admin` too. Default false.",
});

function authorizeOverride(caller: Caller, body: { override: boolean }): void {
  if (!body.override || caller.scopes.includes("admin")) return;
  throw new Refusal("forbidden", "An override needs the scope admin, which your key does not have.");
}

const NewTradeRequest = object({
  ...terms,
  reason: reason.openapi({ description: "The counterparty sees it." }),
  deskReference: optional(reference),
  corrects: optional(uuid).openapi({ description: "One of that counterparty's trades, which stays as it is." }),
  override,
}).openapi("NewTrade", {
  example: {
    counterpartyId: "acme",
    instrument: "EUR/USD",
    side: "buy",
    quantity: "1000",
    price: "1.0825",
    currency: "USD",
    reason: "Agreed by phone",
  },
});

export const bookTrade = command(
  { name: "bookTrade", ...CHANGING_TRADES, idempotencyKey: "required", body: NewTradeRequest },
  {
    makesDeals: true,
    async run(tx, { body, caller }) {
      authorizeOverride(caller, body);
      return bookByDesk(tx, body, caller.credentialId);
    },
  },
);

const params = object({ id: uuid });
const ofTrade = { ...CHANGING_TRADES, params } as const;

export const amendTrade = command(
  {
    name: "amendTrade",
    ...ofTrade,
    idempotencyKey: "required",
    body: object({
      version,
      quantity: optional(quantity),
      price: optional(decimal),
      allocations: optional(allocations),
      reason,
      override,
    })
      .refine((body) => body.quantity ?? body.price ?? body.allocations, "must have a quantity, price or allocations")
      .openapi({ example: { version: 1, price: "1.083", reason: "Agreed by phone" } }),
  },
  {
    async run(tx, { params, body, caller }) {
      authorizeOverride(caller, body);
      return trades.amendTrade(tx, params.id, body, caller.credentialId);
    },
  },
);

export const allocateTrade = command(
  { name: "allocateTrade", ...ofTrade, idempotencyKey: "required", body: object({ version, allocations }) },
  { run: (tx, { params, body, caller }) => trades.allocateTrade(tx, params.id, body, caller.credentialId) },
);

export const cancelTrade = command(
  { name: "cancelTrade", ...ofTrade, idempotencyKey: "honoured", body: object({ reason, version: ifAtVersion }) },
  { run: (tx, { params, body, caller }) => trades.closeTrade(tx, params.id, "cancelled", body, caller.credentialId) },
);

export const settleTrade = command(
  { name: "settleTrade", ...ofTrade, idempotencyKey: "honoured", body: object({ version: ifAtVersion }) },
  { run: (tx, { params, body, caller }) => trades.closeTrade(tx, params.id, "settled", body, caller.credentialId) },
);

const answering = (name: string, agreement: Verdict["agreement"]) =>
  command(
    {
      name,
      roles: ["counterparty", ...LINK_ROLES],
      idempotencyKey: "honoured",
      params,
      body: object({ version, reason: optional(text()).openapi({ example: "The ticket says 7.1 t" }) }),
    },
    {
      async run(tx, { params, body, caller }) {
        // First, so that nobody can hold the lock of another's trade.
        await visibleTrade(tx, caller, params.id);
        const trade = found(await lockTrade(tx, params.id), "trade");
        const answered = await answerTrade(tx, trade, { ...body, agreement }, caller.credentialId).catch((error) => {
          throw error instanceof Refusal ? error.with({ trade: shownTo(caller, trade) }) : error;
        });
        return shownTo(caller, answered);
      },
    },
  );

export const affirmTrade = answering("affirmTrade", "agreed");
export const disputeTrade = answering("disputeTrade", "disputed");

const MAX_TRADES = 10_000;

const NewSettlementRequest = object({
  counterpartyId,
  currency,
  trades: list(object({ id: uuid.openapi({ example: "01b9a3c4-7e10-7000-8000-5d2f6a1c9e04" }), version }), MAX_TRADES),
  reference: optional(reference).openapi({ description: "Such as that of the payment. The counterparty sees it." }),
}).openapi("NewSettlement");

export const createSettlement = command(
  { name: "createSettlement", ...CHANGING_TRADES, idempotencyKey: "required", body: NewSettlementRequest },
  { run: (tx, { body, caller }) => settle(tx, body, caller.credentialId) },
);
