import { scoped, sees } from "../access/visibility.ts";
import { ordersCsv } from "../books/orders/csv.ts";
import { ORDER_STATUSES, OrderSchema } from "../books/orders/order.ts";
import { findOrder, listOrders } from "../books/orders/store.ts";
import { cancelOrder, declineOrder, matchOrder, placeOrder } from "../commands/orders.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { found } from "../platform/refusal.ts";
import * as field from "../platform/schema/fields.ts";
import { order, page, pagingById } from "../platform/schema/paging.ts";
import { pageOf } from "../platform/schema/shapes.ts";
import type { Api } from "./http/api.ts";
import type { Exports } from "./http/exports.ts";

const tag = "Orders";
const params = field.object({ id: field.uuid });
const transition = { tag, method: "post", answers: { 200: OrderSchema }, problems: ["wrong_state"] } as const;

export function orderRoutes(api: Api, { postgres, exports }: { postgres: Postgres; exports: Exports }): void {
  api.command(placeOrder, {
    tag,
    summary: "Place an order",
    description: "It lasts a day unless it says otherwise. A repeat shows the order as it is now.",
    method: "post",
    path: "/v1/orders",
    answers: { 201: OrderSchema },
    problems: ["wrong_state", "halted", "out_of_bounds"],
  });

  api.read(
    {
      name: "listOrders",
      tag,
      summary: "List orders, oldest first",
      method: "get",
      path: "/v1/orders",
      roles: ["desk", "ops", "counterparty"],
      query: field.object({
        status: field.word(ORDER_STATUSES).optional(),
        counterpartyId: field.counterpartyId.optional(),
        order,
        ...pagingById,
      }),
      answers: { 200: pageOf(OrderSchema) },
    },
    async ({ query, caller }) => page(await listOrders(postgres, scoped(caller, query)), query.limit, ({ id }) => id),
    (request) => exports.send(request, ordersCsv(scoped(request.caller, request.query))),
  );

  api.read(
    {
      name: "getOrder",
      tag,
      summary: "Read an order",
      method: "get",
      path: "/v1/orders/{id}",
      roles: ["desk", "ops", "counterparty"],
      params,
      answers: { 200: OrderSchema },
    },
    async ({ params, caller }) => {
      const order = await findOrder(postgres, params.id);
      return found(order && sees(caller, order.counterpartyId) && order, "order");
    },
  );

  api.command(matchOrder, {
    ...transition,
    summary: "Match an order, which books its trade",
    description: "At the order's price, or at one that is better for the counterparty.",
    path: "/v1/orders/{id}/match",
    problems: ["wrong_state", "halted", "out_of_bounds", "credit_limit", "position_limit"],
  });

  api.command(declineOrder, {
    ...transition,
    summary: "Decline an order",
    path: "/v1/orders/{id}/decline",
  });

  api.command(cancelOrder, {
    ...transition,
    summary: "Cancel your order",
    path: "/v1/orders/{id}/cancel",
  });
}
