import { QUOTING } from "../access/caller.ts";
import * as place from "../books/orders/place.ts";
import * as resolve from "../books/orders/resolve.ts";
import { findOrder } from "../books/orders/store.ts";
import * as requests from "../books/requests/place.ts";
import { NewRequestBody } from "../books/requests/request.ts";
import * as field from "../platform/schema/fields.ts";
import { lifetime } from "../platform/schema/lifetime.ts";
import { command } from "./command.ts";

// What a counterparty leaves with the desk: orders, and requests for a quote.

const params = field.object({ id: field.uuid });

const NewOrderRequest = field
  .object({
    instrument: field.instrument,
    side: field.side,
    quantity: field.quantity,
    price: field.decimal,
    currency: field.currency,
    ...lifetime,
    reference: field.optional(field.reference),
    metadata: field.optional(field.metadata),
  })
  .openapi("NewOrder", {
    example: {
      instrument: "EUR/USD",
      side: "buy",
      quantity: "1000",
      price: "1.0825",
      currency: "USD",
      ttlSeconds: 600,
    },
  });

export const placeOrder = command(
  { name: "placeOrder", roles: ["counterparty"], idempotencyKey: "required", body: NewOrderRequest },
  {
    makesDeals: true,
    run: (tx, { body, caller: { counterpartyId, credentialId } }) =>
      place.placeOrder(tx, { ...body, counterpartyId }, credentialId),
    toStored: (order) => order.id,
    replay: findOrder,
  },
);

export const matchOrder = command(
  {
    name: "matchOrder",
    ...QUOTING,
    idempotencyKey: "required",
    params,
    body: field.object({ price: field.optional(field.decimal) }),
  },
  {
    makesDeals: true,
    run: (tx, { params, body, caller }) => resolve.matchOrder(tx, params.id, body.price, caller.credentialId),
  },
);

export const declineOrder = command(
  { name: "declineOrder", ...QUOTING, idempotencyKey: "honoured", params },
  { run: (tx, { params, caller }) => resolve.refuseOrder(tx, params.id, "declined", caller) },
);

export const cancelOrder = command(
  { name: "cancelOrder", roles: ["counterparty"], idempotencyKey: "honoured", params },
  { run: (tx, { params, caller }) => resolve.refuseOrder(tx, params.id, "cancelled", caller) },
);

/** It gives the request's id, since every answer shows the request as it is by then. */
export const placeRequest = command(
  { name: "placeRequest", roles: ["counterparty"], idempotencyKey: "required", body: NewRequestBody },
  {
    makesDeals: true,
    run: async (tx, { body, caller: { counterpartyId, credentialId } }) =>
      (await requests.placeRequest(tx, { ...body, counterpartyId }, credentialId)).id,
  },
);
